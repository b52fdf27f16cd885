"""Models whose trees we can see, and forests whose leaves hold counts."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from belieftrees._utils import Bools, Floats, Ints, chunks, take
from belieftrees_adapters._models.base import Model, Rows

# Shaped (nodes of all trees, classes). Only leaves have entries, and only where not zero.
Counts: TypeAlias = "csr_array[np.float64]"

_NODES_SAMPLED = 20_000

# Rows × trees that are routed and counted at a time.
_CELLS_PER_CHUNK = 1 << 22


class MissingCountsError(ValueError):
    """The model does not hold true class counts. The message says why."""


@dataclass(frozen=True)
class Tree:
    """One tree, as arrays indexed by node. Node 0 is the root, and every node is reachable.

    The arrays may be views of the user's model: never write to them.

    Attributes:
        left: The left child, or -1 at a leaf.
        right: The right child, or -1 at a leaf.
        feature: The column of the prepared rows that the node tests. Meaningless at a leaf.
        threshold: Smaller values go left; `TreeModel.strict` places equal ones. May be infinite.
        missing_left: Whether a missing value goes left.
        gain: N × information gain, or the library's nearest measure. It is 0 at a leaf.
        categorical: Whether the node tests a set of categories, and has no real threshold.
        categories: The codes that each such node lists, if the library shows them.
    """

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    gain: Floats
    categorical: Bools
    categories: Mapping[int, Sequence[int]] = field(default_factory=dict)

    @property
    def is_leaf(self) -> Bools:
        return self.left < 0

    def __len__(self) -> int:
        return len(self.left)


class TreeModel(Model):
    """A model made of trees. Node i of tree t has the number `offsets[t] + i`.

    Attributes:
        trees: The trees that the model predicts with.
        strict: Whether a value equal to the threshold goes right (`<`) or left (`<=`).
        listed_go_left: Whether the categories that a node lists go left, and all others right.
        truncates_codes: Whether a value between -1 and 0 is the category 0.
        is_routed_by_library: Whether `leaves` asks the library, and not our faster routes.
        leaves_fix_prediction: Whether rows that share all their leaves get the same prediction.
    """

    trees: Sequence[Tree]
    strict: bool = False
    listed_go_left: bool = False
    truncates_codes: bool = False
    is_routed_by_library: bool = False
    leaves_fix_prediction: bool = True

    @cached_property
    def offsets(self) -> Ints:
        """The number of each tree's root, and last the number of nodes."""
        offsets: Ints = np.cumsum([0, *map(len, self.trees)])
        return offsets

    @abstractmethod
    def leaves(self, rows: Rows) -> Ints:
        """Return the leaf that each row reaches in each tree, shaped (rows, trees)."""

    @abstractmethod
    def routes_like_library(self, inputs: Any) -> bool:
        """Say whether our own routes reach the library's leaves."""

    def effective_thresholds(self, thresholds: Floats) -> Floats:
        """Move thresholds to where they act, if the library alters values before it compares."""
        return thresholds

    def trace(self, rows: Rows) -> NDArray[Any]:
        return self.leaves(rows)

    @property
    def work_per_row(self) -> int:
        return len(self.trees)

    def splits(self) -> tuple[Ints, Floats]:
        """Return the feature and the threshold of nodes that compare a number, in many trees."""
        trees = self.trees[:: 1 + self.offsets[-1] // _NODES_SAMPLED]
        kept = [~tree.is_leaf & ~tree.categorical for tree in trees]
        pairs = [(t.feature[at], t.threshold[at]) for t, at in zip(trees, kept, strict=True)]
        features, thresholds = map(np.concatenate, zip(*pairs, strict=True))
        return features, thresholds

    def leaves_by_chunk(self, rows: Rows) -> Iterator[tuple[slice, Ints]]:
        for chunk in chunks(rows.shape[0], _CELLS_PER_CHUNK // len(self.trees)):
            yield chunk, self.leaves(take(rows, chunk))

    def tally(self, rows: Rows, codes: Ints, times: NDArray[Any]) -> Counts:
        """Count the classes in each leaf. `times` is shaped (trees, rows), or (rows,) for all."""
        shape = int(self.offsets[-1]), len(self.classes)
        times = np.broadcast_to(times, (len(self.trees), len(codes)))
        counts: Counts = csr_array(shape, dtype=np.float64)
        for chunk, leaves in self.leaves_by_chunk(rows):
            trees, counted = np.nonzero(times[:, chunk])
            cells = leaves[counted, trees], codes[chunk][counted]
            weights = times[:, chunk][trees, counted].astype(np.float64)
            counts = counts + coo_array((weights, cells), shape).tocsr()
        return counts


class CountingForest(TreeModel):
    """Trees that were each grown on the training rows, or a draw of them, and kept their counts.

    Attributes:
        is_bagged: Whether each tree was grown on its own known draw.
        rows_per_draw: What a draw counts for: below 1 if large weights drew each row many times.
    """

    is_bagged: bool
    rows_per_draw: float

    @abstractmethod
    def stored_counts(self) -> Counts:
        """Return the training rows of each class in each leaf, or raise `MissingCountsError`."""

    @abstractmethod
    def present_classes(self) -> "csr_array[np.bool_]":
        """Mark the classes that have a training row in each leaf, shaped as `Counts`."""

    @abstractmethod
    def leaf_sizes(self) -> Ints:
        """Return the fewest distinct training rows that each node holds as a leaf."""

    @property
    @abstractmethod
    def n_training_rows(self) -> int | None:
        """The rows that the trees drew from, or None if their draws or their classes are hidden."""

    @abstractmethod
    def draws(self, n_rows: int) -> NDArray[Any]:
        """Return how many times each tree drew each training row, shaped (trees, rows)."""

    @abstractmethod
    def mismatch(self, rows: Rows, codes: Ints) -> str | None:
        """Say why these cannot be the training rows in order, if the leaves show that."""
