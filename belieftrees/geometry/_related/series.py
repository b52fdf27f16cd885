"""Find rows that follow each other in time: the further apart they stand, the more they differ.

In a table that is merely sorted, neighbours are alike too, but no more so than rows that stand a
little further apart.
"""

import numpy as np

from belieftrees._utils import Floats, Ints

_FEWEST_ROWS, _FEWEST_VALUES = 50, 20
_MOST_ROWS, _MOST_COLUMNS = 50_000, 128

# A series rises about as often as it falls. A column that the rows are sorted by does not.
_LEAST_SHARE_EACH_WAY = 0.3

# A column tells the time if its next value is this much nearer than a later one: an autocorrelation
# of 0.75, or as little as 0.35 among many columns.
_TELLING_RATIOS, _TELLING_SHARE_OF_COLUMNS = (0.5, 0.8), 1 / 3

# Rows have forgotten each other once four times the lag adds no more than this to their distance.
_LEVELLED_OFF = 0.9


def is_series(numbers: Floats, classes: Ints) -> bool:
    """Say whether a row's values show which rows stood beside it."""
    columns = map(_ranks, numbers[:_MOST_ROWS, :_MOST_COLUMNS].T)
    ratios = [_nearness(ranks, classes[: len(ranks)]) for ranks in columns if ranks is not None]
    if not ratios:
        return False
    # Of n independent rows in d columns, the nearest lies at this share of the usual distance.
    telling = np.clip(len(classes) ** (-1 / len(ratios)), *_TELLING_RATIOS)
    return bool(np.mean(np.less(ratios, telling)) >= _TELLING_SHARE_OF_COLUMNS)


def stretches_to_calibrate(numbers: Floats) -> int:
    """Cut a slow series only in two.

    It is worth few independent rows, whose extremes understate those to come. Training without half
    of it makes up for that.
    """
    longest = max(filter(None, map(memory, numbers[:, :_MOST_COLUMNS].T)), default=1)
    return int(np.clip(len(numbers) // (4 * longest), 2, 5))


def memory(values: Floats) -> int | None:
    """Return how many consecutive values are worth one independent value, if the column shows."""
    if (ranks := _ranks(values[:_MOST_ROWS])) is None:
        return None
    classes, lag = np.zeros(len(ranks), np.intp), 2
    if _nearness(ranks, classes) > min(_LEVELLED_OFF, 1 - 4 / np.sqrt(len(ranks))):
        return 1
    while 8 * lag <= len(ranks):
        if _distance(ranks, classes, lag) >= _LEVELLED_OFF * _distance(ranks, classes, 4 * lag):
            break
        lag *= 2
    return 4 * lag


def _ranks(values: Floats) -> Floats | None:
    """Return the values' ranks, or None for a column that has few values or is sorted."""
    is_known = ~np.isnan(values)
    distinct, codes = np.unique(values[is_known], return_inverse=True)
    if len(codes) < _FEWEST_ROWS or len(distinct) < _FEWEST_VALUES:
        return None
    steps = np.diff(codes)
    if min(np.sum(steps > 0), np.sum(steps < 0)) < _LEAST_SHARE_EACH_WAY * np.count_nonzero(steps):
        return None
    ranks, counts = np.full(len(values), np.nan), np.bincount(codes)
    ranks[is_known] = (np.cumsum(counts) - counts / 2)[codes]
    return ranks


def _nearness(ranks: Floats, classes: Ints) -> float:
    """The later row stands near enough for the trend of a sorted table to add little."""
    later = _distance(ranks, classes, int(np.clip(len(ranks) // 50, 4, 32)))
    return _distance(ranks, classes, 1) / later if later else 1.0


def _distance(ranks: Floats, classes: Ints, lag: int) -> float:
    """Compare only rows of one class, since tables are often sorted by it. NaN if they are few."""
    gaps = np.abs(ranks[lag:] - ranks[:-lag])[classes[lag:] == classes[:-lag]]
    gaps = gaps[~np.isnan(gaps)]
    return float(gaps.mean()) if len(gaps) >= _FEWEST_VALUES else np.nan
