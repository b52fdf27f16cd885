"""Labelled rows that the trees were not grown on: out of bag, or held out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from belieftrees._types import Bools, Floats, Ints
from belieftrees.array import MassArray
from belieftrees_adapters._batches import map_chunks
from belieftrees_adapters._ensemble import Rows, take
from belieftrees_adapters._reference import Reference, checked_labels, encode_labels
from belieftrees_adapters._trained import Trained

Source: TypeAlias = Literal["out-of-bag", "held-out"]

_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class UnseenRows:
    """Rows to calibrate on.

    Attributes:
        trained: The model that they are new to.
        rows: Prepared rows.
        codes: The class of each, or -1 for one that the model does not know.
        heard: Out of bag, the trees that did not draw each row, shaped (trees, rows).
    """

    trained: Trained
    rows: Rows
    codes: Ints
    heard: Bools | None = None

    @classmethod
    def out_of_bag(cls, trained: Trained, reference: Reference | None) -> "UnseenRows | None":
        if reference is None or not (reference.is_training and trained.ensemble.is_bagged):
            return None
        heard = reference.multiplicities(trained.ensemble) == 0
        everything = cls(trained, reference.rows, reference.codes, heard)
        return everything.select(np.flatnonzero(heard.any(axis=0) & reference.used))

    @classmethod
    def held_out(cls, trained: Trained, X: Any, y: Any) -> "UnseenRows":
        rows = trained.ensemble.prepare(X)
        y = checked_labels(X, y)
        codes = encode_labels(y, trained.ensemble.classes, rows.shape[0], unseen=True)
        return cls(trained, rows, codes)

    @property
    def source(self) -> Source:
        return "held-out" if self.heard is None else "out-of-bag"

    def select(self, chosen: slice | Ints) -> "UnseenRows":
        heard = None if self.heard is None else self.heard[:, chosen]
        return UnseenRows(self.trained, take(self.rows, chosen), self.codes[chosen], heard)

    def averaged(self, *strengths: float) -> list[MassArray]:
        return self.trained.evidence.averaged(self.rows, strengths, self.heard)

    def by_chunk(self, work: Callable[["UnseenRows"], NDArray[Any]]) -> NDArray[Any]:
        n_rows, cells = len(self.codes), self.trained.cells_per_row
        return np.concatenate(map_chunks(lambda part: work(self.select(part)), n_rows, cells, None))


def split_off(y: NDArray[Any], weights: Floats | None, random_state: Any) -> tuple[Ints, Ints]:
    """Return rows to train on and a random fifth to hold out. Every class keeps a training row."""
    order = check_random_state(random_state).permutation(len(y))
    if weights is not None:
        order = order[weights[order] > 0]
    spare = np.delete(order, np.unique(y[order], return_index=True)[1])
    held = np.sort(spare[::-1][: int(np.ceil(_HELD_OUT_SHARE * len(order)))])
    if not len(held):
        raise ValueError(
            f"{len(order)} sample(s) leave no row to calibrate on; use a rule such as 'cdm_ave'"
        )
    return np.setdiff1d(np.arange(len(y)), held), held
