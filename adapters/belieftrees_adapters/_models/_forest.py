"""scikit-learn's decision trees, random forests and extra trees."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import csr_array, issparse, vstack

from belieftrees._types import Ints
from belieftrees_adapters._ensemble import Counts, MissingCountsError, Rows
from belieftrees_adapters._models._sklearn import SklearnEnsemble
from belieftrees_adapters._reference import Reference, tally

# How far fraction × total may lie from a whole number through rounding alone.
_WHOLE_TOLERANCE = 1e-6

# Before 1.8, trees grown on NaN can store rows in other leaves than `apply` sends them to.
_MISROUTES_NAN = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8)
_MISROUTED_SHARE = 0.2


class Forest(SklearnEnsemble):
    """Classification trees that each saw the training rows, or a bootstrap draw of them."""

    @property
    def is_bagged(self) -> bool:
        return bool(getattr(self._model, "bootstrap", False))

    def draws(self, n_rows: int) -> Iterator[Ints]:
        if not self.is_bagged:
            return super().draws(n_rows)
        return (np.bincount(drawn, minlength=n_rows) for drawn in self._drawn_rows())

    def _drawn_rows(self) -> Iterator[Ints]:
        """Yield `estimators_samples_` tree by tree: all at once, it is trees × rows in size."""
        forest = copy.copy(self._model)
        for member in self._members:
            forest.estimators_ = [member]
            yield forest.estimators_samples_[0]

    def _draws_per_tree(self) -> int | None:
        return len(next(self._drawn_rows())) if self.is_bagged else None

    def stored_counts(self) -> Counts:
        name = type(self._model).__name__
        if any(map(_is_constrained, self._members)):
            raise MissingCountsError(
                f"this {name} has monotonic constraints, which overwrite the counts in its leaves"
            )
        n_draws = self._draws_per_tree()
        per_tree = []
        for member in self._members:
            totals = self._leaf_totals(member)
            if not _are_counts(member.tree_, totals.data, n_draws):
                raise MissingCountsError(
                    f"this {name} was trained with sample or class weights, or warm-started on "
                    "other rows, so its leaves do not hold counts"
                )
            totals.data = np.rint(totals.data)
            per_tree.append(totals)
        return csr_array(vstack(per_tree, "csr"))

    def _leaf_totals(self, member: Any) -> Counts:
        """Return fraction × total weight, shaped (nodes, classes), for the leaves of one tree."""
        tree = member.tree_
        fractions = tree.value[:, 0, :]
        nodes, classes = np.nonzero((fractions > 0) & (tree.children_left < 0)[:, None])
        totals = fractions[nodes, classes] * tree.weighted_n_node_samples[nodes]
        return csr_array((totals, (nodes, classes)), (tree.node_count, len(self.classes)))

    def mismatch(self, rows: Rows, codes: Ints) -> str | None:
        n_rows = len(codes)
        if self.is_bagged and (last := max(map(np.max, self._drawn_rows()))) >= n_rows:
            return f"it was trained on at least {last + 1} rows, not {n_rows}"
        everything = Reference(rows, codes, is_training=True, used=np.ones(n_rows, np.bool_))
        found = tally(self, rows, codes, everything.multiplicities(self) > 0)

        # Rows of weight 0 are not in the stored sizes, so a leaf may find more rows, never fewer.
        sizes = np.concatenate(
            [m.tree_.n_node_samples * (m.tree_.children_left < 0) for m in self._members]
        )
        lost = np.maximum(sizes - found.sum(axis=1), 0).sum()
        if not any(map(_is_constrained, self._members)):
            present = csr_array(vstack([self._leaf_totals(m) for m in self._members], "csr")) > 0
            lost += present.nnz - present.multiply(found > 0).sum()
        forgiven = _MISROUTES_NAN and not issparse(rows) and np.isnan(rows).any()
        if lost > (_MISROUTED_SHARE * sizes.sum() if forgiven else 0):
            return "the rows and labels that its trees drew do not fill the leaves that it stores"
        return None


def _is_constrained(member: Any) -> bool:
    return member.monotonic_cst is not None and bool(np.any(member.monotonic_cst))


def _are_counts(tree: Any, totals: Any, n_draws: int | None) -> bool:
    """Whole totals are not enough, since weights can be whole: they must add up to the rows."""
    weights, sizes = tree.weighted_n_node_samples, tree.n_node_samples
    if np.abs(totals - np.rint(totals)).max() > _WHOLE_TOLERANCE:
        return False
    if n_draws is None:
        return bool(np.abs(weights - sizes).max() <= _WHOLE_TOLERANCE)
    adds_up = abs(weights[0] - n_draws) <= _WHOLE_TOLERANCE
    return bool(adds_up and (weights >= sizes - _WHOLE_TOLERANCE).all())
