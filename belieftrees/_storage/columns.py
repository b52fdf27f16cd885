"""The storage of a `MassArray`: a (rows, subsets) matrix of masses over one table of subsets.

The matrix is dense when the rows share their focal sets, and sparse (CSR) when they do not.
Belief, plausibility and expectations are linear in the masses, so either form answers them with
one product.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from belieftrees._storage.bits import SubsetTable
from belieftrees._storage.grouping import distinct_rows
from belieftrees._utils import Floats, Ints, Words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "Floats | csr_array[np.float64]"

# A dense matrix is simpler and faster, and worth this many cells per mass that it holds.
CELLS_PER_MASS = 4


@lru_cache(maxsize=32)
def quasi_bayesian_table(n_labels: int) -> SubsetTable:
    """Each single label in order, then the frame (which on one label is that label)."""
    masks = [*(1 << position for position in range(n_labels)), (1 << n_labels) - 1]
    return SubsetTable.from_masks(dict.fromkeys(masks), n_labels)


def as_sparse(values: Matrix) -> "csr_array[np.float64]":
    from scipy.sparse import csr_array

    return csr_array(values) if isinstance(values, np.ndarray) else values


def as_dense(values: Matrix) -> Floats:
    return values if isinstance(values, np.ndarray) else values.toarray()


def from_entries(starts: Ints, columns: Ints, masses: Floats, n_subsets: int) -> Matrix:
    """Build the matrix whose row i has `masses[starts[i]:starts[i + 1]]`; repeats add up."""
    from scipy.sparse import csr_array

    shape = len(starts) - 1, n_subsets
    values: csr_array[np.float64] = csr_array((masses, columns, starts), shape, np.float64)
    if values.shape[0] * n_subsets <= CELLS_PER_MASS * len(masses):
        return values.toarray()
    values = values.copy()
    values.sum_duplicates()
    values.eliminate_zeros()
    return values


def merge_columns(values: Matrix, words: Words, n_labels: int) -> tuple[Matrix, SubsetTable]:
    """Let column j stand for the subset `words[j]`, adding the columns that then coincide."""
    distinct, columns = distinct_rows(words)
    sparse = as_sparse(values)
    merged = from_entries(sparse.indptr, columns[sparse.indices], sparse.data, len(distinct))
    return merged, SubsetTable(distinct, n_labels)


def stack_rows(parts: Sequence[tuple[Matrix, SubsetTable]]) -> tuple[Matrix, SubsetTable]:
    from scipy.sparse import block_diag, csr_array, vstack

    matrices: list[Any] = [values for values, _ in parts]
    table = parts[0][1]
    if all(other is table or np.array_equal(other.words, table.words) for _, other in parts):
        if all(isinstance(values, np.ndarray) for values in matrices):
            return np.concatenate(matrices), table
        return csr_array(vstack([as_sparse(values) for values in matrices], "csr")), table
    words = np.concatenate([other.words for _, other in parts])
    if all(isinstance(values, np.ndarray) for values in matrices):
        distinct, columns = distinct_rows(words)
        n_cells = len(distinct) * sum(map(len, matrices))
        if n_cells <= CELLS_PER_MASS * sum(map(np.count_nonzero, matrices)):
            stacked = _stack_dense(matrices, columns, len(distinct))
            return stacked, SubsetTable(distinct, table.n_labels)
    side_by_side = csr_array(block_diag([as_sparse(values) for values in matrices], "csr"))
    return merge_columns(side_by_side, words, table.n_labels)


def _stack_dense(matrices: list[Floats], columns: Ints, n_subsets: int) -> Floats:
    """`columns` says where each column of each matrix goes, one matrix after another."""
    stacked, row, column = np.zeros((sum(map(len, matrices)), n_subsets)), 0, 0
    for values in matrices:
        stacked[row : row + len(values), columns[column : column + values.shape[1]]] = values
        row, column = row + len(values), column + values.shape[1]
    return stacked


def add_column(values: Matrix, column: Floats) -> Matrix:
    if isinstance(values, np.ndarray):
        return np.column_stack([values, column])
    from scipy.sparse import csr_array, hstack

    return csr_array(hstack([values, csr_array(column[:, None])], "csr"))


def scale_rows(values: Matrix, operation: np.ufunc, factors: Floats) -> Matrix:
    """Multiply or divide each row by its own factor, into a new matrix."""
    if isinstance(values, np.ndarray):
        scaled: Floats = operation(values, factors[:, None])
        return scaled
    sparse = values.copy()
    operation(sparse.data, np.repeat(factors, np.diff(sparse.indptr)), out=sparse.data)
    sparse.eliminate_zeros()
    return sparse


def select_rows(values: Matrix, rows: slice | Ints) -> Matrix:
    if isinstance(values, np.ndarray) and not isinstance(rows, slice) and values.flags.c_contiguous:
        return values.take(rows, axis=0)  # Several times faster than indexing, on short rows.
    return values[rows]


def row_entries(values: Matrix, row: int) -> tuple[Ints, Floats]:
    """Return the columns in which a row has mass, and those masses."""
    if isinstance(values, np.ndarray):
        columns = np.flatnonzero(values[row])
        return columns, values[row, columns]
    span = slice(values.indptr[row], values.indptr[row + 1])
    return values.indices[span], values.data[span]
