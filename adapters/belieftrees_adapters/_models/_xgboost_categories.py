"""Turn pandas categories into the codes that an XGBoost model was trained on.

XGBoost recodes them itself, but 3.2 silently reads an unseen category as its neighbour in sorted
order, and garbles names that are not ASCII.
"""

from itertools import accumulate, pairwise
from typing import Any

from belieftrees._types import Floats
from belieftrees_adapters._models._input import codes_among


def training_codes(column: Any, stored: dict[str, Any] | None) -> Floats:
    """Return the codes, or NaN where missing. `stored` is the model's record of the column."""
    column = column.astype("category")
    return codes_among(column, _known_categories(column, stored))


def _known_categories(column: Any, stored: dict[str, Any] | None) -> list[Any]:
    if stored is None:  # Models from before 3.1 rely on the order of the column's categories.
        return list(column.cat.categories)
    if "offsets" not in stored:
        return list(stored["values"])
    text, offsets = bytes(byte % 256 for byte in stored["values"]), stored["offsets"]
    if text.isascii():
        return [text[start:stop].decode() for start, stop in pairwise(offsets)]

    # The offsets may count characters though the text is bytes, and then the names are lost.
    names = [str(name) for name in column.cat.categories]
    encoded = [name.encode() for name in names]
    ends = [list(accumulate(map(len, form), initial=0)) for form in (names, encoded)]
    if offsets not in ends or not b"".join(encoded).startswith(text):
        raise ValueError(
            f"XGBoost cannot match categories by name unless they are ASCII, so the column "
            f"{column.name!r} must have the categories of training, in the same order"
        )
    return list(column.cat.categories)
