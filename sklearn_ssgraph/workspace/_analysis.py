"""Fit the estimators to a feature matrix, and return JSON-serialisable results."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from sklearn.utils import Bunch

from .. import review
from .._neighbors import PartialWhitening, hash_rows
from .._utils.parallel import Workers
from .._utils.sparse import split_by_group
from .._utils.typing import Array, FloatArray, IntArray
from ..graph import KNNGraph, RankKNNGraph, clip_n_neighbors
from ..network import SimilarityNetwork
from ..propagation import AutoGraphClassifier, ZeroShotGraphClassifier
from ._classes import NamedClasses
from ._ranking import rank_classes

Classifier = AutoGraphClassifier | ZeroShotGraphClassifier

N_SUGGESTIONS = 40
# Above this score, a label is less than a third as likely as a random one.
LABEL_ISSUE_THRESHOLD = 0.75
NOVELTY_THRESHOLD = 0.95
# A wider interval says too little about the accuracy to be reported.
MAX_INTERVAL_WIDTH = 0.3


def analyze_samples(
    X: Array, labels: list[str] | None, named: NamedClasses | None = None, top: int = 1
) -> dict[str, object]:
    """Label the samples or, without `labels`, explore them."""
    if labels is None:
        return _explore_samples(X)
    return _label_samples(X, labels, named or NamedClasses([]), top)


def _label_samples(
    X: Array, labels: list[str], named: NamedClasses, top: int
) -> dict[str, object]:
    """Return the analysis fields of `LabelingResult`. An empty label means none."""
    classes = sorted({*labels, *named.names} - {""})
    codes = {name: code for code, name in enumerate(classes)}
    y = np.array([codes.get(name, -1) for name in labels])
    has_text_encoder = named.text_vectors is not None
    fields: dict[str, object] = {
        "classes": classes,
        "given_classes": y.tolist(),
        "uses_class_names": has_text_encoder,
    }
    if not has_text_encoder and len(set(labels) - {""}) < 2:
        builder = _make_graph_builder(len(X)).fit(_whiten_features(X))
        suggested = review.suggest_labels(builder, N_SUGGESTIONS)
        return fields | {
            "predicted_classes": y.tolist(),
            "confidence": (1.0 * (y >= 0)).tolist(),
            "suggested_indices": suggested[y[suggested] < 0].tolist(),
            "label_issue_indices": [],
            "novel_indices": [],
            "nearest_labeled_indices": [[]] * len(X),
            "accuracy_estimate": None,
            "top_classes": [[]] * len(X),
            "top_probabilities": [[]] * len(X),
        }
    model: Classifier = AutoGraphClassifier()
    if has_text_encoder:
        names = {codes[name]: name for name in named.names}
        model = ZeroShotGraphClassifier(names, text_vectors=named.text_vectors)
    ranking = rank_classes(model.fit(X, y).label_distributions_, top)
    fields["top_classes"] = ranking.codes.tolist()
    fields["top_probabilities"] = ranking.probabilities.round(4).tolist()
    return fields | diagnose_model(model)


def diagnose_model(model: Classifier) -> dict[str, object]:
    """Return the fields of `LabelingResult` that follow from a fitted model."""
    estimate, outliers = review.estimate_accuracy(model), review.find_outliers(model)
    return {
        "predicted_classes": model.transduction_.tolist(),
        "confidence": model.confidence_.round(4).tolist(),
        "suggested_indices": review.suggest_labels(model, N_SUGGESTIONS).tolist(),
        "label_issue_indices": list_label_issues(model).tolist(),
        "novel_indices": list_novel_samples(model, outliers).tolist(),
        "nearest_labeled_indices": review.nearest_labeled(model),
        "accuracy_estimate": get_informative_interval(estimate),
    }


def get_informative_interval(estimate: Bunch) -> list[float] | None:
    """Return the accuracy and its bounds, unless these are too far apart."""
    is_informative = estimate.high - estimate.low <= MAX_INTERVAL_WIDTH
    return [estimate.accuracy, estimate.low, estimate.high] if is_informative else None


def list_label_issues(model: Classifier) -> IntArray:
    """List the samples whose label is probably wrong, the most likely error first."""
    indices, scores = review.label_issues(model, return_scores=True)
    return np.asarray(indices[scores > LABEL_ISSUE_THRESHOLD])


def list_novel_samples(model: Classifier, outliers: IntArray) -> IntArray:
    """List the unlabeled `outliers`, and then the other samples with a high novelty.

    Where the labels are far from each other, `novelty` alone misses a few outliers.
    """
    novelty = review.novelty(model)
    novel = np.flatnonzero(novelty > NOVELTY_THRESHOLD)
    novel = novel[np.argsort(-novelty[novel], kind="stable")]
    # If an outlier has a label, those predicted as its class are of a rare class.
    predicted = model.transduction_[outliers]
    is_labeled = np.isin(outliers, model.label_state_.labels.labeled_indices)
    outliers = outliers[~np.isin(predicted, predicted[is_labeled])]
    return np.append(outliers, novel[~np.isin(novel, outliers)])


def _explore_samples(X: Array) -> dict[str, object]:
    """Return the analysis fields of `ExplorationResult`."""
    points, whitening = whiten_histograms(X)
    outlier_model = network = fit_network(points)
    # Whitening helps to group histograms, but makes outliers of their sparser classes.
    if whitening:
        outlier_model = KNNGraph(1, metric="l2", connect=False)
        outlier_model.fit(whitening.reconstruct_rows(points))
    edges = sparse.triu(network.path_costs_, format="coo")
    return {
        "groups": [group.tolist() for group in list_groups(network)],
        "outlier_indices": review.find_outliers(outlier_model).tolist(),
        "neighbor_indices": network.graph_.neighbors_.tolist(),
        "parent_indices": breadth_first_order(network.tree_, 0, False)[1].tolist(),
        "path_edges": np.column_stack([*edges.coords, edges.data.astype(int)]).tolist(),
    }


def fit_network(points: Array, resolution: float = 1.0) -> SimilarityNetwork:
    builder = _make_graph_builder(len(points))
    return SimilarityNetwork(builder, resolution=resolution).fit(points)


def list_groups(network: SimilarityNetwork) -> list[IntArray]:
    """List the samples of each group, by the angle of their coordinates."""
    return split_by_group(network.groups_, np.arctan2(*network.coordinates_.T))


def whiten_histograms(X: Array) -> tuple[Array, PartialWhitening | None]:
    """Return the input of `fit_network`, and its whitening if `X` is non-negative."""
    if X.min() < 0:  # An embedding or principal components, which whitening would blur.
        return X, None
    workers = Workers(None)
    whitening = PartialWhitening(X, np.random.default_rng(0), workers)
    # Equal rows are transformed once, or rounding could put them in different groups.
    _, rows, inverse = np.unique(
        hash_rows(X, workers), return_index=True, return_inverse=True
    )
    return whitening.transform(X[rows], workers)[inverse], whitening


def _whiten_features(X: Array) -> FloatArray:
    workers = Workers(None)
    return PartialWhitening(X, np.random.default_rng(0), workers).transform(X, workers)


def _make_graph_builder(n_samples: int) -> RankKNNGraph:
    return RankKNNGraph(clip_n_neighbors(n_samples), metric="l2")
