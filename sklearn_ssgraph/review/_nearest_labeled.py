"""Example-based explanations: the nearest labeled samples of each prediction."""

import numpy as np
from sklearn.base import BaseEstimator

from .._neighbors import NeighborIndex, build_index
from .._utils.parallel import Workers
from .._utils.sparse import split_by_group
from .._utils.typing import IntArray
from .._utils.validation import raise_invalid_parameter
from ..propagation import check_classifier

N_SAME_CLASS = 4
N_OTHER_CLASSES = 2
MIN_THREADED_ROWS = 512  # For fewer queries, threads cost more than they save.


def nearest_labeled(model: BaseEstimator) -> list[list[int]]:
    """List the nearest labeled samples of each predicted class, and of the others.

    Among many labels the search is approximate, as that of a graph is. Read more in
    :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier on one feature matrix, or a pipeline that ends in one.
        Samples are compared under its graph's metric; L2 replaces "context" and the
        metrics of pynndescent.

    Returns
    -------
    nearest : list of n_samples lists of indices
        For each training sample, the four nearest labeled samples of its predicted
        class, and then the two nearest of other classes; fewer if there are not so
        many. No sample lists itself.

    Examples
    --------
    >>> from sklearn_ssgraph import AutoGraphClassifier
    >>> from sklearn_ssgraph.review import nearest_labeled
    >>> X = [[0], [1], [3], [10], [11], [13]]
    >>> nearest_labeled(AutoGraphClassifier().fit(X, [0, 0, -1, -1, 1, 1]))[2]
    [1, 0, 4, 5]
    """
    _, graph, workers, state = check_classifier(model)
    if len(graph.views) != 1:
        expected = "a classifier on one feature matrix, such as an AutoGraphClassifier"
        raise_invalid_parameter("model", model, expected)
    X = graph.views[0].features
    predicted = np.searchsorted(state.labels.classes, state.transduction)
    workers = workers if len(predicted) > MIN_THREADED_ROWS else Workers()
    labeled = state.labels.labeled_indices
    codes = state.labels.codes[labeled]
    if not len(labeled):
        return [[] for _ in predicted]

    def index_samples(indices: IntArray, k: int) -> NeighborIndex:
        rng, metric = np.random.default_rng(0), graph.views[0].metric
        return build_index(X[indices], metric, k=k, rng=rng, workers=workers)

    # One more neighbour is searched, in case the sample finds itself.
    k = N_SAME_CLASS + 1
    same_class = np.full((len(predicted), k), -1)

    def search_class(members: IntArray) -> None:
        references = labeled[codes == predicted[members[0]]]
        if not len(references):  # The class has only a name.
            return
        nested = workers if len(members) > MIN_THREADED_ROWS else Workers()
        result = index_samples(references, k).query(X[members], k, nested)
        same_class[members] = np.append(references, -1)[result.indices]

    workers.run(search_class, list(filter(len, split_by_group(predicted))))
    same_class[same_class == np.arange(len(predicted))[:, None]] = -1
    same_class[same_class.min(axis=1) >= 0, -1] = -1

    index = index_samples(labeled, N_OTHER_CLASSES)
    labeled_classes, groups = np.unique(codes, return_inverse=True)
    has_labels = np.isin(predicted, labeled_classes)
    excluded = labeled_classes.searchsorted(predicted) * has_labels
    result = index.query_excluding(X, N_OTHER_CLASSES, groups, excluded, workers)
    if not has_labels.all():  # A class that has only a name excludes no label.
        unfiltered = index.query(X[~has_labels], N_OTHER_CLASSES, workers)
        result.indices[~has_labels] = unfiltered.indices
    nearest = np.hstack([same_class, np.append(labeled, -1)[result.indices]])
    return [[i for i in row if i >= 0] for row in nearest.tolist()]
