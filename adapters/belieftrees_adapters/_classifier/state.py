"""A classifier as a versioned state: its parameters, the library's estimator, and plain arrays.

Nothing in it names a private module. To change a key, raise `VERSION`, convert the older state in
`migration`, and keep a sample of it in the tests.
"""

import pkgutil
from dataclasses import asdict
from typing import Any

from belieftrees._utils import check_stored
from belieftrees._utils.old_pickles import classifier_state
from belieftrees_adapters._classifier.migration import from_version_1
from belieftrees_adapters._evidence.familiarity.p_values import Familiarity
from belieftrees_adapters._evidence.fitted import FittedModel
from belieftrees_adapters._evidence.members import KINDS
from belieftrees_adapters._models import private_copy, read_model
from belieftrees_adapters._models.base import Schema
from belieftrees_adapters._models.trees import TreeModel
from belieftrees_adapters._rules import RULES
from belieftrees_adapters._rules.base import CalibratedRule

VERSION = 2

_FITTED = {"_fitted", "_calibrated_on", "estimator_", "calibration_"}
_DERIVED = {"classes_", "n_features_in_", "feature_names_in_"}


class PublicName:
    """Is unpickled as the classifier's class, which it finds by its public name."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, ("belieftrees.adapters:CautiousForestClassifier",)


def as_state(attributes: dict[str, Any]) -> dict[str, Any]:
    params = {name: value for name, value in attributes.items() if name not in _FITTED | _DERIVED}
    if "_fitted" not in attributes:
        return {"version": VERSION, "params": params, "fitted": None}
    fitted, calibration = attributes["_fitted"], attributes["calibration_"]
    model, members = fitted.model, fitted.members_or_reason
    if params["estimator"] is attributes["estimator_"]:  # A frozen model is stored only once.
        params["estimator"] = fitted.estimator
    kind = next((name for name, kind in KINDS.items() if isinstance(members, kind)), None)
    # Familiarity holds training rows, so it is stored only while it is in use.
    familiarity = None if params["novelty_rate"] is None else fitted.familiarity
    state = {
        "estimator": fitted.estimator,
        "classes": model.classes,
        "schema": asdict(model.schema),
        "is_routed_by_library": isinstance(model, TreeModel) and model.is_routed_by_library,
        "members": members if kind is None else {"kind": kind, **members.state()},
        "fingerprints": fitted.fingerprints,
        "has_repeats": fitted.has_repeats,
        "familiarity": familiarity and asdict(familiarity),
        "class_order": fitted.class_order,
        "complete_columns": list(fitted.complete_columns),
        "calibration": calibration and asdict(calibration),
        "calibrated_on": attributes["_calibrated_on"],
    }
    return {"version": VERSION, "params": params, "fitted": state}


def from_state(state: dict[str, Any]) -> tuple[dict[str, Any], tuple[Any, ...] | None]:
    """Return the parameters, and the estimator, the fitted model, the calibration and its basis."""
    if not state.keys() >= {"version", "params", "fitted"}:
        state = classifier_state(state)
    if state["version"] > VERSION:
        raise ValueError(
            f"this classifier was stored in version {state['version']} of its state, and this "
            f"belieftrees reads version {VERSION}; upgrade belieftrees"
        )
    if state["version"] == 1:
        state = from_version_1(state)
    if (stored := state["fitted"]) is None:
        return state["params"], None
    estimator = private_copy(stored["estimator"])
    model, _ = read_model(estimator, schema=Schema(**stored["schema"]))
    check_stored("the classes", stored["classes"].shape == model.classes.shape)
    model.classes = stored["classes"]
    if isinstance(model, TreeModel):
        model.is_routed_by_library |= stored["is_routed_by_library"]
    if not isinstance(members := stored["members"], str):
        members = KINDS[members["kind"]](model, members)
    familiarity = stored["familiarity"] and Familiarity.restore(stored["familiarity"])
    fitted = FittedModel(
        estimator,
        model,
        members,
        fingerprints=stored["fingerprints"],
        has_repeats=stored["has_repeats"],
        familiarity=familiarity,
        class_order=stored["class_order"],
        complete_columns=stored["complete_columns"],
    )
    calibration, made_for = stored["calibration"], stored["calibrated_on"]
    if calibration and issubclass(rule := RULES[made_for["rule"]], CalibratedRule):
        calibration = rule.restore(calibration, len(model.classes))
    return state["params"], (stored["estimator"], fitted, calibration, made_for)
