"""`python -m belieftrees` is the `belieftrees` command."""

import sys

from belieftrees.cli import main

if __name__ == "__main__":
    sys.exit(main())
