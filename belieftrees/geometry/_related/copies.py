"""Find the rows that are copies, or near copies, of each other.

Near copies lie far closer to each other than to any other row. With few columns or few values,
separate cases do that too, so copies are counted against those of a table with shuffled columns.
"""

from typing import Any

import numpy as np

from belieftrees._utils import Bools, Floats, Ints

# The next row lies this many times farther than the last near copy. Once such gaps have shown how
# far copies lie from each other, a narrower gap at that distance will do.
_GAP, _NARROWER_GAP = 4, 1.3
_MOST_NEAR_COPIES = 32

# Some copies lie this many times farther apart than is usual.
_SPREAD = 3

# With fewer groups than this, they are the clusters or the values of the data, and not its cases.
_FEWEST_GROUPS = 20

_ROWS_SAMPLED, _FEWEST_IN_A_CLASS = 300, 25
_DIMENSIONS = 16
_DIMENSIONS_PER_CATEGORY = 3

# Copies are real if their odds are this many times those of chance.
_ODDS = 8

# Copies that give away the class of fewer rows than this share cost up to three points of coverage
# on rows that are new, and none on rows that have copies as often. One class alone needs more.
_FEWEST_COPIES, _FEWEST_COPIES_IN_A_CLASS = 0.25, 0.8
_FEWEST_NEAR_COPIES = 0.05

# Where rows can coincide by chance, copies that often disagree on their class are separate cases.
_SOME_CHANCE, _MOST_DISAGREEMENT = 0.05, 0.1


def copies_beyond_chance(numbers: Any, codes: Ints, classes: Ints) -> Ints | None:
    """Number the groups of copies, or return None if separate cases would be as alike.

    Every class counts alike, so that copies in a rare one are not missed.
    """
    random, sizes = np.random.default_rng(0), np.bincount(classes)
    sample = np.argsort(random.exponential(size=len(classes)) * sizes[classes])[:_ROWS_SAMPLED]
    numbers = _standardised(numbers)
    rows = _Rows(_points(numbers, codes))
    if (has_copies := rows.have_copies(sample)).mean() < _FEWEST_COPIES:
        sampled, copied = (np.bincount(classes[sample], own) for own in (None, has_copies))
        is_copied = copied >= _FEWEST_COPIES_IN_A_CLASS * np.maximum(sampled, _FEWEST_IN_A_CLASS)
        if not (in_class := is_copied[classes[sample]]).any():
            return None
        sample, has_copies = sample[in_class], has_copies[in_class]
    found = has_copies.mean()
    shuffled = _Rows(_points(*_shuffled(numbers, codes, classes, random)))
    chance = (shuffled.have_copies(sample).sum() + 1) / (len(sample) + 2)
    odds_ratio = found * (1 - chance) / (chance * (1 - found + 1 / len(sample)))
    if odds_ratio <= _ODDS:
        return None
    disagreeing = _share_disagreeing(rows.distinct_of, classes)
    is_discrete = chance > _SOME_CHANCE and disagreeing > _MOST_DISAGREEMENT
    if is_discrete or found * (1 - disagreeing) < _FEWEST_COPIES:
        return None
    groups = rows.groups(sample)
    # New rows of a class that is one cluster will lie in that cluster.
    is_whole_class = 2 * np.bincount(groups)[groups] > sizes[classes]
    groups[is_whole_class] = len(groups) + np.flatnonzero(is_whole_class)
    groups = np.unique(groups, return_inverse=True)[1]
    return groups if _FEWEST_GROUPS <= groups.max() + 1 < len(groups) else None


def alike_rows(numbers: Any, codes: Ints) -> Ints:
    """Number the groups of equal or nearly equal rows, whatever made them so."""
    sample = np.random.default_rng(0).permutation(len(codes))[:_ROWS_SAMPLED]
    return _Rows(_points(_standardised(numbers), codes)).groups(sample)


class _Rows:
    """The distinct points of a table, in a k-d tree."""

    def __init__(self, points: Floats) -> None:
        import pandas as pd
        from scipy.spatial import KDTree

        hashes = pd.util.hash_pandas_object(pd.DataFrame(points), index=False)
        self.distinct_of: Ints = pd.factorize(hashes)[0]
        firsts = np.unique(self.distinct_of, return_index=True)[1]
        self._tree = KDTree(points[firsts], balanced_tree=False)
        self._most_near_copies = min(_MOST_NEAR_COPIES, len(firsts) // _FEWEST_GROUPS)

    def have_copies(self, rows: Ints) -> Bools:
        distinct = self.distinct_of[rows]
        has_exact_copy = np.bincount(self.distinct_of)[distinct] > 1
        return np.asarray(has_exact_copy | (self._near_copies(distinct, _GAP)[1] > 0))

    def groups(self, sample: Ints) -> Ints:
        """The `sample` shows how far to look, which spares most of the search."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        radii, n_points = self._near_copies(self.distinct_of[sample], _GAP)[1], self._tree.n
        if np.mean(radii > 0) < _FEWEST_NEAR_COPIES:
            return self.distinct_of.copy()
        farthest = _SPREAD * np.median(radii[radii > 0])
        copies = self._near_copies(np.arange(n_points), _NARROWER_GAP, farthest)[0]
        points, ranks = np.nonzero(copies >= 0)
        links = coo_array((np.ones(len(points)), (points, copies[points, ranks])), (n_points,) * 2)
        return np.asarray(connected_components(links, directed=False)[1], np.intp)[self.distinct_of]

    def _near_copies(
        self, distinct: Ints, gap: float, farthest: float = np.inf
    ) -> tuple[Ints, Floats]:
        """Return each point's near copies, padded with -1, and its distance to the farthest."""
        ranks, reach = list(range(1, self._most_near_copies + 3)), gap * farthest
        found = self._tree.query(self._tree.data[distinct], ranks, distance_upper_bound=reach)
        distances, neighbours = np.minimum(found[0], reach), np.asarray(found[1])
        is_gap = gap * distances[:, :-1] <= distances[:, 1:]
        radii = np.max(distances[:, :-1], axis=1, where=is_gap, initial=0)
        return np.where(distances <= radii[:, None], neighbours, -1), radii


def _standardised(numbers: Any) -> Any:
    """Start each column at 0. One wild value must not make all the others look equal."""
    if hasattr(numbers, "tocsc"):
        columns = numbers.tocsc().astype(np.float64)
        columns.data = np.nan_to_num(columns.data, nan=-1)
        columns.eliminate_zeros()
        sizes = abs(columns).max(axis=0).toarray().ravel()
        columns.data /= np.repeat(sizes, np.diff(columns.indptr))
        return columns
    scaled = np.zeros(numbers.shape, order="F")
    for column, result in zip(numbers.T, scaled.T, strict=True):
        if (is_known := np.isfinite(column)).any():
            values = column[is_known] - column[is_known].min()
            low, high = np.quantile(values[:: 1 + len(values) // 1000], [0.05, 0.95])
            result[is_known] = values / (high - low or values.max() or 1)
        result[~is_known] = -1
    return scaled


def _points(numbers: Any, codes: Ints) -> Floats:
    """Put categories at random places, and project wide rows. Both keep the gaps between rows."""
    random = np.random.default_rng(0)
    width = numbers.shape[1] + _DIMENSIONS_PER_CATEGORY * codes.shape[1]
    is_narrow = width <= _DIMENSIONS
    axes = np.eye(width) if is_narrow else random.normal(size=(width, _DIMENSIONS))
    points = np.asarray(numbers @ axes[: numbers.shape[1]])
    by_column = axes[numbers.shape[1] :].reshape(-1, _DIMENSIONS_PER_CATEGORY, axes.shape[1])
    for column, column_axes in zip(codes.T, by_column, strict=True):
        places = random.random((np.ptp(column) + 1, _DIMENSIONS_PER_CATEGORY)) / 2 @ column_axes
        points += places[column - column.min()]
    # A matrix product may round equal rows differently.
    return np.asarray(points.astype(np.float32) if not is_narrow else points, np.float64)


def _shuffled(
    numbers: Any, codes: Ints, classes: Ints, random: np.random.Generator
) -> tuple[Any, Ints]:
    """Move each column round its class by a step of its own. A one-hot block moves as one."""
    from scipy.sparse import coo_array

    order = np.lexsort([random.random(len(classes)), classes])
    sizes, ranks = np.bincount(classes), np.argsort(order)
    starts = np.cumsum(sizes) - sizes

    def moved(rows: Ints, steps: Any) -> Ints:
        start = starts[classes[rows]]
        return np.asarray(order[start + (ranks[rows] - start + steps) % sizes[classes[rows]]])

    steps = random.integers(2**31, size=numbers.shape[1] + codes.shape[1])
    blocks, every_row = _one_hot_blocks(numbers), np.arange(len(classes))
    if isinstance(numbers, np.ndarray):
        numbers = numbers.copy("F")
        for column, block in zip(numbers.T, blocks, strict=True):
            column[:] = column[moved(every_row, steps[block])]
    else:
        cells = numbers.tocoo()
        places = moved(cells.row, steps[blocks[cells.col]]), cells.col
        numbers = coo_array((cells.data, places), cells.shape).tocsr()
    codes = codes.copy()
    for column, step in zip(codes.T, steps[len(blocks) :], strict=True):
        column[:] = column[moved(every_row, step)]
    return numbers, codes


def _one_hot_blocks(numbers: Any) -> Ints:
    """Give neighbouring columns one number, as long as no row is set in two of them."""
    blocks, last_block = np.zeros(numbers.shape[1], np.intp), np.full(numbers.shape[0], -1)
    block = 0
    for at in range(numbers.shape[1]):
        if isinstance(numbers, np.ndarray):
            set_rows = np.flatnonzero(numbers[:, at])
        else:
            set_rows = numbers.indices[numbers.indptr[at] : numbers.indptr[at + 1]]
        block += bool((last_block[set_rows] == block).any())
        blocks[at] = last_block[set_rows] = block
    return blocks


def _share_disagreeing(distinct_of: Ints, classes: Ints) -> float:
    """Of the rows that have an exact copy, return the share whose copies are of several classes."""
    sizes = np.bincount(distinct_of)
    one_class = np.zeros(len(sizes), np.intp)
    one_class[distinct_of] = classes
    is_mixed = np.bincount(distinct_of, classes != one_class[distinct_of]) > 0
    return float(sizes[is_mixed].sum() / max(1, sizes[sizes > 1].sum()))
