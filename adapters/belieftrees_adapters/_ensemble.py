"""The neutral ensemble: all that the rest of the package knows of a trained model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from belieftrees._types import Bools, Floats, Ints
from belieftrees._wrappers import transform

# Input as `Ensemble.prepare` leaves it: an array, a CSR matrix or a DataFrame.
Rows: TypeAlias = Any

# Shaped (nodes of all trees, classes). Only leaves have entries, and only where not zero.
Counts: TypeAlias = "csr_array[np.float64]"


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
        threshold: Smaller values go left; `Ensemble.strict` places equal ones. May be infinite.
        missing_left: Whether a missing value goes left.
        gain: N × information gain, or the library's nearest measure. It is 0 at a leaf.
        categorical: Whether the node tests a set of categories, and has no real threshold.
    """

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    gain: Floats
    categorical: Bools

    @property
    def is_leaf(self) -> Bools:
        return self.left < 0

    def __len__(self) -> int:
        return len(self.left)


class Ensemble(ABC):
    """A trained classifier made of trees. Each library has a subclass in `_models`.

    Nodes are numbered through the whole ensemble: node i of tree t is `offsets[t] + i`.

    Attributes:
        classes: The labels, in the order of the model's probabilities.
        n_features: The width of the rows that the trees see.
        feature_names: Their names, if the model was trained with any.
        trees: The trees that the model predicts with.
        transformers: The fitted steps of a Pipeline that come before the trees.
        strict: Whether a value equal to the threshold goes right (`<`) or left (`<=`).
        dtype: What values are cast to before they are compared.
        knows_labels: False if the library only ever saw the codes 0, 1, 2, ...
        labels_are_guessed: Whether `classes` names codes, in an order that may be wrong.
    """

    classes: NDArray[Any]
    n_features: int
    feature_names: NDArray[Any] | None
    trees: Sequence[Tree]
    transformers: Sequence[Any] = ()
    strict: bool = False
    dtype: type[np.floating[Any]] = np.float32
    knows_labels: bool = True
    labels_are_guessed: bool = False

    @cached_property
    def offsets(self) -> Ints:
        """The number of each tree's root, and last the number of nodes."""
        offsets: Ints = np.cumsum([0, *map(len, self.trees)])
        return offsets

    def prepare(self, X: Any) -> Rows:
        """Transform and validate the user's input. Slice the result with `take`."""
        return self.validate(transform(self.transformers, X))

    @abstractmethod
    def validate(self, X: Any) -> Rows:
        """Refuse what the model's own `predict` would, and anything that it would misread."""

    @abstractmethod
    def leaves(self, rows: Rows) -> Ints:
        """Return the leaf that each row reaches in each tree, shaped (rows, trees)."""

    @abstractmethod
    def probabilities(self, rows: Rows) -> Floats:
        """Return the model's own class probabilities, shaped (rows, classes)."""

    def trace(self, rows: Rows) -> NDArray[Any]:
        """Return numbers that are equal for rows which the trees cannot tell apart."""
        return self.leaves(rows)

    @property
    def leaves_per_row(self) -> int:
        """The work that a row costs, by which batches are cut up and shared among threads."""
        return len(self.trees)

    def stored_counts(self) -> Counts:
        """Return the training rows of each class in each leaf, or raise `MissingCountsError`."""
        raise MissingCountsError("this kind of model stores no class counts")

    @property
    def is_bagged(self) -> bool:
        """Whether each tree was grown on its own known draw of the training rows."""
        return False

    def draws(self, n_rows: int) -> Iterator[Ints]:
        """Yield for each tree how many times it drew each of the `n_rows` training rows."""
        return (np.ones(n_rows, np.intp) for _ in self.trees)

    def mismatch(self, rows: Rows, codes: Ints) -> str | None:
        """Say why these cannot be the training rows in order, if the model shows that."""
        return None


def take(rows: Rows, selection: slice | Ints) -> Rows:
    return rows.iloc[selection] if hasattr(rows, "iloc") else rows[selection]
