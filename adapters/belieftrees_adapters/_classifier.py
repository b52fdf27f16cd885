"""The scikit-learn classifier that ties model, evidence and decision together."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from belieftrees._checks import as_count, as_floats, as_number, as_proportion, check_choice
from belieftrees._types import Floats
from belieftrees._wrappers import unwrap
from belieftrees.array import MassArray
from belieftrees.decision import best_sets, interval_dominance
from belieftrees.frame import Frame
from belieftrees.sets import SetArray
from belieftrees.utility import UtilityLike, as_utility
from belieftrees_adapters._batches import map_chunks
from belieftrees_adapters._ensemble import MissingCountsError, Rows, take
from belieftrees_adapters._evidence import READINGS, Evidence, gather_evidence
from belieftrees_adapters._models import read_model
from belieftrees_adapters._reference import Reference, encode_labels
from belieftrees_adapters._rules import RULES, VOTING_RULES, bayesian_masses, least_opposed
from belieftrees_adapters._training import fresh_estimator, train

_Result = TypeVar("_Result")


class CautiousForestClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A tree ensemble that answers with a set of classes where one class would be a guess.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> clf = CautiousForestClassifier(random_state=0).fit(X, y)
        >>> clf.predict_set([[5.0, 3.5, 1.4, 0.2], [6.0, 2.6, 4.9, 1.65]])
        SetArray([{0}, {1, 2}])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        s: float = 0.5,
        rule: str = "cdm_ave",
        utility: UtilityLike = "u65",
        pessimism: float = 1.0,
        max_size: int | None = None,
        coverage: float = 0.9,
        reading: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.s = s
        self.rule = rule
        self.utility = utility
        self.pessimism = pessimism
        self.max_size = max_size
        self.coverage = coverage
        self.reading = reading
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def from_trained(
        cls, model: Any, X: Any = None, y: Any = None, *, classes: Any = None, **params: Any
    ) -> Self:
        """Wrap a trained model, without refitting or changing it."""
        if (X is None) != (y is None):
            raise ValueError("give both X and y, or neither")
        frozen = model if isinstance(model, FrozenEstimator) else FrozenEstimator(model)
        clf = cls(frozen, **params)
        clf._check_params()
        clf._adopt(frozen, X, y, labels=classes, must_be_training=True)
        return clf

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a clone of the estimator and read its trees."""
        self._check_params()
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        weights = None if sample_weight is None else as_floats(sample_weight, "sample_weight")
        if isinstance(self.estimator, FrozenEstimator):
            self._adopt(self.estimator, X, y, weights=weights)
            return self
        model = fresh_estimator(self.estimator, self.random_state, self.n_jobs)
        train(model, X, y, weights)
        self._adopt(model, X, y, weights=weights, is_training=True)
        return self

    def _adopt(
        self,
        model: Any,
        X: Any,
        y: Any,
        *,
        labels: Any = None,
        weights: Floats | None = None,
        is_training: bool = False,
        must_be_training: bool = False,
    ) -> None:
        seen = None if y is None else np.unique(column_or_1d(y))
        ensemble, reference = read_model(model, seen, classes=labels), None
        if X is not None:
            rows = ensemble.prepare(X)
            codes = encode_labels(y, ensemble.classes, rows.shape[0])
            mismatch = None if is_training else ensemble.mismatch(rows, codes)
            if mismatch and must_be_training:
                raise ValueError(
                    f"X and y are not the model's training rows in their original order: "
                    f"{mismatch}. Held-out rows go to calibrate()"
                )
            used = np.ones(len(codes), np.bool_) if weights is None else weights > 0
            reference = Reference(rows, codes, not mismatch, used)
        evidence: Evidence | str
        try:
            evidence = gather_evidence(ensemble, reference, self.reading)
        except MissingCountsError as error:
            if self.rule != "ndc":
                raise
            evidence = str(error)
        self._ensemble, self._evidence_or_reason = ensemble, evidence
        self._frame = Frame(ensemble.classes)
        self.estimator_, self.classes_ = model, ensemble.classes
        self.__dict__.pop("feature_names_in_", None)
        source = model if ensemble.transformers else None
        self.n_features_in_ = getattr(source, "n_features_in_", ensemble.n_features)
        names = getattr(source, "feature_names_in_", None) if source else ensemble.feature_names
        if names is not None:
            self.feature_names_in_ = names

    def _check_params(self) -> None:
        check_choice(self.rule, RULES, "rule")
        check_choice(self.reading, READINGS, "reading")
        if as_number(self.s, "s") < 0:
            raise ValueError(f"s, a number of virtual rows, must not be negative, not {self.s}")
        as_utility(self.utility)
        as_proportion(self.pessimism, "pessimism")
        if self.max_size is not None:
            as_count(self.max_size, "max_size")

    @property
    def _evidence(self) -> Evidence:
        if isinstance(self._evidence_or_reason, str):
            raise MissingCountsError(self._evidence_or_reason)
        return self._evidence_or_reason

    def _masses(self, rows: Rows) -> MassArray:
        if self.rule == "ndc":
            return bayesian_masses(self._ensemble.probabilities(rows), self._frame)
        if self.rule in VOTING_RULES:
            return self._evidence.voted(rows, float(self.s))
        return self._evidence.averaged(rows, float(self.s))

    def _decide(self, masses: MassArray) -> SetArray:
        if self.rule == "ave":
            return interval_dominance(masses)
        if self.rule == "mva":
            return least_opposed(masses)
        return best_sets(masses, self.utility, pessimism=self.pessimism, max_size=self.max_size)

    def _prepare(self, X: Any) -> Rows:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        self._check_params()
        return self._ensemble.prepare(X)

    def _over_chunks(self, X: Any, use: Callable[[MassArray], _Result]) -> list[_Result]:
        rows = self._prepare(X)
        evidence = self._evidence_or_reason
        cells = len(self._frame) + (0 if isinstance(evidence, str) else evidence.n_members)
        return map_chunks(
            lambda chunk: use(self._masses(take(rows, chunk))), rows.shape[0], cells, self.n_jobs
        )

    def predict_set(self, X: Any) -> SetArray:
        """Return a set of classes for each row."""
        parts = self._over_chunks(X, self._decide)
        return parts[0] if len(parts) == 1 else SetArray.concatenate(parts)

    def predict_mass(self, X: Any) -> MassArray:
        """Return the mass function that the rule decides on, for each row."""
        parts = self._over_chunks(X, lambda masses: masses)
        return parts[0] if len(parts) == 1 else MassArray.concatenate(parts)

    def predict_proba(self, X: Any) -> Floats:
        """Return the pignistic probabilities of `predict_mass`, shaped (rows, classes)."""
        return np.concatenate(self._over_chunks(X, MassArray.pignistic))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        winners = self._over_chunks(X, lambda masses: masses.pignistic().argmax(axis=1))
        labels: NDArray[Any] = self.classes_[np.concatenate(winners)]
        return labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        transformers, inner = unwrap(
            RandomForestClassifier() if self.estimator is None else self.estimator
        )
        if isinstance(inner, BaseEstimator) and not transformers:
            accepted = get_tags(inner).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = accepted.allow_nan, accepted.sparse
        return tags
