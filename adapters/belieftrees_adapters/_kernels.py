"""The hot loops from rows to leaves to masses. `leaves` is always shaped (trees, rows).

Indices are unsigned where it matters: numba then omits its test for negative ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from belieftrees._jit import kernel
from belieftrees._types import Floats, Ints

# Rows that go down one tree together: enough to reuse its nodes, few enough to stay in cache.
_BLOCK = 512


@kernel
def walk(
    values: NDArray[np.float32],
    width: int,
    nodes: NDArray[Any],
    roots: NDArray[np.uint32],
    node_numbers: Ints,
    leaves: Ints,
) -> None:
    """Fill `leaves`. Each pass moves every unfinished row a few steps, without a branch.

    The rows do not depend on each other, so the processor overlaps their waits for memory.
    """
    n_trees, n_rows = leaves.shape
    places = np.empty(_BLOCK, np.uint32)
    unfinished = np.empty(_BLOCK, np.uint32)
    for first in range(0, n_rows, _BLOCK):
        size = min(_BLOCK, n_rows - first)
        block = values[first * width : (first + size) * width]
        for tree in range(n_trees):
            for row in range(size):
                places[row], unfinished[row] = roots[tree], row
            count = np.uint64(size)
            while count:
                kept = np.uint64(0)
                for at in range(count):
                    row = unfinished[at]
                    start, place = np.uint64(row) * np.uint64(width), np.uint64(places[row])
                    for _ in range(3):
                        node = nodes[place]
                        goes_right = block[start + node["feature"]] > node["threshold"]
                        place = np.uint64(node["left"]) + np.uint64(goes_right)
                    places[row], unfinished[kept] = place, row
                    kept += np.uint64(nodes[place]["left"] != place)
                count = kept
            reached = leaves[tree, first : first + size]
            for row in range(size):
                reached[row] = node_numbers[places[row]]


@kernel
def add_leaf_masses(
    leaves: Ints,
    starts: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    masses: Floats,
    ignorance: Floats,
    totals: Floats,
) -> None:
    """Add each leaf's sparse masses to its row of `totals`. A negative leaf is left out."""
    n_trees, n_rows = leaves.shape
    last = np.uint64(totals.shape[1] - 1)
    for tree in range(n_trees):
        for row in range(n_rows):
            if leaves[tree, row] >= 0:
                leaf = np.uint64(leaves[tree, row])
                totals[row, last] += ignorance[leaf]
                entry, stop = np.uint64(starts[leaf]), starts[leaf + np.uint64(1)]
                while entry < stop:
                    totals[row, columns[entry]] += masses[entry]
                    entry += np.uint64(1)


@kernel
def tally_votes(
    votes: NDArray[np.uint32], tally: Ints, starts: Ints, subsets: Ints, shares: Floats
) -> None:
    """Turn `votes`, shaped (members, rows), into the rows of a sparse matrix of vote shares.

    `tally` is zeroed scratch space, one cell per subset. `subsets` needs one spare cell.
    """
    n_members, n_rows = votes.shape
    filled = np.uint64(0)
    for row in range(n_rows):
        first = filled
        for member in range(n_members):
            vote = votes[member, row]
            subsets[filled] = vote
            filled += np.uint64(tally[vote] == 0)
            tally[vote] += 1
        for entry in range(first, filled):
            shares[entry] = tally[subsets[entry]] / n_members
            tally[subsets[entry]] = 0
        starts[row + 1] = filled
