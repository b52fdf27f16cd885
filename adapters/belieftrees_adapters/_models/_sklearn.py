"""What all models built from scikit-learn's trees share: their nodes, input and routing."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from belieftrees._types import Floats, Ints
from belieftrees_adapters._ensemble import Ensemble, Rows, Tree
from belieftrees_adapters._walker import Walker

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class SklearnEnsemble(Ensemble):
    """A model whose members are scikit-learn's `DecisionTreeClassifier` or `...Regressor`."""

    def __init__(self, model: Any) -> None:
        check_is_fitted(model)
        if getattr(model, "n_outputs_", 1) > 1:
            raise ValueError(
                f"this {type(model).__name__} is multi-output ({model.n_outputs_} targets); "
                "train one model per target"
            )
        # A later `fit` of the user's model rebinds its attributes, and must not reach us.
        self._model = copy.copy(model)
        if hasattr(model, "estimators_"):
            self._model.estimators_ = copy.copy(model.estimators_)
        self._allows_nan = get_tags(model).input_tags.allow_nan
        self.classes = np.array(model.classes_)
        self.n_features = model.n_features_in_
        self.feature_names = getattr(model, "feature_names_in_", None)

    @property
    def _members(self) -> Sequence[Any]:
        members: Sequence[Any] = getattr(self._model, "estimators_", [self._model])
        return members

    @cached_property
    def trees(self) -> Sequence[Tree]:  # type: ignore[override]
        return [read_tree(member.tree_) for member in self._members]

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.trees, self.n_features)

    def validate(self, X: Any) -> Rows:
        if (clean := self._as_clean_array(X)) is not None:
            return clean
        rows = validate_data(
            self._model,
            X,
            reset=False,
            dtype=np.float32,
            accept_sparse="csr",
            ensure_all_finite="allow-nan" if self._allows_nan and not issparse(X) else True,
        )
        if hasattr(rows, "indices") and rows.indices.dtype != np.int32:
            raise ValueError("scikit-learn's trees take sparse input with 32-bit indices only")
        return rows

    def _as_clean_array(self, X: Any) -> Rows | None:
        """Accept plainly valid input at once: full validation costs more than routing one row."""
        if self.feature_names is not None and hasattr(X, "iloc") and X.ndim == 2:
            if X.columns.tolist() != self.feature_names.tolist():
                return None
            X = X.to_numpy()
        elif self.feature_names is not None or type(X) is not np.ndarray:
            return None
        if X.shape[1:] != (self.n_features,) or not X.size or X.dtype.kind not in "biuf":
            return None
        return X if float(X.min()) >= -_FLOAT32_MAX and float(X.max()) <= _FLOAT32_MAX else None

    def leaves(self, rows: Rows) -> Ints:
        if not issparse(rows):
            return self._walker.leaves(rows)
        nodes = [
            member.apply(self._seen_by(place, rows), check_input=False)
            for place, member in enumerate(self._members)
        ]
        leaves: Ints = (np.stack(nodes) + self.offsets[:-1, None]).T
        return leaves

    def _seen_by(self, member: int, rows: Rows) -> Rows:
        return rows

    def probabilities(self, rows: Rows) -> Floats:
        probabilities: Floats = self._unnamed_model.predict_proba(rows)
        return probabilities

    @cached_property
    def _unnamed_model(self) -> Any:
        """The model for rows whose names are checked and gone, on the calling thread alone."""
        model = copy.copy(self._model)
        vars(model).pop("feature_names_in_", None)
        quiet = {"n_jobs": 1, "verbose": 0}
        return model.set_params(**{name: quiet[name] for name in quiet if hasattr(model, name)})

    def __getstate__(self) -> dict[str, Any]:
        derived = {"trees", "_walker", "_unnamed_model"}
        return {name: value for name, value in vars(self).items() if name not in derived}


def check_members_are_trees(model: Any) -> None:
    if not isinstance(member := model.estimators_[0], DecisionTreeClassifier):
        name = type(model).__name__
        raise TypeError(
            f"this {name} is made of {type(member).__name__} models, not of decision trees; "
            f"any transformers belong in a Pipeline before the {name}"
        )


def read_tree(tree: Any) -> Tree:
    """Read a `tree_` attribute."""
    left, right = tree.children_left, tree.children_right
    impurity = tree.weighted_n_node_samples * tree.impurity
    return Tree(
        left=left,
        right=right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(np.bool_),
        gain=np.where(left < 0, 0, impurity - impurity[left] - impurity[right]),
        categorical=np.zeros(len(left), np.bool_),
    )
