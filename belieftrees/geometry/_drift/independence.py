"""The test deals out independent cases. Copies count once, and a series moves in stretches."""

import math

import numpy as np

from belieftrees._utils import Floats, Ints
from belieftrees.geometry._related.copies import alike_rows
from belieftrees.geometry._related.series import memory

# With fewer distinct rows than this in a table, the columns just have few values.
_FEWEST_DISTINCT = 15

# A row that is repeated this many times more than is usual is a change, such as a stuck default.
_SPIKE = 10

# With fewer ways to deal the stretches, p could hardly reach 0.05.
_FEWEST_DEALS = 40


def separate_cases(numbers: Floats, codes: Ints, n_old: int) -> Ints:
    """Return the rows of both tables, less their copies.

    Independent rows are like one of their own table no more often than like one of the other.
    """
    groups = alike_rows(numbers, codes)
    tables = np.split(groups, [n_old])
    counts = [np.bincount(table, minlength=groups.max() + 1) for table in tables]
    if min(map(np.count_nonzero, counts)) < _FEWEST_DISTINCT:
        return np.arange(len(groups))
    chance, is_kept = counts[0] @ counts[1] / (len(tables[0]) * len(tables[1])), []
    for table, sizes in zip(tables, counts, strict=True):
        n_pairs, n_rows = sizes @ (sizes - 1), len(table)
        if n_pairs > 3 * chance * n_rows**2 + max(2 * _FEWEST_DISTINCT, n_rows / 10):
            wanted = np.where(sizes > _SPIKE * np.median(sizes[sizes > 0]), sizes, 1)
        else:  # Where rows coincide anyway, copies show only if every row has as many.
            wanted = sizes // np.gcd.reduce(sizes)
        places = np.argsort(np.argsort(table, kind="stable"))
        is_kept.append(places - (np.cumsum(sizes) - sizes)[table] < wanted[table])
    return np.flatnonzero(np.concatenate(is_kept))


def stretches(columns: list[Floats | None], n_old: int) -> list[int]:
    """Return for each column the consecutive rows that move together. None is for categories."""
    found = []
    for values in columns:
        by_table = () if values is None else map(memory, np.split(values, [n_old]))
        found.append(max(filter(None, by_table), default=None))
    # A column that cannot show its own memory has that of most others.
    known = sorted(filter(None, found)) or [1]
    return [length or known[(len(known) - 1) // 2] for length in found]


def is_testable(stretch: int, n_old: int, n_new: int) -> bool:
    smaller, larger = (size // stretch for size in sorted([n_old, n_new]))
    smaller = min(max(smaller, 1), _FEWEST_DEALS)
    return stretch == 1 or math.comb(smaller + larger, smaller) >= _FEWEST_DEALS
