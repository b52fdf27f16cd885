"""Whether new rows are like the data, and if not, where they differ."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from belieftrees._utils import Floats, Label, list_labels, progress
from belieftrees.geometry._columns import Column, Kind
from belieftrees.geometry._data import Dataset, Features, as_generator
from belieftrees.geometry._drift import cells, changes
from belieftrees.geometry._drift.cautions import cautions
from belieftrees.geometry._drift.result import LEVEL, Drift
from belieftrees.geometry._space import GowerSpace

if TYPE_CHECKING:
    import pandas as pd

_WORST_ROWS = 10


class _Pooled(NamedTuple):
    """One column of both tables: the `values` of X, and then those of X_new."""

    name: Label
    column: Column
    values: Floats
    binned: cells.Binned


class _Line(NamedTuple):
    column: Label
    link: Label
    effect: float
    p_value: float
    change: str


def drift(X: Any, X_new: Any, *, random_state: Any = 0) -> Drift:
    """Test whether a batch, a sample or a test set is like the data, and say what changed.

    Each column is compared: its distribution, its missing values and its categories. So is each
    pair of columns, for a link that has changed while both columns look the same. The p-value comes
    from 1,999 random permutations of the rows between the two tables. It is exact at any size, if
    rows are independent of each other. With over 20 columns, only the most closely linked pairs are
    tested. A change that shows only in three columns together is not looked for.

    The test's time grows in step with the rows. No matrix of distances is stored.

    Args:
        X: The reference rows, shape (n, d): an array, or a data frame of pandas, polars or pyarrow,
            with numbers, times, categories and missing values. To test the classes too, include
            them as a column.
        X_new: The new rows, shape (m, d). Two data frames are matched by column name.
        random_state: Seeds the permutations: an integer, a NumPy generator, or None.

    Returns:
        The p-value, each column's effect and change, and the worst-covered new rows.

    Raises:
        ValueError: If the columns differ, a table is empty, or a value is infinite.
        TypeError: If a column holds another type in each table, such as numbers and text.

    Warns:
        UserWarning: If a column is left out as an identifier, since it numbers or names X's rows.

    Examples:
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [20, 30, 40, 50] * 25, "home": ["own", "rent"] * 50})
        >>> drift(X, X[:40])
        Drift(p_value=1, changed=[])
        >>> result = drift(X, X[:40].replace("rent", "boat"))
        >>> result
        Drift(p_value=0.0005, changed=['home'])
        >>> result.table["change"][0]
        "'rent' 50% → 0%; 50% in new categories: 'boat'"
    """
    import pandas as pd

    random = as_generator(random_state)
    old = Features.mixed(X, "X")
    new = Features.mixed(X_new, "X_new").aligned_to(old, "X_new")
    old, new, notes = _comparable(old, new)
    pooled = [_pool(old, new, at) for at in progress(range(old.width), "sorting columns")]
    pairs = cells.linked_pairs([own.binned.coarse for own in pooled], random)
    p_values = _test(pooled, pairs, len(old), random)

    lines = [_column_line(own, p, len(old)) for own, p in zip(pooled, p_values, strict=False)]
    for (first, second), p in zip(pairs, p_values[len(pooled) :], strict=True):
        if p <= LEVEL:
            # A column that moves by itself also strains its links, which is no further news.
            known = [lines[at].effect for at in (first, second) if lines[at].p_value <= LEVEL]
            lines += _link_lines(pooled[first], pooled[second], p, len(old), max(known, default=-1))
    lines.sort(key=lambda line: (max(line.p_value, LEVEL), -line.effect))
    table = pd.DataFrame(lines, dtype=object).astype({"effect": float, "p_value": float})
    notes += cautions(old, new)
    worst = _worst_rows(old, new)
    return Drift(min(p_values), table, worst, (len(old), len(new)), tuple(notes))


def _comparable(old: Features, new: Features) -> tuple[Features, Features, list[str]]:
    """Leave out identifiers, which always differ, and bring each column to one precision."""
    names = [old.name_of(at) for at in range(old.width)]
    if len(set(names)) < len(names):
        raise ValueError("repeated column names cannot be told apart; give each its own name")
    kept = [
        at for at, own in enumerate(old.columns) if not (own.names_each_row or own.numbers_the_rows)
    ]
    kept, notes = kept or list(range(old.width)), []
    if left_out := [name for at, name in enumerate(names) if at not in kept]:
        warnings.warn(
            f"left out {list_labels(left_out)}, with a value for each row as an identifier has; "
            "to compare such a column, convert it to floats or dates",
            stacklevel=3,
        )
        notes.append(f"Left out as identifiers: {list_labels(left_out)}.")
    pairs = [_in_one_precision(old.columns[at], new.columns[at]) for at in kept]
    old, new = (
        Features.of_columns(side, tuple(names[at] for at in kept))
        for side in zip(*pairs, strict=True)
    )
    return old, new, notes


def _in_one_precision(old: Column, new: Column) -> tuple[Column, Column]:
    """Keep 0.1 in single precision from counting as another value than 0.1 in double."""
    if {old.values.dtype.name, new.values.dtype.name} != {"float32", "float64"}:
        return old, new
    most = np.finfo(np.float32).max
    old, new = (replace(c, values=c.values.clip(-most, most).astype("f4")) for c in (old, new))
    return old, new


def _pool(old: Features, new: Features, at: int) -> _Pooled:
    before, after = old.columns[at], new.columns[at]
    values = np.concatenate([before.values, after.values], dtype=np.float64)
    column = before if after.kind == Kind.NOTHING else after  # The new one has all the categories.
    cut = cells.bin_categories if _is_unordered(column) else cells.bin_numbers
    return _Pooled(old.name_of(at), column, values, cut(values))


def _is_unordered(column: Column) -> bool:
    return column.kind in (Kind.CATEGORIES, Kind.NOTHING)


def _test(
    pooled: list[_Pooled], pairs: list[tuple[int, int]], n_old: int, random: np.random.Generator
) -> list[float]:
    from belieftrees.geometry._drift import statistics
    from belieftrees.geometry._drift.shuffles import Shuffles

    shuffles = Shuffles(n_old, len(pooled[0].values) - n_old, random)
    columns = [
        (statistics.of_categories if _is_unordered(own.column) else statistics.of_numbers)(
            shuffles.count(own.binned.fine)
        )
        for own in progress(pooled, "testing columns")
    ]
    coarse = [own.binned.coarse for own in pooled]
    links = [
        statistics.of_link(shuffles.count(cells.pair_cells(coarse[first], coarse[second])))
        for first, second in progress(pairs, "testing links")
    ]
    return list(map(float, statistics.p_values(columns, links)))


def _column_line(own: _Pooled, p_value: float, n_old: int) -> _Line:
    old, new = own.values[:n_old], own.values[n_old:]
    if _is_unordered(own.column):
        effect, description = changes.of_categories(old, new, own.column)
    else:
        effect, description = changes.of_numbers(old, new, own.column)
    return _Line(own.name, None, effect, p_value, description)


def _link_lines(
    first: _Pooled, second: _Pooled, p_value: float, n_old: int, least_effect: float
) -> list[_Line]:
    effect = changes.of_link(first.binned, second.binned, n_old)
    if effect <= least_effect:
        return []
    description = changes.link_description(
        [first.column, second.column],
        [first.binned, second.binned],
        [first.values, second.values],
        n_old,
    )
    return [_Line(first.name, second.name, effect, p_value, description)]


def _worst_rows(old: Features, new: Features) -> "pd.DataFrame":
    """Rank by Gower's distance, but let a number that is far out of range count in full."""
    import pandas as pd

    from belieftrees.geometry._index import ClassIndex

    space = GowerSpace.of(old)
    extras = np.concatenate([space.overshoots(new, rows).sum(axis=1) for rows in new.blocks()])
    index = ClassIndex(Dataset.unlabelled(old), space)
    rows, nearest, distances = index.worst_rows(Dataset.unlabelled(new), _WORST_ROWS, extras)
    gaps = space.gaps(new, rows, old, nearest) + space.overshoots(new, rows)
    widest = gaps.argmax(axis=1).tolist()
    values = [
        new.columns[at].show(new.columns[at].values[row])
        for row, at in zip(rows, widest, strict=True)
    ]
    names = [old.name_of(at) for at in widest]
    return pd.DataFrame(
        {
            "row": rows,
            "nearest_row": nearest,
            "distance": distances,
            "column": names,
            "value": values,
        }
    )
