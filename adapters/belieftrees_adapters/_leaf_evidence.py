"""The paper's reading of an ensemble: each tree's evidence is the class counts of its leaf."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from belieftrees._types import Bools, Floats, Ints
from belieftrees.array import MassArray
from belieftrees.frame import Frame
from belieftrees_adapters._ensemble import Counts, Ensemble, Rows
from belieftrees_adapters._kernels import add_leaf_masses
from belieftrees_adapters._votes import undominated_sets, vote_shares

_Table = TypeVar("_Table")

_TABLES_KEPT = 5


class LeafEvidence:
    """Imprecise-Dirichlet masses per leaf: n_c / (N + s) for class c, s / (N + s) for the frame."""

    def __init__(self, ensemble: Ensemble, counts: Counts) -> None:
        self.frame = Frame(ensemble.classes)
        self.n_members = len(ensemble.trees)
        self._ensemble = ensemble
        self._counts = counts
        self._tables: dict[object, Any] = {}

    def averaged(self, rows: Rows, s: float, heard: Bools | None = None) -> MassArray:
        leaves = self._leaves(rows)
        totals = np.zeros((leaves.shape[1], len(self.frame) + 1))
        if heard is not None:
            leaves = np.ascontiguousarray(np.where(heard, leaves, np.int32(-1)))
        add_leaf_masses(leaves, *self._table(_dirichlet_masses, s), totals)
        totals /= self.n_members if heard is None else heard.sum(axis=0)[:, None]
        return MassArray._from_singletons(totals, self.frame)

    def voted(self, rows: Rows, s: float) -> MassArray:
        votes, subsets = self._table(undominated_sets, s)
        return vote_shares(votes.take(self._leaves(rows)), subsets, self.frame)

    def member_counts(self, row: Rows) -> Floats:
        return self._counts[self._leaves(row)[:, 0]].toarray()

    def _leaves(self, rows: Rows) -> Ints:
        return np.ascontiguousarray(self._ensemble.leaves(rows).T, np.int32)

    def _table(self, build: Callable[[Counts, float], _Table], s: float) -> _Table:
        """Keep the latest few per-leaf tables. Racing threads at worst build one twice."""
        tables = self._tables
        if (build, s) not in tables:
            latest = dict(list(tables.items())[1 - _TABLES_KEPT :])
            tables = self._tables = latest | {(build, s): build(self._counts, s)}
        table: _Table = tables[build, s]
        return table

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tables": {}}


def _dirichlet_masses(
    counts: Counts, s: float
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats, Floats]:
    weights = counts.sum(axis=1) + s
    masses = counts.data / np.repeat(weights, np.diff(counts.indptr))
    ignorance = np.divide(s, weights, out=np.ones(len(weights)), where=weights > 0)
    return counts.indptr.astype(np.uint32), counts.indices.astype(np.uint32), masses, ignorance
