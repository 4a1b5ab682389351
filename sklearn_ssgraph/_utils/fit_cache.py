"""Memoization of label-independent results, between the fits of a parameter search."""

from collections.abc import Collection
from copy import deepcopy
from pickle import PicklingError
from typing import Any

import joblib
from sklearn import pipeline
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import FunctionTransformer

from .composition import INACTIVE_STEPS, get_active_steps, may_read_labels

Steps = list[tuple[str, BaseEstimator]]


class FitCache:
    """Results keyed by estimator and input. The inputs must not change while it lives.

    A search creates one, and passes it down as an argument of ``fit_graph``.
    """

    def __init__(self, *, is_enabled: bool = True) -> None:
        self.is_enabled = is_enabled
        self._entries: dict[tuple[type, str, str], dict[str, Any]] = {}
        # Each input is referenced, so that its id is not reused.
        self._hashes: dict[int, tuple[object, str]] = {}

    def get_entry(
        self, estimator: BaseEstimator, X: object, ignored_params: Collection[str] = ()
    ) -> dict[str, Any]:
        """Return the entry keyed by estimator type, parameters and the hash of `X`."""
        if not self.is_enabled:
            return {}
        params = estimator.get_params(deep=False)
        params = {name: params[name] for name in params if name not in ignored_params}
        try:
            if id(X) not in self._hashes:
                self._hashes[id(X)] = X, joblib.hash(X)
            key = type(estimator), joblib.hash(params), self._hashes[id(X)][1]
        except (PicklingError, TypeError):  # A lambda, for example, has no hash.
            return {}
        return self._entries.setdefault(key, {})

    def protect(self, X: object) -> object:
        """Return `X`, or a copy if it is a cached output, which must not change."""
        is_cached = any(entry.get("output") is X for entry in self._entries.values())
        return deepcopy(X) if is_cached else X


NO_CACHE = FitCache(is_enabled=False)


def fit_cached(
    model: BaseEstimator, X: object, y: object, cache: FitCache
) -> BaseEstimator:
    """Return ``model.fit(X, y)``, with its label-independent steps from `cache`."""
    if _is_plain_pipeline(model) and model.steps[-1][1] not in INACTIVE_STEPS:
        *head, (name, last) = model.steps
        head, X = _fit_transform_steps(head, X, y, cache)
        model.steps = [*head, (name, fit_cached(last, X, y, cache))]
        return model
    if _has_internal_fit(model) and hasattr(model, "propagate_labels"):
        return model.fit_graph(X, cache).relabel(y)
    return model.fit(cache.protect(X), y)


def fit_transform_cached(
    step: BaseEstimator, X: object, y: object, cache: FitCache
) -> tuple[BaseEstimator, Any]:
    """Return the fitted `step`, or an equal cached one, and its output for `X`."""
    if cache.is_enabled and _is_plain_pipeline(step):
        step.steps, output = _fit_transform_steps(step.steps, X, y, cache)
        return step, output
    if cache.is_enabled and _is_descriptor_union(step):
        constants = {}
        for name, member in step.transformer_list:
            if member != "drop":
                member, output = fit_transform_cached(member, X, y, cache)
                step.set_params(**{name: member})
                constants[name] = FunctionTransformer(lambda _, Xt=output: Xt)
        # A union of the constant outputs applies the weights, and stacks them.
        return step, clone(step).set_params(**constants).fit_transform(X)
    is_internal = _has_internal_fit(step)
    entry = cache.get_entry(step, X) if is_internal or not may_read_labels(step) else {}
    if not entry:
        X, targets = X if is_internal else cache.protect(X), [] if y is None else [y]
        if is_internal and hasattr(step, "fit_graph"):
            output = step.fit_graph(X, cache).graph_state_.to_matrix()
        elif hasattr(step, "fit_transform"):
            output = step.fit_transform(X, *targets)
        else:
            output = step.fit(X, *targets).transform(X)
        entry.update(fitted=step, output=output)
    return entry["fitted"], entry["output"]


def _fit_transform_steps(
    steps: Steps, X: object, y: object, cache: FitCache
) -> tuple[Steps, object]:
    fitted = []
    for name, step in steps:
        if step not in INACTIVE_STEPS:
            step, X = fit_transform_cached(step, X, y, cache)
        fitted.append((name, step))
    return fitted, X


def _has_internal_fit(estimator: object) -> bool:
    """Return whether this package defines the fit methods, and none is overridden."""
    names = [name for name in ("fit", "fit_transform") if hasattr(estimator, name)]
    modules = {getattr(estimator, name).__module__.split(".")[0] for name in names}
    return modules == {"sklearn_ssgraph"}


def _is_plain_pipeline(model: BaseEstimator) -> bool:
    """Return whether fitting the steps one by one equals the pipeline's own fit."""
    if getattr(type(model), "fit", None) is not pipeline.Pipeline.fit or model.memory:
        return False
    return 0 < len(model.named_steps) == len(model.steps)  # The names are unique.


def _is_descriptor_union(step: BaseEstimator) -> bool:
    if type(step) is not pipeline.FeatureUnion:
        return False
    members = [member for _, member in step.transformer_list if member != "drop"]
    return all(_has_internal_fit(get_active_steps(member)[0]) for member in members)
