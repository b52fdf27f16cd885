"""Errors and warnings on standard error."""

import re
import sys

from belieftrees.tables import _printable

# The library's messages name its keywords. These have an option of the same name.
_KEYWORD = re.compile(
    r"(pass |as in | or )"
    r"(decimal|encoding|frame|ignore|kind|max_size|on_conflict|rest|sheet|target|text)="
)


def as_command_line(message: str) -> str:
    """Turn advice such as `pass rest='frame'` into `pass --rest 'frame'`."""
    message = message.replace("a small max_size", "a small --max-size")
    return _KEYWORD.sub(lambda found: f"{found[1]}--{found[2].replace('_', '-')} ", message)


def tell(kind: str, message: str) -> None:
    line = _printable(" ".join(message.splitlines()))
    print(f"belieftrees: {kind}: {line}", file=sys.stderr)
