"""The rows of both tables, dealt out again at random, and counted by cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from belieftrees._utils import Floats, Ints
from belieftrees._utils.jit import kernel
from belieftrees.geometry._drift.cells import Cells

# With the deal that really happened, these make the least p-value 1 / 2,000.
N_SHUFFLES = 1999

# Past this many rows in the smaller table, rows move in random blocks, of which it has this many.
_MOST_SINGLE_ROWS = 1000
_BLOCKS = 250


class Counts(NamedTuple):
    """The rows in each cell that has any.

    Attributes:
        cells: Which cells those are, in order.
        pooled: The rows of both tables, shape (cells,).
        dealt: The rows of the smaller table, shape (1 + shuffles, cells). The real deal is first.
    """

    cells: Ints
    pooled: Floats
    dealt: Floats

    @property
    def share(self) -> float:
        """The smaller table's share of the rows."""
        return float(self.dealt[0].sum() / self.pooled.sum())


class Shuffles:
    """Random deals of rows that lie one table after the other.

    If the tables are alike, so are equal blocks of their rows. Dealing blocks therefore keeps the
    test exact and uses every row, at a cost for each deal that does not grow with the tables. With
    a `stretch` above 1, a block is at least that many consecutive rows, or the whole smaller table.
    """

    def __init__(
        self, n_first: int, n_second: int, stretch: int, random: np.random.Generator
    ) -> None:
        order = random.permutation if stretch == 1 else np.arange
        smaller, larger = sorted([order(n_first), n_first + order(n_second)], key=len)
        size = 1 if len(smaller) <= _MOST_SINGLE_ROWS else len(smaller) // _BLOCKS
        if stretch > size:  # A little longer, so that few rows fill no block.
            size = len(smaller) // max(1, len(smaller) // stretch)
        # Rows that fill no block stay in their own table.
        self._staying = smaller[: len(smaller) % size]
        moving = smaller[len(self._staying) :], larger[len(larger) % size :]
        self._blocks = np.concatenate(moving).reshape(-1, size)
        n_dealt = len(smaller) // size
        deals = [
            random.choice(len(self._blocks), n_dealt, replace=False, shuffle=False)
            for _ in range(N_SHUFFLES)
        ]
        self._deals = np.array([np.arange(n_dealt), *deals], np.uint32)

    def count(self, cells: Cells) -> Counts:
        pooled = np.bincount(cells)
        places = (np.cumsum(pooled > 0) - 1).astype(np.uint8)
        filled = np.flatnonzero(pooled)
        dealt = _tally(places[cells[self._blocks]], self._deals, len(filled))
        staying = np.bincount(cells[self._staying], minlength=len(pooled))[filled]
        return Counts(
            filled, pooled[filled].astype(np.float64), np.add(dealt, staying, dtype=float)
        )


@kernel
def _tally(blocks: Cells, deals: NDArray[np.uint32], n_cells: int) -> NDArray[np.int32]:
    counts = np.zeros((len(deals), n_cells), np.int32)
    if blocks.shape[1] == 1:
        for deal in range(len(deals)):
            for k in range(deals.shape[1]):
                counts[deal, blocks[deals[deal, k], 0]] += 1
        return counts
    by_block = np.zeros((len(blocks), n_cells), np.int32)
    for block in range(len(blocks)):
        for k in range(blocks.shape[1]):
            by_block[block, blocks[block, k]] += 1
    for deal in range(len(deals)):
        for k in range(deals.shape[1]):
            drawn = deals[deal, k]
            for cell in range(n_cells):
                counts[deal, cell] += by_block[drawn, cell]
    return counts
