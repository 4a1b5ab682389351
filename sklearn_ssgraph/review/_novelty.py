"""Novelty detection, by distances to the labeled samples."""

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize

from .._neighbors import RowHashIndex, build_index
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, Matrix, SamplesLike
from .._utils.validation import UNLABELED, raise_invalid_parameter
from ..graph import FeatureView, GraphState, check_features
from ..propagation import GroupGraph, Labels, check_classifier, get_steps

# Random-walk steps, over which distances are averaged and label mass spreads.
N_SMOOTHING_STEPS, N_DIFFUSION_STEPS = 4, 20
# The weight of the label mass beside the distance, both as standard scores.
MASS_WEIGHT = 0.4
# The distances between labels are fitted at their median and at this quantile, by a
# t distribution whose heavy tail keeps far samples in order.
UPPER_QUANTILE, DEGREES_OF_FREEDOM = 0.9, 10


def novelty(model: BaseEstimator, X: SamplesLike | None = None) -> FloatArray:
    """Measure how unlike every labeled class each sample is.

    The score is about the fraction of the labeled samples that are nearer to another
    label than this sample is to any. So above 0.95, a sample is probably of no labeled
    class. The distances of the training samples are averaged over their neighbourhood,
    so this finds clusters without a label; :func:`find_outliers` finds isolated
    samples. A class that has only a name is represented by some of its confident
    predictions. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline that ends in one.
    X : {array-like, sparse matrix} of n_queries rows, default=None
        New samples, as for ``model.predict``, if the model has one feature matrix. By
        default, the training samples.

    Returns
    -------
    novelty : ndarray of shape (n_samples,) or (n_queries,)
        From 0, for labeled samples, to 1. For a graph without features it is only a
        rank, by the label mass that diffuses to the sample.

    Examples
    --------
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.review import novelty
    >>> X = [[0], [1], [2], [10], [11], [12], [50], [51], [52]]
    >>> model = LGCClassifier().fit(X, [0, -1, 0, 1, 1, -1, -1, -1, -1])
    >>> sorted(novelty(model).argsort()[-3:].tolist())
    [6, 7, 8]
    >>> (novelty(model, [[1.5], [30]]) > 0.95).tolist()
    [False, True]
    """
    _, graph, workers, state = check_classifier(model)
    labels = state.exemplars or state.labels
    labeled = labels.labeled_indices
    if X is not None:
        queries = _transform_queries(model, graph, X, workers)
        z_scores = _standardize_distances(graph.views[0], queries, labels, workers)
        return _compute_quantiles(z_scores)

    group_graph = GroupGraph(graph)
    masses: FloatArray = np.zeros(len(group_graph.degrees))
    masses[group_graph.groups[labeled]] = 1
    masses = group_graph.diffuse(masses, N_DIFFUSION_STEPS)
    scores = (stats.rankdata(-masses) - 0.5) / len(masses)
    if graph.views:
        view_scores = [
            _standardize_distances(view, view.features, labels, workers)
            for view in graph.views
        ]
        z_scores = group_graph.average_by_node(np.mean(view_scores, axis=0))
        smoothed = group_graph.diffuse(z_scores, N_SMOOTHING_STEPS)
        smoothed += MASS_WEIGHT * stats.norm.ppf(scores)
        scores = _compute_quantiles(smoothed)
    scores = scores[group_graph.groups]
    scores[state.labels.labeled_indices] = 0
    return scores


def _standardize_distances(
    view: FeatureView, queries: Matrix, labels: Labels, workers: Workers
) -> FloatArray:
    """Return distances to the nearest label, on the scale of those between labels."""
    labeled = labels.labeled_indices
    labeled = labeled[RowHashIndex(view.features[labeled], workers).first_indices]
    points = _unwhiten_points(view, view.features[labeled])
    rng = np.random.default_rng(0)
    index = build_index(points, view.metric, k=1, rng=rng, workers=workers)

    def measure_distances(rows: Matrix) -> FloatArray:
        neighbors = index.query(_unwhiten_points(view, rows), 1, workers)
        return neighbors.distances[:, 0].astype(float)

    references: FloatArray = np.zeros(1)
    if len(labeled) > 1:
        references = index.query(None, 1, workers).distances[:, 0]
    # A class's only label is as far from the others as a novel sample is.
    codes = labels.codes[labeled]
    if (is_repeated := np.bincount(codes)[codes] > 1).any():
        references = references[is_repeated]
    # Labels that are near-duplicates of each other do not represent the collection.
    unlabeled = np.flatnonzero(labels.codes == UNLABELED)
    if len(unlabeled):
        others = measure_distances(
            view.features[unlabeled[:: len(unlabeled) // 500 + 1]]
        )
        if 2 * np.median(references) < np.quantile(others, 0.25):
            references = others
    median, upper = np.quantile(references, [0.5, UPPER_QUANTILE])
    # A few labels can be equally far apart by chance.
    spread = max(upper - median, median / (2 * len(references))) or 1
    scale = spread / stats.t.ppf(UPPER_QUANTILE, DEGREES_OF_FREEDOM)
    return np.asarray((measure_distances(queries) - median) / scale)


def _unwhiten_points(view: FeatureView, points: Matrix) -> Matrix:
    """Restore the variance of each axis. No row depends on the others."""
    if view.whitening is None:
        return points
    points = view.whitening.restore_variances(points)
    return normalize(points, copy=False) if view.whitening.is_angular else points


def _compute_quantiles(z_scores: FloatArray) -> FloatArray:
    return np.asarray(stats.t.cdf(z_scores, DEGREES_OF_FREEDOM))


def _transform_queries(
    model: BaseEstimator, graph: GraphState, X: SamplesLike, workers: Workers
) -> Matrix:
    """Return new samples in the coordinates of ``graph.views[0].features``."""
    steps = get_steps(model)
    while not hasattr(steps[0], "graph_state_"):
        X = steps.pop(0).transform(X)
    estimator = getattr(steps[0], "graph_", None) or steps[0]
    if len(graph.views) != 1 or hasattr(estimator, "views"):
        expected = "a classifier on one feature matrix, without views"
        raise_invalid_parameter("model", model, expected, " Or leave X=None.")
    view = graph.views[0]
    if hasattr(estimator, "compute_features"):
        features = estimator.compute_features(X)
    else:
        features = check_features(estimator, X, view.metric, reset=False)
    return view.whitening.transform(features, workers) if view.whitening else features
