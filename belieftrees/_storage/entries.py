"""Rows of float masses on their way through a rule, in a form that cannot underflow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from belieftrees._storage import view
from belieftrees._storage.columns import CELLS_PER_MASS, as_dense
from belieftrees._storage.grouping import any_per_row, distinct_rows
from belieftrees._storage.operands import Masses
from belieftrees._utils import Floats, Ints, Words
from belieftrees.array import MassArray
from belieftrees.frame import Frame
from belieftrees.mass import MassFunction

# The product of two masses above this is still a float with all its digits.
SMALLEST_SAFE = 2.0**-480

LOWEST_EXPONENT = -(1 << 60)


def times_power_of_two(values: Floats, exponents: Ints) -> Floats:
    scaled: Floats = np.ldexp(values, np.clip(exponents, -4096, 4096).astype(np.int32))
    return scaled


def is_safe(values: Floats) -> bool:
    return bool(
        values.min() >= SMALLEST_SAFE or not ((values < SMALLEST_SAFE) & (values > 0)).any()
    )


class Entries(NamedTuple):
    """Row r holds the entries from `starts[r]` up to `starts[r + 1]`, at least one.

    Entry i gives the subset `words[columns[i]]` the mass `values[i] * 2**exponents[i]`, which may
    be 0. The exponents are None for as long as plain floats are safe. Finished rows are
    normalised, and known to hold no zero and no unused subset.
    """

    starts: Ints
    columns: Ints
    values: Floats
    exponents: Ints | None
    words: Words
    is_finished: bool = False

    @classmethod
    def of(cls, source: Masses, rows: slice) -> "Entries":
        """Take some rows of an array, or repeat a single mass for them."""
        matrix, words = view.matrix(source), view.words(source)
        if isinstance(source, MassFunction):
            return cls.shared(np.tile(as_dense(matrix), (rows.stop - rows.start, 1)), words)
        if isinstance(matrix, np.ndarray):
            return cls.shared(matrix[rows], words)
        starts = matrix.indptr[rows.start : rows.stop + 1].astype(np.intp)
        span = slice(starts[0], starts[-1])
        return cls(starts - starts[0], matrix.indices[span], matrix.data[span], None, words)

    @classmethod
    def shared(cls, matrix: Floats, words: Words, exponents: Ints | None = None) -> "Entries":
        """Take a (rows, subsets) matrix."""
        n_rows, width = matrix.shape
        starts = np.arange(0, matrix.size + 1, width)
        columns = np.tile(np.arange(width, dtype=np.int32), n_rows)
        return cls(starts, columns, matrix.ravel(), exponents, words)

    @classmethod
    def summed(
        cls, rows: Ints | None, words: Words, values: Floats, exponents: Ints | None
    ) -> "Entries":
        """Add up the terms that have the same row and subset. `rows` is None for one row."""
        words, cells = distinct_rows(words)
        if rows is None:
            starts, columns = np.array([0, len(words)]), np.arange(len(words))
        else:
            keys, cells = distinct_rows((rows * len(words) + cells).astype(np.uint64)[:, None])
            owners, columns = np.divmod(keys[:, 0].astype(np.intp), len(words))
            starts = np.concatenate([[0], np.cumsum(np.bincount(owners))])
        largest = None
        if exponents is not None:
            largest = np.full(len(columns), LOWEST_EXPONENT)
            np.maximum.at(largest, cells, exponents)
            values = times_power_of_two(values, exponents - largest[cells])
        return cls(starts, columns, np.bincount(cells, values).astype(np.float64), largest, words)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def widths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> Ints:
        """Return the row of each entry."""
        return np.repeat(np.arange(self.n_rows), self.widths)

    def subsets(self) -> Words:
        """Return the subset of each entry."""
        return self.words.take(self.columns, axis=0)

    def powers(self) -> Ints:
        return np.zeros(len(self.values), np.int64) if self.exponents is None else self.exponents

    def part(self, first: int, stop: int) -> "Entries":
        """Return a range of rows."""
        starts = self.starts[first : stop + 1]
        return self._selected(slice(starts[0], starts[-1]), starts - starts[0])

    def without_zeros(self) -> "Entries":
        if self.is_finished or self.values.min() > 0:
            return self
        kept = np.flatnonzero(self.values > 0)
        return self._selected(kept, np.searchsorted(kept, self.starts))

    def without_unused_subsets(self) -> "Entries":
        if self.is_finished:
            return self
        is_used = np.zeros(len(self.words), np.bool_)
        is_used[self.columns] = True
        if is_used.all():
            return self
        columns = (np.cumsum(is_used, dtype=np.int32) - 1)[self.columns]
        return self._replace(columns=columns, words=self.words[is_used])

    def _selected(self, kept: slice | Ints, starts: Ints) -> "Entries":
        exponents = None if self.exponents is None else self.exponents[kept]
        return Entries(starts, self.columns[kept], self.values[kept], exponents, self.words)

    def safe(self) -> "Entries":
        """Return the same masses, with values that can be multiplied without underflow."""
        if self.exponents is None and is_safe(self.values):
            return self
        mantissas, shifts = np.frexp(self.values)
        return self._replace(values=mantissas, exponents=self.powers() + shifts)

    def in_floats(self) -> "Entries":
        if self.exponents is None:
            return self
        return self._replace(values=times_power_of_two(self.values, self.exponents), exponents=None)

    def normalized(self) -> "Entries":
        """Drop the empty set and rescale, in floats. A row with nothing else keeps it, with 1."""
        if self.is_finished:
            return self
        firsts, widths = self.starts[:-1], self.widths
        is_filled = any_per_row(self.words != 0)[self.columns]
        values = self.values * is_filled
        if self.exponents is not None:
            values, shifts = np.frexp(values)
            exponents = np.where(values > 0, self.exponents + shifts, LOWEST_EXPONENT)
            largest = np.maximum.reduceat(exponents, firsts)
            values = times_power_of_two(values, exponents - np.repeat(largest, widths))
        totals = np.add.reduceat(values, firsts)
        if not totals.all():
            values[np.repeat(totals == 0, widths) & ~is_filled] = 1
            totals[totals == 0] = 1
        values /= np.repeat(totals, widths)
        return self._replace(values=values, exponents=None)

    def to_mass(self, frame: Frame) -> MassFunction:
        """Return the only row, which must be in floats."""
        positive = self.without_zeros()
        return view.from_packed(positive.subsets(), positive.values, frame)


def to_array(parts: Sequence[Entries], frame: Frame) -> MassArray:
    """Join ranges of rows that are in floats, over the subsets that have mass in some row."""
    from scipy.sparse import csr_array

    parts = [part.without_zeros().without_unused_subsets() for part in parts]
    rows = parts[0] if len(parts) == 1 else _joined(parts)
    shape = rows.n_rows, len(rows.words)
    matrix: csr_array[np.float64] = csr_array(
        (rows.values, rows.columns, rows.starts.astype(np.int32)), shape, np.float64
    )
    # A sparse matrix gets its own copy: SciPy may sort it in place, and a source may share it.
    is_dense = shape[0] * shape[1] <= CELLS_PER_MASS * len(rows.values)
    values = matrix.toarray() if is_dense else matrix.copy() if len(parts) == 1 else matrix
    return view.from_words(values, rows.words, frame)


def _joined(parts: Sequence[Entries]) -> Entries:
    words, places = distinct_rows(np.concatenate([part.words for part in parts]))
    places = places.astype(np.int32)
    tables = np.split(places, np.cumsum([len(part.words) for part in parts[:-1]]))
    columns = [table[part.columns] for table, part in zip(tables, parts, strict=True)]
    starts = np.cumsum(np.concatenate([[0], *(part.widths for part in parts)]))
    values = np.concatenate([part.values for part in parts])
    return Entries(starts, np.concatenate(columns), values, None, words)
