"""The groups in which training rows must be left out, so that they are new to the model."""

from typing import Any, NamedTuple

import numpy as np

from belieftrees._utils import Ints
from belieftrees.geometry._related.copies import copies_beyond_chance
from belieftrees.geometry._related.series import is_series, stretches_to_calibrate


class Related(NamedTuple):
    """Each row's group, numbered from 0, or None if every row stands alone."""

    groups: Ints | None
    are_copies: bool = False


def related_rows(
    numbers: Any, codes: Ints, classes: Ints, n_stretches: int | None = None
) -> Related:
    """Group the copies and near copies, or cut a series into stretches of consecutive rows.

    Args:
        numbers: The numeric columns, dense or sparse, with NaN where a value is missing.
        codes: The columns of categories, as whole numbers.
        classes: Each row's class, from 0.
        n_stretches: By default few, since the rows near a cut have neighbours on its other side.
    """
    copies = copies_beyond_chance(numbers, codes, classes)
    groups = np.arange(len(classes)) if copies is None else copies
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    cases = slice(None) if copies is None else firsts
    if not (isinstance(numbers, np.ndarray) and is_series(numbers[cases], classes[cases])):
        return Related(copies, copies is not None)
    n_stretches = n_stretches or stretches_to_calibrate(numbers[cases])
    stretch_of = np.empty(len(firsts), np.intp)
    stretch_of[groups[firsts]] = np.arange(len(firsts)) * n_stretches // len(firsts)
    return Related(stretch_of[groups])
