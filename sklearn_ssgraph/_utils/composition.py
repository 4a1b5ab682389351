"""Inspection of composite estimators, such as pipelines."""

from collections.abc import Callable
from typing import Any

from sklearn import pipeline
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

INACTIVE_STEPS = None, "passthrough"
_UNSUPERVISED_MODULES = {
    "decomposition",
    "feature_extraction",
    "impute",
    "kernel_approximation",
    "manifold",
    "preprocessing",
    "random_projection",
}


def forward_to_last_step(name: str, model_attribute: str | None = None) -> Any:
    """Return a property that reads `name` from the last step of a model."""

    def get_value(self: object) -> object:
        model = getattr(self, model_attribute) if model_attribute else self
        return getattr(get_active_steps(model)[-1], name)

    return property(get_value, doc=f"The `{name}` of the final classifier.")


def can_relabel(model: object) -> bool:
    """Return whether a model ends in our classifier, and no other step reads y."""
    *previous_steps, last = get_active_steps(model)
    return hasattr(last, "relabel") and not any(map(may_read_labels, previous_steps))


def may_read_labels(step: object) -> bool:
    """Return True unless `step` is known to ignore y; tags alone are not reliable."""
    if not isinstance(step, BaseEstimator):
        return True
    package, module, *_ = f"{type(step).__module__}.".split(".")
    tags = get_tags(step)
    if package == "sklearn_ssgraph" or not tags.requires_fit:
        return False
    if isinstance(step, pipeline.Pipeline | pipeline.FeatureUnion | ColumnTransformer):
        parts = step.get_params().values()
        return any(may_read_labels(p) for p in parts if isinstance(p, BaseEstimator))
    is_unsupervised = package == "sklearn" and module in _UNSUPERVISED_MODULES
    return tags.target_tags.required or not is_unsupervised


def get_active_steps(model: object) -> list[BaseEstimator]:
    """List the estimators of a pipeline in order, flattening nested pipelines."""
    if not isinstance(model, pipeline.Pipeline):
        return [model]
    active = (step for _, step in model.steps if step not in INACTIVE_STEPS)
    return [inner for step in active for inner in get_active_steps(step)] or [None]


def name_steps(parts: Any, is_named: Callable[[object], bool]) -> Any:
    """Name the unnamed parts. Without any, return `parts`, as `clone` requires."""
    unnamed = [part for part in parts if not is_named(part)]
    if not unnamed:
        return parts
    named = iter(pipeline.make_pipeline(*unnamed).steps)
    return [part if is_named(part) else next(named) for part in parts]
