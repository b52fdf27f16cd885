"""The user's names for the classes of a model that was trained on 0, 1, 2, ..."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from belieftrees.frame import Frame, list_labels
from belieftrees_adapters._ensemble import Ensemble


def name_classes(ensemble: Ensemble, names: Any) -> None:
    """Apply `classes=`, where `names[i]` is the label of the model's class i."""
    if np.ndim(names) != 1:
        raise TypeError(f"classes must be a list of labels in the model's order, not {names!r}")
    labels, own = list(Frame(names)), ensemble.classes.tolist()
    if labels == own:
        return
    if own != list(range(len(own))):
        raise ValueError(
            f"classes= names the classes of a model that was trained on 0, 1, 2, ..., but this "
            f"one has its own labels, {list_labels(own)}; leave classes= out"
        )
    if len(labels) != len(own):
        raise ValueError(
            f"classes= has {len(labels)} labels, {list_labels(labels)}, but the model has "
            f"{len(own)} classes; name every class, in the model's order"
        )
    ensemble.classes = np.array(labels, None if len(set(map(type, labels))) == 1 else object)


def infer_classes(ensemble: Ensemble, seen: NDArray[Any]) -> None:
    """Name the classes after the sorted labels of y, if the model does not know its own."""
    if ensemble.knows_labels:
        return
    labels, n_classes = seen.tolist(), len(ensemble.classes)
    are_codes = set(labels) <= set(range(n_classes))
    if len(labels) == n_classes:
        ensemble.classes = seen.copy()
    elif not are_codes:
        raise ValueError(
            f"the model has {n_classes} classes, which it knows as 0 to {n_classes - 1}, but y "
            f"holds {len(labels)} labels, {list_labels(labels)}; name the model's classes in "
            "order, as in from_trained(model, X, y, classes=[...])"
        )
    # Without a 0, even codes may be labels that count from 1.
    ensemble.labels_are_guessed = not are_codes or 0 not in labels
