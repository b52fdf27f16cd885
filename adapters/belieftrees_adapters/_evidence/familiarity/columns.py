"""The user's own columns, of any type, as numbers and category codes."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from belieftrees._utils import Bools, Ints, as_pandas, is_data_frame, show_label
from belieftrees_adapters._models.base import Model

MISSING, UNSEEN = -1, -2

# The step of a ColumnTransformer under which `belieftrees fit` passes dates on as numbers.
DATES_STEP = "dates as days"

# Of free text, where a new value is no surprise.
_MOST_CATEGORIES = 2000

# Up to this many columns, sparse rows are made dense, and a Pipeline is probed for what it uses.
NARROW = 128
_PROBE_ROWS = 50

# Squares of larger values would overflow.
_LARGEST = 1e150


class Cells(NamedTuple):
    """Rows as `numbers`, dense or sparse with NaN where missing, and the `codes` of categories."""

    numbers: Any
    codes: Ints

    def select(self, rows: Any) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True)
class Columns:
    """Which of the user's columns bear on a prediction, and how each is read.

    Attributes:
        names: The labels of all the columns, if they came in a data frame.
        numeric: The positions of the columns of numbers.
        categorical: The positions of the columns of categories.
        categories: For each of those, its categories in training, the most frequent first.
        is_transformed: Whether the columns are those after the Pipeline, since its input is no
            table, as with a list of texts.
        is_sparse: Whether the numbers are kept sparse.
        idle: By position, the one training value of each column that the model cannot use.
    """

    names: list[Any] | None
    numeric: list[int]
    categorical: list[int]
    categories: list[list[Any]]
    is_transformed: bool
    is_sparse: bool
    idle: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, X: Any) -> "Columns":
        table = _as_table(X)
        if is_transformed := table is None:
            table = _as_table(model.inputs(X))
        if table is None:
            raise ValueError(
                "novelty_rate needs rows of columns; put the step that makes them, such as a "
                "vectorizer, in a Pipeline before the classifier"
            )
        if not is_data_frame(table):
            return cls(None, list(range(table.shape[1])), [], [], is_transformed, True)
        has_steps = bool(model.transformers) and not is_transformed
        used = [at for at, kind in enumerate(table.dtypes) if kind.kind not in "mM"]
        if has_steps and (days := _dates_as_days(model.transformers[0])):
            used = [at for at in used if table.columns[at] not in days]
        if has_steps and len(used) <= NARROW:
            used = _columns_in_use(model, X, table, used) or used
        if not used:
            raise ValueError("novelty_rate needs a column of numbers or categories, not only dates")
        encoded = [set(names) for step in model.transformers for names in _encoded_by(step)]
        declared = () if has_steps else model.categorical_columns
        is_plain = [kind.kind in "biuf" and not encoded for kind in table.dtypes]
        categorical = [
            at
            for at in used
            if at in declared or (not is_plain[at] and _is_categorical(table, at, encoded))
        ]
        counts = [table.iloc[:, at].astype(object).value_counts() for at in categorical]
        return cls(
            names=list(table.columns) if is_data_frame(as_pandas(X)) else None,
            numeric=sorted(set(used).difference(categorical)),
            categorical=categorical,
            categories=[
                count.index[: _MOST_CATEGORIES if 2 * len(count) > len(table) else None].tolist()
                for count in counts
            ],
            is_transformed=is_transformed,
            is_sparse=False,
        )

    def without_idle(self, model: Model, X: Any) -> "Columns":
        """Set aside the columns that never varied, unless a change would reach the answers."""
        if self.is_sparse or self.is_transformed:
            return self
        table, used = _as_table(X), self.numeric + self.categorical
        sample = _sample(table)
        constant = [at for at in used if _is_constant(table.iloc[:, at])]

        def is_idle(places: list[int]) -> bool:
            changed = sample.copy()
            for at in places:
                changed.isetitem(at, _other_values(sample.iloc[:, at]))
            try:
                return np.array_equal(answers(changed), answers(sample))
            except Exception:  # A model that refuses every other value has no use for one.
                return len(places) == 1

        def answers(rows: Any) -> Any:
            with warnings.catch_warnings(action="ignore"):
                return model.trace(model.prepare(_like(X, rows)))

        if constant and not is_idle(constant):
            constant = [at for at in constant[:NARROW] if is_idle([at])]
        if len(constant) in (0, len(used)):
            return self
        firsts = {at: table.iloc[:1, at].dropna().tolist() for at in constant}
        kept = [place for place, at in enumerate(self.categorical) if at not in firsts]
        return replace(
            self,
            numeric=[at for at in self.numeric if at not in firsts],
            categorical=[self.categorical[place] for place in kept],
            categories=[self.categories[place] for place in kept],
            idle={at: first[0] if first else None for at, first in firsts.items()},
        )

    def with_idle_as_trained(self, X: Any) -> Any:
        """Report each idle column that has changed, and put back its training value."""
        if not self.idle or (table := _as_table(X)) is None or not is_data_frame(table):
            return X
        changes = {}
        for at, place in zip(self.idle, self._places(table, list(self.idle)), strict=True):
            if place < table.shape[1] and _differs(table.iloc[:, place], self.idle[at]):
                was = "blank" if self.idle[at] is None else show_label(self.idle[at])
                warnings.warn(
                    f"the column {table.columns[place]!r} has changed. It was {was} in every "
                    "training row, so the model cannot use it, and the answers are as before",
                    stacklevel=5,
                )
                value = np.nan if self.idle[at] is None else self.idle[at]
                changes[place] = np.ones(len(table), np.bool_), value
        return _replaced(X, changes) if changes else X

    @property
    def labels(self) -> list[Any]:
        """The names or positions of the numeric columns, and then of the categorical ones."""
        return [self.names[at] if self.names else at for at in self.numeric + self.categorical]

    def read(self, model: Model, X: Any) -> Cells:
        X = model.inputs(X) if self.is_transformed else X
        if self.is_sparse:
            numbers = csr_array(X if hasattr(X, "tocsr") else np.asarray(X), dtype=np.float64)
            data = numbers.data.clip(-_LARGEST, _LARGEST)
            numbers = csr_array((data, numbers.indices, numbers.indptr), numbers.shape)
            return Cells(numbers, np.empty((numbers.shape[0], 0), np.intp))
        table = _as_table(X.toarray() if hasattr(X, "toarray") else X)
        numeric = table.iloc[:, self._places(table, self.numeric)]
        numbers = numeric.to_numpy(np.float64, na_value=np.nan).clip(-_LARGEST, _LARGEST)
        return Cells(numbers, self._codes(table))

    def _places(self, table: Any, positions: list[int]) -> list[int]:
        """A Pipeline may pick its columns by name, from a table in any order."""
        if self.names and list(table.columns) != self.names:
            names = [self.names[at] for at in positions]
            if set(names) <= set(table):
                return list(table.columns.get_indexer(names))
        return positions

    def _codes(self, table: Any) -> Ints:
        codes = np.empty((len(table), len(self.categorical)), np.intp)
        places = self._places(table, self.categorical)
        for column, (place, known) in enumerate(zip(places, self.categories, strict=True)):
            own, values = pd.factorize(table.iloc[:, place])
            # Unlike an Index, a dict takes True for 1, as the encoders do.
            code_of = {category: code for code, category in enumerate(known)}
            found = [code_of.get(value, UNSEEN) for value in values.tolist()]
            codes[:, column] = np.array([*found, MISSING])[own]
        return codes

    def mended(self, X: Any, typical: Any, is_odd: Bools) -> Any:
        """Return X with a `typical` value, one per column of `labels`, in each odd cell."""
        places = self._places(_as_table(X), self.numeric + self.categorical)
        changes = zip(places, is_odd.T, typical, strict=True)
        return _replaced(X, {place: (odd, value) for place, odd, value in changes if odd.any()})


def complete_columns(X: Any) -> list[int]:
    """Return the positions of a table's columns that vary, and have no gap."""
    if hasattr(X, "tocsr") or (table := _as_table(X)) is None:
        return []
    if all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in table.dtypes):
        return np.flatnonzero(table.min(skipna=False) < table.max(skipna=False)).tolist()
    columns = enumerate(column for _, column in table.items())
    return [at for at, column in columns if not (column.hasnans or _is_constant(column))]


def _is_constant(column: Any) -> bool:
    first = column.iloc[0]
    if not pd.api.types.is_scalar(first):
        return False
    return bool(column.isna().all() or (not column.hasnans and (column == first).all()))


def _differs(column: Any, value: Any) -> bool:
    if value is None or column.hasnans:
        return value is not None or bool(column.notna().any())
    if isinstance(value, float) and column.dtype.kind in "iuf":  # In either precision.
        return not np.allclose(column.to_numpy(np.float64), value, rtol=1e-6, atol=0)
    return bool((column != value).any())


def _replaced(X: Any, changes: Mapping[int, tuple[Bools, Any]]) -> Any:
    """Return a copy of X in which some cells of the columns at these positions hold a value."""
    table = _as_table(X).copy()
    for place, (cells, value) in changes.items():
        column = table.iloc[:, place]
        if column.dtype == "category" and pd.notna(value) and value not in column.cat.categories:
            column = column.cat.add_categories([value])
        elif isinstance(value, str) and column.dtype.kind == "f":  # A blank column has no type.
            column = column.astype(object)
        table.isetitem(place, column.mask(cells, value))
    return _like(X, table)


def _as_table(X: Any) -> Any:
    """Return a DataFrame, wide sparse rows as they are, or None for input that is no table."""
    X = as_pandas(X)
    if hasattr(X, "tocsr"):
        return X if X.shape[1] > NARROW else pd.DataFrame(X.toarray())
    if is_data_frame(X):
        return X
    array = X if isinstance(X, np.ndarray) else np.array(X, object)
    return pd.DataFrame(array, copy=False) if array.ndim == 2 else None


def _like(X: Any, table: Any) -> Any:
    """Return a DataFrame as the kind of table that X is."""
    if hasattr(X, "tocsr"):
        return csr_array(table.to_numpy())
    if is_data_frame(X) or not hasattr(X, "columns"):
        return table if is_data_frame(X) else table.to_numpy()
    import narwhals.stable.v2 as narwhals
    import pyarrow

    columns = pyarrow.Table.from_pandas(table, preserve_index=False)
    return narwhals.from_arrow(columns, backend=narwhals.get_native_namespace(X)).to_native()


def _is_categorical(table: Any, place: int, encoded: Sequence[set[Any]]) -> bool:
    """Numbers are categories too, if they are those that some encoder was fitted on."""
    column = table.iloc[:, place]
    if column.dtype.kind not in "biuf":
        numbers = "integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"
        if column.dtype == "category" or pd.api.types.infer_dtype(column) not in numbers:
            return True
    values = set(column.dropna().unique()) if encoded else set()
    return any(values <= known and 2 * len(values) > len(known) for known in encoded)


def _dates_as_days(step: Any) -> list[Any]:
    parts = getattr(step, "transformers_", ())
    return next((titles for name, _, titles in parts if name == DATES_STEP), [])


def _encoded_by(step: Any) -> Iterator[Any]:
    """Yield the categories of every encoder within a fitted transformer."""
    yield from getattr(step, "categories_", ())
    for group in ("transformers_", "steps", "transformer_list"):
        for _, inner, *_ in getattr(step, group, ()):
            yield from _encoded_by(inner)


def _columns_in_use(model: Model, X: Any, table: Any, candidates: list[int]) -> list[int]:
    """Keep the columns whose change comes through the Pipeline. It may drop an identifier."""

    def output(rows: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            found = model.inputs(_like(X, rows))
        return pd.DataFrame(found.toarray() if hasattr(found, "toarray") else found)

    def is_used(place: int) -> bool:
        changed, column = sample.copy(), sample.iloc[:, place]
        if column.nunique(dropna=False) > 1:
            changed.isetitem(place, column.iloc[np.roll(np.arange(len(column)), 1)].array)
        else:
            changed.isetitem(place, _other_values(column))
        try:
            return not output(changed).equals(unchanged)
        except Exception:  # Some step has read the value, and refuses it.
            return True

    sample = _sample(table)
    unchanged = output(sample)
    return list(filter(is_used, candidates))


def _sample(table: Any) -> Any:
    return table.iloc[np.random.default_rng(0).permutation(len(table))[:_PROBE_ROWS]]


def _other_values(column: Any) -> Any:
    """Return what a constant column might become."""
    if column.dtype.kind in "iuf":
        return column.astype(np.float64).fillna(0).abs() * 2 + 1
    return ~column if column.dtype.kind == "b" else "?"
