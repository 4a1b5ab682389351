"""Validation of a classifier's input, which is a graph or features."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from .._utils.sparse import get_row_indices
from .._utils.typing import CSRArray, FloatArray, SamplesLike
from .._utils.validation import (
    check_indices,
    clone_component,
    describe_entry,
    has_unit_row_maxima,
    is_estimator,
    raise_invalid_parameter,
    to_canonical_csr,
)
from ..graph import RankKNNGraph, clip_n_neighbors

_GRAPH_HINT = (
    "If X holds affinities, set graph='precomputed'. If it holds features, set graph= "
    "to a builder, such as RankKNNGraph()."
)
_DISTANCES_HINT = (
    "In a graph, larger must mean closer. To convert distances, as from "
    "KNeighborsTransformer or kneighbors_graph, use mode='connectivity', or put "
    "KNNGraph(metric='precomputed') before the classifier."
)


def select_builder(classifier: BaseEstimator, X: SamplesLike) -> BaseEstimator | None:
    """Return the unfitted builder that `X` needs, or None if it is a graph."""
    graph = classifier.graph
    if is_estimator(graph, "fit_transform"):
        return clone_component(graph, classifier)
    if not (isinstance(graph, str) and graph in ("auto", "precomputed")):
        expected = "'auto', 'precomputed' or a graph builder, such as RankKNNGraph()"
        raise_invalid_parameter("graph", graph, expected)
    if graph == "precomputed":
        return None
    if sparse.issparse(X):
        if not _has_builder_form(X):
            raise ValueError(
                "X is sparse, but is not a builder's graph, which is square and has "
                f"a maximum of 1 in each row. {_GRAPH_HINT} {_DISTANCES_HINT}"
            )
        return None
    features = check_array(X, ensure_all_finite=False, input_name="X")
    if _is_dense_graph(features):
        raise ValueError(
            "X is dense, but is square and looks like affinities or distances, not "
            f"like features. {_GRAPH_HINT} For distances, set "
            "graph=KNNGraph(metric='precomputed')."
        )
    return clone_component(RankKNNGraph(clip_n_neighbors(len(features))), classifier)


def check_built_graph(graph: object, builder: BaseEstimator) -> None:
    """Reject the output of a transformer that is not a graph builder."""
    if not (sparse.issparse(graph) and _has_builder_form(check_indices(graph))):
        raise ValueError(
            f"graph={builder!r} must return a sparse square matrix with a maximum of 1 "
            f"in each row. Use a builder, such as RankKNNGraph(). {_DISTANCES_HINT}"
        )


def _has_builder_form(matrix: CSRArray) -> bool:
    """Return whether a sparse matrix has the form of a builder's output."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    graph = check_weights(matrix)
    # KNeighborsTransformer stores each sample's distance to itself.
    zeros = np.flatnonzero(graph.data == 0)
    n_zero_loops = len(zeros) and (get_row_indices(graph) == graph.indices)[zeros].sum()
    return has_unit_row_maxima(graph) and n_zero_loops < graph.shape[0]


def check_weights(matrix: CSRArray) -> CSRArray:
    """Return affinities as a canonical CSR array of floats."""
    graph = to_canonical_csr(matrix).astype(np.float64, copy=False)
    if graph.nnz and not (graph.data.min() >= 0 and graph.data.max() < np.inf):
        is_invalid = ~((graph.data >= 0) & (graph.data < np.inf))
        is_negative = graph.data[is_invalid][0] < 0
        raise ValueError(
            f"{'Negative' if is_negative else 'NaN or infinite'} values in data: the "
            "weights of a graph must be finite and not negative, but "
            f"{describe_entry(graph, is_invalid)}. Use 0 for no edge. If X holds "
            "features, set graph= to a builder, such as RankKNNGraph()."
        )
    return graph


def prepare_adjacency(graph: CSRArray) -> CSRArray:
    """Return `graph` without self-loops and stored zeros, and check its scale."""
    if graph.diagonal().any() or not graph.data.all():
        graph = graph.copy()
        graph.data[get_row_indices(graph) == graph.indices] = 0
        graph.eliminate_zeros()
    if graph.nnz and not 1e-250 <= (max_weight := graph.data.max()) <= 1e250:
        raise ValueError(
            "The maximum edge weight in X must be in [1e-250, 1e250] to keep scores "
            f"finite; got {max_weight:g}. Pass X / X.max(), or widen the kernel."
        )
    return graph


def _is_dense_graph(X: FloatArray) -> bool:
    if X.shape[0] != X.shape[1] or len(X) < 2:
        return False
    if not X.diagonal().any() and (X.max(axis=1) == 1).all():
        return True
    tolerance = 1e-8 * np.abs(X[0], dtype=np.float64).max()
    return all(np.allclose(X[i], X[:, i], atol=tolerance) for i in range(len(X)))
