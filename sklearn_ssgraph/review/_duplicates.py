"""Duplicates among the training samples, by their features."""

import numpy as np
from sklearn.base import BaseEstimator

from .._neighbors import hash_rows
from .._utils.parallel import Workers
from .._utils.sparse import list_repeated_groups
from .._utils.typing import Array, BoolArray, IntArray
from ..graph import GraphState, group_near_duplicates
from ..propagation import check_model


def near_duplicates(model: BaseEstimator) -> list[IntArray]:
    """Find the sets of near-duplicate training samples, by a distance ratio test.

    The members of a set are at least twice as near to each other as to any other
    sample, or almost equal; of nested sets, the outer one is returned. With several
    views, all must agree; without features, as after
    :class:`~sklearn_ssgraph.StructuralSimilarityGraph`, only exact duplicates are
    found. For images, use :func:`find_duplicates`. Read more in :doc:`/duplicates`.

    Parameters
    ----------
    model : estimator
        A fitted classifier or graph builder, or a pipeline that ends in one.

    Returns
    -------
    sets : list of ndarray
        The indices in each set of two or more, the largest set first.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import KNNGraph
    >>> from sklearn_ssgraph.review import near_duplicates
    >>> X = load_digits().data[:100]
    >>> X[70] = X[3] + 0.2
    >>> near_duplicates(KNNGraph().fit(X))
    [array([ 3, 70])]
    """
    _, graph, workers, _ = check_model(model)
    groups = graph.duplicate_groups
    if graph.views:
        view_groups = [group_near_duplicates(view, workers) for view in graph.views]
        groups = np.unique(view_groups, axis=1, return_inverse=True)[1].ravel()
    return list_repeated_groups(groups)


def find_conflicting_labels(keys: Array, codes: IntArray) -> BoolArray:
    """Return whether each of `codes` differs from another with an equal key or row."""
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    groups = groups.ravel()
    return np.isin(groups, groups[codes != codes[first][groups]])


def hash_samples(graph: GraphState, indices: IntArray, workers: Workers) -> IntArray:
    """Return a row for each of `indices`, which only identical samples share."""
    # A classifier's `duplicate_groups` may also join samples that are merely similar.
    hashes = [hash_rows(view.features[indices], workers) for view in graph.views]
    return np.column_stack(hashes or [graph.duplicate_groups[indices]])
