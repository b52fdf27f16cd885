"""A trained model together with the evidence that its trees give."""

from dataclasses import dataclass
from typing import Any, Literal

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from belieftrees._types import Floats, Ints
from belieftrees.frame import Frame
from belieftrees_adapters._ensemble import Ensemble, MissingCountsError, Rows, take
from belieftrees_adapters._evidence import Evidence, gather_evidence
from belieftrees_adapters._models import read_model
from belieftrees_adapters._models._labels import in_named_classes
from belieftrees_adapters._reference import Reference, encode_labels

_FINGERPRINT_ROWS = 100


@dataclass(frozen=True)
class Trained:
    """What `fit` and `from_trained` keep. No training row is among it."""

    ensemble: Ensemble
    frame: Frame
    evidence_or_reason: Evidence | str
    fingerprint: str | None

    @property
    def evidence(self) -> Evidence:
        """Only `ndc` does without counts, so their absence is an error on first use."""
        if isinstance(self.evidence_or_reason, str):
            raise MissingCountsError(self.evidence_or_reason)
        return self.evidence_or_reason

    @property
    def cells_per_row(self) -> int:
        return len(self.frame) + self.ensemble.leaves_per_row

    @property
    def input_columns(self) -> tuple[int | None, NDArray[Any] | None]:
        """The number and the names of the user's columns, where they are known."""
        if not self.ensemble.transformers:
            return self.ensemble.n_features, self.ensemble.feature_names
        first = self.ensemble.transformers[0]
        return getattr(first, "n_features_in_", None), getattr(first, "feature_names_in_", None)

    def has_seen(self, rows: Rows, codes: Ints) -> bool:
        """Recognise the training set. A part of it, or a shuffle, can go unnoticed."""
        if self.fingerprint == _fingerprint(self.ensemble, rows, codes):
            return True
        can_tell = self.ensemble.is_bagged and codes.min() >= 0
        return can_tell and self.ensemble.mismatch(rows, codes) is None


def read_trained(
    model: Any,
    X: Any,
    y: Any,
    weights: Floats | None,
    *,
    is_training: Literal["known", "claimed", "maybe"],
    classes: Any,
    reading: str,
) -> tuple[Trained, Reference | None]:
    """Read a model, with labelled rows if there are any."""
    labels = None if y is None else np.unique(column_or_1d(y))
    ensemble, reference, fingerprint = read_model(model, labels, classes=classes), None, None
    if X is not None:
        rows = ensemble.prepare(X)
        y = y if classes is None else in_named_classes(y, ensemble.classes)
        codes = encode_labels(y, ensemble.classes, rows.shape[0])
        mismatch = None if is_training == "known" else ensemble.mismatch(rows, codes)
        if mismatch and is_training == "claimed":
            raise ValueError(
                f"X and y are not the model's training rows in their original order: {mismatch}. "
                "Held-out rows go to calibrate()"
            )
        used = np.ones(len(codes), np.bool_) if weights is None else weights > 0
        reference = Reference(rows, codes, not mismatch, used)
        fingerprint = None if is_training == "maybe" else _fingerprint(ensemble, rows, codes)
    evidence: Evidence | str
    try:
        evidence = gather_evidence(ensemble, reference, reading)
    except MissingCountsError as error:
        evidence = str(error)
    return Trained(ensemble, Frame(ensemble.classes), evidence, fingerprint), reference


def _fingerprint(ensemble: Ensemble, rows: Rows, codes: Ints) -> str:
    """Leaves stand in for the rows, so that the container and the dtype make no difference."""
    leaves = ensemble.trace(take(rows, slice(_FINGERPRINT_ROWS)))
    return str(joblib.hash([codes, np.ascontiguousarray(leaves)]))
