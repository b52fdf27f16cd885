"""Labels and column names as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+$")
_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})


def clean(cell: Any) -> Any:
    """Remove the differences that nobody can see: outer spaces, and how an accent is stored."""
    if not isinstance(cell, str):
        return cell
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    return cell.strip()


def fold(label: object) -> str:
    """Return what is left of a name when case, spacing and a closing period are set aside."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    text = " ".join(text.replace("_", " ").split()).removesuffix(".")
    return _ZERO_DECIMALS.sub("", text) if text.endswith("0") else text


def look_alikes(labels: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Return the pairs among distinct labels that may be one label, spelt two ways."""
    first: dict[str, Any] = {}
    pairs = ((first.setdefault(fold(label), label), label) for label in labels)
    return [(earlier, label) for earlier, label in pairs if earlier is not label]


class Matcher:
    """Finds the name that a file means: as written, or else the only one that folds alike."""

    def __init__(self, names: Iterable[Any]) -> None:
        self._written: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._written.setdefault(clean(str(name)), []).append(position)
            self._folded.setdefault(fold(name), []).append(position)

    def candidates(self, name: object) -> list[int]:
        return self._written.get(clean(str(name))) or self._folded.get(fold(name), [])
