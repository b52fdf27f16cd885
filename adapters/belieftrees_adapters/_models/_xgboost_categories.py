"""Turn pandas categories into the codes that an XGBoost model was trained on.

XGBoost recodes them itself, but 3.2 silently reads an unseen category as its neighbour in sorted
order, and garbles names that are not ASCII.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from belieftrees._types import Floats
from belieftrees.frame import list_labels


def training_codes(column: Any, stored: dict[str, Any] | None) -> Floats:
    """Return the codes, or NaN where missing. `stored` is the model's record of the column."""
    codes = column.cat.codes.to_numpy()
    known = _known_categories(column, stored) if stored else None
    if known is None:
        return np.where(codes < 0, np.nan, codes)
    recoded = column.cat.set_categories(known).cat.codes.to_numpy()
    if (is_unseen := (recoded < 0) & (codes >= 0)).any():
        raise ValueError(
            f"the column {column.name!r} holds {list_labels(column[is_unseen].unique().tolist())}, "
            "which the model never saw; set such values to NaN to treat them as missing"
        )
    return np.where(recoded < 0, np.nan, recoded)


def _known_categories(column: Any, stored: dict[str, Any]) -> list[Any] | None:
    """Return the categories of training, or None if the column has just those, in order."""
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
    return None
