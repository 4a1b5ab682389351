"""Reproduce the experiments of Ebert et al.: ``python -m benchmarks.paper``."""

import argparse
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

import sklearn_ssgraph as ssg
from sklearn_ssgraph.metrics import neighbor_accuracy
from sklearn_ssgraph.model_selection import transductive_scores

from .data import (
    MEMORY,
    extract_features,
    load_collection,
    sample_labels,
    score_unlabeled,
)
from .harness import Rows, report_table

ETH, PASCAL = "eth80", "cropped-pascal"
TITLES = {ETH: "ETH-80", PASCAL: "PASCAL"}
K = {ETH: 10, PASCAL: 30}
DESCRIPTORS = {
    "C-SIFT": ssg.KeypointBoF("harris", "csift", n_words=2000),
    "Gist": ssg.GistTransformer(),
    "HOG": ssg.HOGTransformer(),
    "Har-BoF": ssg.KeypointBoF("harris", n_words=10_000, sensitivity=2),
    "Hess-BoF": ssg.KeypointBoF("hessian", n_words=10_000, sensitivity=2),
    "P-BoF": ssg.DenseSIFTBoF(levels=4, size=102, step=8, bin_size=4),
    "TPLBP": ssg.TPLBPTransformer(tau=0.01),
    "default TPLBP": ssg.TPLBPTransformer(),
    "colour": ssg.ColorHistogram(16),
    "dense SIFT": ssg.DenseSIFTBoF(),
}
NEIGHBOR_COLUMNS = "1-NN, L1", "10-NN, L1", "10-NN, L2", "10-NN, context"
PROPAGATION_COLUMNS = (
    "L1",
    "L2",
    "context",
    "L1, rank",
    "L1, symmetric",
    "L1, rank, symmetric",
)
# The published accuracies, for `NEIGHBOR_COLUMNS` and then `PROPAGATION_COLUMNS`.
PUBLISHED = {
    (ETH, "C-SIFT"): (96.6, 89.0, 63.1, 82.7, 89.0, 60.9, 83.7, 91.5, 90.9, 91.3),
    (ETH, "Gist"): (93.6, 85.4, 83.5, 84.8, 83.1, 82.5, 84.5, 84.9, 83.8, 84.5),
    (ETH, "HOG"): (96.9, 88.6, 86.2, 88.6, 84.5, 83.3, 86.8, 87.4, 87.4, 87.3),
    (PASCAL, "C-SIFT"): (32.6, 19.6, 13.9, 17.8, 24.0, 16.6, 20.5, 24.8, 24.1, 24.3),
    (PASCAL, "Gist"): (30.8, 24.3, 23.5, 24.9, 28.4, 27.5, 28.1, 30.8, 30.4, 32.0),
    (PASCAL, "HOG"): (27.3, 21.4, 17.3, 26.8, 19.2, 13.9, 28.8, 29.6, 29.5, 32.2),
    (PASCAL, "Har-BoF"): (28.7, 16.2, 10.4, 13.6, 20.1, 13.1, 15.7, 20.7, 20.3, 20.5),
    (PASCAL, "Hess-BoF"): (31.3, 17.9, 11.2, 15.2, 21.6, 15.3, 16.5, 23.2, 22.4, 23.1),
    (PASCAL, "P-BoF"): (28.5, 22.3, 17.7, 17.7, 28.4, 20.2, 20.6, 29.9, 29.4, 29.9),
    (PASCAL, "TPLBP"): (33.5, 26.2, 20.4, 20.4, 29.5, 20.4, 20.5, 32.7, 32.0, 33.8),
}
PASCAL_DESCRIPTORS = tuple(each for name, each in PUBLISHED if name == PASCAL)
# For the combinations #1, #2 and #3, each directed and then symmetric.
PUBLISHED_COMBINATIONS = {
    (ETH, ("C-SIFT", "Gist", "HOG")): (None,) * 6,
    (PASCAL, ("Gist", "P-BoF", "TPLBP")): (34.0, 34.8, 35.6, 36.4, None, None),
    (PASCAL, PASCAL_DESCRIPTORS): (34.9, 35.7, 37.2, 36.8, 38.0, 37.9),
}


@cache
def _load_features(name: str, descriptor: str) -> Any:
    X = extract_features(name, DESCRIPTORS[descriptor])
    return sparse.csr_array(X) if descriptor == "P-BoF" else X


class CachedFeatures(TransformerMixin, BaseEstimator):
    """A view that maps image indices to their cached features."""

    def __init__(self, name: str, descriptor: str) -> None:
        self.name = name
        self.descriptor = descriptor

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return _load_features(self.name, self.descriptor)[X]


@MEMORY.cache
def _find_neighbors(
    name: str, descriptor: str, builder_class: type, metric: str
) -> np.ndarray:
    builder = builder_class(50, metric=metric, connect=False)
    return builder.fit(_load_features(name, descriptor)).neighbors_


def _build_adjacency(neighbors: np.ndarray, k: int) -> sparse.csr_array:
    n_samples = len(neighbors)
    indices, indptr = neighbors[:, :k].flatten(), np.arange(n_samples + 1) * k
    shape = n_samples, n_samples
    return sparse.csr_array((np.ones(len(indices)), indices, indptr), shape)


def _measure_accuracy(model: Any, X: Any, name: str) -> float:
    """Return the mean transductive accuracy, in percent."""
    return 100 * transductive_scores(model, X, load_collection(name).target).mean()


def _measure_multi_graph_accuracy(model: Any, name: str) -> float:
    """Return the mean accuracy over 5 label sets, from one fit of the graphs."""
    y_true = load_collection(name).target
    label_sets = [sample_labels(y_true, seed) for seed in range(5)]
    model.fit(np.arange(len(y_true)), label_sets[0])
    return 100 * np.mean(
        [score_unlabeled(model.relabel(y).transduction_, y, y_true) for y in label_sets]
    )


def _format_scores(scores: Iterable[float], published_scores: Any) -> list[str]:
    """Format each score, with the published one in parentheses if there is one."""
    return [
        f"{score:.1f}" + (f" ({published:.1f})" if published else "")
        for score, published in zip(scores, published_scores, strict=True)
    ]


def evaluate_neighbors() -> Rows:
    yield "Data", "Descriptor", *NEIGHBOR_COLUMNS
    for (name, descriptor), published in PUBLISHED.items():
        y, scores = load_collection(name).target, []
        for k, metric in (1, "l1"), (10, "l1"), (10, "l2"), (10, "context"):
            neighbors = _find_neighbors(name, descriptor, ssg.KNNGraph, metric)
            scores.append(100 * neighbor_accuracy(neighbors[:, :k], y))
        yield TITLES[name], descriptor, *_format_scores(scores, published[:4])


def evaluate_propagation() -> Rows:
    yield "Data", "Descriptor", *PROPAGATION_COLUMNS
    for (name, descriptor), published in PUBLISHED.items():
        scores = []
        for column in PROPAGATION_COLUMNS:
            builder_class = ssg.RankKNNGraph if "rank" in column else ssg.KNNGraph
            metric = column.split(",")[0].lower()
            neighbors = _find_neighbors(name, descriptor, builder_class, metric)
            model = ssg.LGCClassifier(0.5, symmetric="symmetric" in column)
            W = _build_adjacency(neighbors, K[name])
            scores.append(_measure_accuracy(model, W, name))
        yield TITLES[name], descriptor, *_format_scores(scores, published[4:])


def compare_classifiers() -> Rows:
    yield "Data", "k", "LGC", "GFHF", "QC", "DR", "supervised k-NN"
    models = (
        ssg.LGCClassifier(0.5, symmetric=False),
        ssg.GFHFClassifier(symmetric=False),
        ssg.QCClassifier(1, epsilon=1e-6, symmetric=False),
        ssg.DRClassifier(0.5),
    )
    for name, descriptor in (ETH, "C-SIFT"), (PASCAL, "TPLBP"):
        X, y_true = _load_features(name, descriptor), load_collection(name).target
        neighbors = _find_neighbors(name, descriptor, ssg.KNNGraph, "l1")
        for k in 2, 5, 10, 20, 30, 50:
            W = _build_adjacency(neighbors, k)
            scores = (_measure_accuracy(model, W, name) for model in models)
            knn_score = np.mean([_score_knn(X, y_true, k, seed) for seed in range(5)])
            yield f"{TITLES[name]}, {descriptor}", k, *scores, knn_score


def _score_knn(X: Any, y_true: np.ndarray, k: int, seed: int) -> float:
    """Return the accuracy of a majority vote of the `k` nearest labeled samples."""
    is_labeled = sample_labels(y_true, seed) >= 0
    one_hot = np.eye(y_true.max() + 1)[y_true[is_labeled]]
    W = ssg.KNNGraph(k).fit(X[is_labeled]).transform(X[~is_labeled])
    return 100 * np.mean((W @ one_hot).argmax(axis=1) == y_true[~is_labeled])


def compare_combinations() -> Rows:
    modes = "directed", "symmetric"
    yield "Data", "Descriptors", *(f"#{i}, {mode}" for i in (1, 2, 3) for mode in modes)
    for (name, descriptors), published in PUBLISHED_COMBINATIONS.items():
        views = [CachedFeatures(name, descriptor) for descriptor in descriptors]
        indices = np.arange(len(load_collection(name).target))
        builder = ssg.RankKNNGraph(K[name], connect=False)
        models = [ssg.LGCClassifier(0.5, symmetric=flag) for flag in (False, True)]
        scores = []
        for method in "scores", "union":
            W = ssg.CombinedGraph(views, builder, method).fit_transform(indices)
            scores += [_measure_accuracy(model, W, name) for model in models]
        for model in models:
            multi_graph = ssg.MultiGraphClassifier(views, builder, model)
            scores.append(_measure_multi_graph_accuracy(multi_graph, name))
        is_all = descriptors == PASCAL_DESCRIPTORS
        title = "all seven" if is_all else ", ".join(descriptors)
        yield TITLES[name], title, *_format_scores(scores, published)


def compare_view_sets() -> Rows:
    yield "Views of ``MultiGraphClassifier``", *TITLES.values()
    for descriptors in (
        ("default TPLBP", "colour", "dense SIFT"),
        ("Gist", "default TPLBP", "colour", "C-SIFT"),
        ("Gist", "HOG", "default TPLBP", "colour", "C-SIFT"),
    ):
        scores = []
        for name in TITLES:
            views = [CachedFeatures(name, descriptor) for descriptor in descriptors]
            model = ssg.MultiGraphClassifier(views)
            scores.append(_measure_multi_graph_accuracy(model, name))
        yield ", ".join(descriptors), *scores


def compare_collection_sizes() -> Rows:
    fractions = 0.125, 0.25, 0.5, 1
    yield "Data", "Descriptor", *(f"{fraction:.1%}" for fraction in fractions)
    for name, descriptor in (
        (ETH, "C-SIFT"),
        (ETH, "Gist"),
        (PASCAL, "Gist"),
        (PASCAL, "TPLBP"),
    ):
        X, y = _load_features(name, descriptor), load_collection(name).target
        permutation, scores = np.random.default_rng(0).permutation(len(y)), []
        for fraction in fractions:
            indices = permutation[: round(fraction * len(y))]
            neighbors = ssg.KNNGraph().fit(X[indices]).neighbors_
            scores.append(100 * neighbor_accuracy(neighbors, y[indices]))
        yield TITLES[name], descriptor, *scores


def main() -> None:
    tables = {
        "quality": evaluate_neighbors,
        "spread": evaluate_propagation,
        "classifiers": compare_classifiers,
        "combined": compare_combinations,
        "best": compare_view_sets,
        "growth": compare_collection_sizes,
    }
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument(
        "tables", nargs="*", help=f"any of {', '.join(tables)} (default: all)"
    )
    warnings.filterwarnings("ignore", "No label can reach")
    for name in parser.parse_args().tables or tables:
        rows = tables[name]()
        report_table(f"paper-{name}", next(rows), rows)


if __name__ == "__main__":
    main()
