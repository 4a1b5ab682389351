"""Access to the `GraphState` of a fitted model, whatever its type."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils.composition import get_active_steps
from .._utils.parallel import Workers
from .._utils.sparse import build_indicator
from .._utils.typing import Array, FloatArray
from .._utils.validation import check_workers, raise_invalid_parameter
from ..graph import GraphState
from ._state import LabelState


class FittedModel(NamedTuple):
    """The last step of a model, its graph, and its labels' state if it has labels."""

    estimator: BaseEstimator
    graph: GraphState
    workers: Workers
    state: LabelState | None


class FittedClassifier(NamedTuple):
    """A `FittedModel` that has labels."""

    estimator: BaseEstimator
    graph: GraphState
    workers: Workers
    state: LabelState


def get_steps(model: BaseEstimator) -> list[BaseEstimator]:
    """Return the steps of a pipeline, or of the best one of a search."""
    return get_active_steps(getattr(model, "best_estimator_", model))


def check_classifier(model: BaseEstimator, name: str = "model") -> FittedClassifier:
    """Accept a classifier, a pipeline that ends in one, or a search."""
    return FittedClassifier._make(check_model(model, name, requires_labels=True))


def check_model(
    model: BaseEstimator, name: str = "model", *, requires_labels: bool = False
) -> FittedModel:
    """Like `check_classifier`, for a graph builder too. Errors start with `name`."""
    *previous_steps, last = get_steps(model)
    if not hasattr(last, "relabel" if requires_labels else "fit_graph"):
        kind = "classifier" if requires_labels else "classifier or graph builder"
        expected = f"a fitted {kind} of this package, or a pipeline that ends in one"
        raise_invalid_parameter(name, model, expected, f" It ends in {last!r}.")
    if requires_labels or not hasattr(last, "graph_state_"):  # After `fit_graph`.
        check_is_fitted(last)
    # It is read once, since `relabel` in another thread may replace it.
    state = getattr(last, "label_state_", None)
    graph = (state and state.graph) or last.graph_state_
    # A classifier that received a graph has no features, but the preceding builder has.
    if (
        not graph.views
        and previous_steps
        and hasattr(previous_steps[-1], "graph_state_")
    ):
        graph = replace(previous_steps[-1].graph_state_, adjacency=graph.adjacency)
    graph.check_unchanged()
    return FittedModel(last, graph, Workers(check_workers(last).n_jobs), state)


class GroupGraph:
    """The undirected graph in which each duplicate group is one node."""

    def __init__(self, graph: GraphState) -> None:
        self.groups = graph.duplicate_groups
        self.adjacency = graph.adjacency + graph.adjacency.T
        if not graph.is_contracted:
            indicator = build_indicator(self.groups)
            self.adjacency = (indicator.T @ self.adjacency @ indicator).tocsr()
            self.adjacency -= sparse.diags_array(self.adjacency.diagonal())
        self.degrees = self.adjacency.sum(axis=1)

    def average_by_node(self, values: Array) -> FloatArray:
        """Average one value per sample over the samples of each node."""
        return np.bincount(self.groups, values) / np.bincount(self.groups)

    def diffuse(self, values: FloatArray, n_steps: int) -> FloatArray:
        """Smooth one value or row per node by `n_steps` of a lazy random walk."""
        degrees = self.degrees.reshape(-1, *[1] * (values.ndim - 1))
        for _ in range(n_steps):
            flow = self.adjacency @ values - degrees * values
            values = values + 0.7 * flow / np.maximum(degrees, 1e-300)
        return values
