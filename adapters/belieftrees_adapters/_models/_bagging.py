"""scikit-learn's `BaggingClassifier` of decision trees."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from belieftrees._types import Ints
from belieftrees_adapters._ensemble import Rows, Tree
from belieftrees_adapters._models._forest import Forest
from belieftrees_adapters._models._sklearn import check_members_are_trees, read_tree


class Bagging(Forest):
    """A forest whose trees may each see their own selection of the columns."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        check_members_are_trees(model)
        self._model.estimators_features_ = list(model.estimators_features_)
        # After a warm start, scikit-learn lists the draws of the last batch of trees only.
        drawn = model.estimators_samples_
        self._n_draws = len(drawn[0])
        leaves_rows_out = model.bootstrap or any(rows.max() >= len(rows) for rows in drawn)
        self._is_bagged = len(drawn) == len(self._members) and leaves_rows_out

    @property
    def is_bagged(self) -> bool:
        return bool(self._is_bagged)

    def _drawn_rows(self) -> Iterator[Ints]:
        yield from self._model.estimators_samples_

    def _draws_per_tree(self) -> int | None:
        return self._n_draws

    @cached_property
    def trees(self) -> Sequence[Tree]:  # type: ignore[override]
        trees = (read_tree(member.tree_) for member in self._members)
        return [
            dataclasses.replace(tree, feature=columns[np.where(tree.is_leaf, 0, tree.feature)])
            for tree, columns in zip(trees, self._model.estimators_features_, strict=True)
        ]

    def _seen_by(self, member: int, rows: Rows) -> Rows:
        return rows[:, self._model.estimators_features_[member]]
