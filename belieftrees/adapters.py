"""Tree ensembles as evidence. The code lives in the package `belieftrees_adapters`."""

from belieftrees_adapters import *  # noqa: F403
from belieftrees_adapters import __all__ as __all__
