"""The hot loops of the boosted reading. Rows are always the last axis."""

import numpy as np

from belieftrees._jit import kernel
from belieftrees._types import Floats, Ints, Words

# The multiplier of Fibonacci hashing: 2**64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def follow_path(
    leaves: Ints,
    values: Floats,
    columns: Ints,
    bounds: Ints,
    first_row: int,
    sums: Floats,
    cells: Words,
) -> None:
    """Add up the leaves' terms, and note the sums and the cell at each stop.

    The round before stop i has the trees from `bounds[0, i]` up to `bounds[1, i]`. A cell is a
    64-bit hash of the leaves in those trees.
    """
    n_rows, n_classes, width = leaves.shape[1], sums.shape[1], values.shape[1]
    running, terms = np.zeros((n_classes, n_rows)), values.ravel()
    done = 0
    for stop in range(bounds.shape[1]):
        for tree in range(done, bounds[1, stop]):
            for row in range(n_rows):
                leaf = np.uint32(leaves[tree, row])
                if width == 1:
                    running[np.uint32(columns[leaf]), row] += terms[leaf]
                else:
                    for column in range(width):
                        running[column, row] += values[leaf, column]
        done = bounds[1, stop]
        for column in range(n_classes):
            noted = sums[stop, column, first_row : first_row + n_rows]
            for row in range(n_rows):
                noted[row] = running[column, row]
        hashes = cells[stop, first_row : first_row + n_rows]
        hashes[:] = 0
        for tree in range(bounds[0, stop], done):
            for row in range(n_rows):
                mixed = (hashes[row] + np.uint64(leaves[tree, row] + 1)) * _MIXER
                hashes[row] = mixed ^ (mixed >> np.uint64(32))
