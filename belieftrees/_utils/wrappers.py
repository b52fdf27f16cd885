"""Look through scikit-learn's wrappers, which forward `predict` but no other method of ours."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def layers(model: Any) -> Iterator[Any]:
    """Yield a model and what it wraps, inwards. A search wraps its best model, or its template."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    while True:
        yield model
        # By type: on a forest, `.estimator` is an unfitted template.
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            model = model.steps[-1][1]
        elif is_search(model):
            model = getattr(model, "best_estimator_", model.estimator)
        else:
            return


def is_search(model: Any) -> bool:
    return {"refit", "estimator", "error_score"} <= getattr(model, "__dict__", {}).keys()


def steps_before(wrapper: Any) -> list[Any]:
    """Return a Pipeline's steps but the last. `vars` sees past a `FrozenEstimator`'s forwarding."""
    return [step for _, step in vars(wrapper).get("steps", [])[:-1]]


def transformers_in(wrapper: Any) -> list[Any]:
    return list(filter(_transforms_at_prediction, steps_before(wrapper)))


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """Return the fitted transformers that rows pass through, and the model that they reach."""
    *wrappers, inner = layers(model)
    for search in filter(is_search, wrappers):
        if not hasattr(search, "best_estimator_"):
            name = type(search).__name__
            raise ValueError(f"this {name} holds no trained model; fit it, with refit=True")
    return [step for wrapper in wrappers for step in transformers_in(wrapper)], inner


def snapshot(model: Any, copy_inner: Callable[[Any], Any]) -> Any:
    """Copy a fitted model with its wrappers, so that nothing done to it later reaches the copy."""
    *wrappers, inner = layers(model)
    copied = copy_inner(inner)
    for wrapper in reversed(wrappers):
        outer = object.__new__(type(wrapper))
        vars(outer).update(vars(wrapper))
        if steps := vars(wrapper).get("steps"):
            outer.steps = [*copy.deepcopy(steps[:-1]), (steps[-1][0], copied)]
        else:
            setattr(outer, "best_estimator_" if is_search(wrapper) else "estimator", copied)
        copied = outer
    return copied


def transform(transformers: Iterable[Any], X: Any) -> Any:
    for transformer in transformers:
        X = transformer.transform(X)
    return X


def call_through(model: Any, method: str, X: Any) -> Any:
    """Call `method` of the classifier inside any wrappers, on the transformed rows."""
    transformers, inner = unwrap(model)
    if not hasattr(inner, method):
        raise TypeError(
            f"{type(inner).__name__} has no {method}; expected a fitted CautiousForestClassifier, "
            "alone or as the last step of a Pipeline or the best estimator of a search"
        )
    return getattr(inner, method)(transform(transformers, X))


def _transforms_at_prediction(step: Any) -> bool:
    is_skipped = step is None or isinstance(step, str)
    return not is_skipped and not hasattr(step, "fit_resample")
