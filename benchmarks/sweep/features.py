"""The calls that take features, labels or a graph."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx
import numpy as np
from scipy import stats
from scipy.sparse.csgraph import dijkstra
from sklearn.manifold import SpectralEmbedding
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsTransformer, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

import sklearn_ssgraph as ssg
from sklearn_ssgraph import metrics, model_selection, review

from . import Benchmark, list_estimators

SIZES = 300, 5000, 50_000
N_CLASSES = 25
VIEWS = [slice(0, 100), slice(100, None)]
ARGUMENTS = {"CombinedGraph": [VIEWS], "MultiGraphClassifier": [VIEWS]}


def make_samples(n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Pass overlapping, imbalanced classes through a random two-layer network."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 0.9, (N_CLASSES, 16))
    weights = rng.normal(size=(16, 128)), rng.normal(size=(128, 256))
    y_true = (N_CLASSES * rng.random(n_samples) ** 1.5).astype(int)
    latent = centers[y_true] + rng.normal(size=(n_samples, 16))
    hidden = np.tanh(latent @ weights[0] / 4)
    X = hidden @ weights[1] / 8 + rng.normal(0, 0.2, (n_samples, 256))
    return X.clip(0).astype(np.float32), y_true


def make_benchmarks(n_samples: int, output_directory: Path) -> Iterator[Benchmark]:
    """Fit on `n_samples` with 10% of the labels, and query a fifth as many new ones."""
    X, y_true = make_samples(n_samples + n_samples // 5)
    X, queries, y_true = X[:n_samples], X[n_samples:], y_true[:n_samples]
    y = model_selection.mask_labels(y_true, 0.1, random_state=0)

    baseline = KNeighborsTransformer(n_neighbors=10, metric="l1", n_jobs=-1)
    for builder in list_estimators("graph"):
        if builder is not ssg.StructuralSimilarityGraph:
            yield from _benchmark_estimator(
                builder, "transform", baseline, X, y, queries
            )
    baseline = LabelSpreading("knn", n_neighbors=10, n_jobs=-1)
    for classifier in list_estimators("propagation"):
        yield from _benchmark_estimator(classifier, "predict", baseline, X, y, queries)
    yield from _benchmark_review(X, y)
    yield from _benchmark_evaluation(X, y, y_true)
    yield from _benchmark_network(X, output_directory)


def _benchmark_estimator(
    model_class: type, method: str, baseline: Any, X: Any, y: Any, queries: Any
) -> Iterator[Benchmark]:
    name = model_class.__name__
    model = model_class(*ARGUMENTS.get(name, []))
    yield Benchmark(
        f"{name}.fit",
        partial(getattr(model, f"fit_{method}"), X, y),
        partial(getattr(baseline, "fit_transform", baseline.fit), X, y),
    )
    calls = (partial(getattr(each, method), queries) for each in (model, baseline))
    yield Benchmark(f"{name}.{method}", *calls)


def _benchmark_review(X: Any, y: Any) -> Iterator[Benchmark]:
    model = ssg.AutoGraphClassifier().fit(X, y)
    index = NearestNeighbors(n_neighbors=1, n_jobs=-1)
    baselines = {
        "novelty": lambda: index.fit(X[y >= 0]).kneighbors(X),
        "nearest_labeled": lambda: index.fit(X[y >= 0]).kneighbors(X, 6),
        "near_duplicates": lambda: index.fit(X).kneighbors(),
    }
    yield Benchmark("AutoGraphClassifier.relabel", partial(model.relabel, y))
    for name in review.__all__:
        call = partial(getattr(review, name), model)
        yield Benchmark(name, call, baselines.get(name))


def _benchmark_evaluation(X: Any, y: Any, y_true: Any) -> Iterator[Benchmark]:
    builder = ssg.RankKNNGraph()
    graph, neighbors = builder.fit_transform(X), builder.neighbors_
    pipeline = ssg.Pipeline([ssg.RankKNNGraph(), ssg.LGCClassifier()])
    grid = {"rankknngraph__k": [5, 10], "lgcclassifier__alpha": [0.5, 0.9]}
    yield Benchmark(
        "neighbor_accuracy",
        partial(metrics.neighbor_accuracy, neighbors, y_true),
        lambda: (y_true[neighbors] == y_true[:, None]).mean(),
    )
    yield Benchmark(
        "hubness",
        partial(metrics.hubness, graph),
        lambda: stats.skew(np.bincount(graph.indices)),
    )
    yield Benchmark(
        "mask_labels",
        partial(model_selection.mask_labels, y_true, 0.1),
        partial(train_test_split, y_true, train_size=0.1, stratify=y_true),
    )
    yield Benchmark(
        "LabeledKFold.split",
        lambda: list(model_selection.LabeledKFold().split(X, y_true)),
        lambda: list(StratifiedKFold(shuffle=True).split(X, y_true)),
    )
    yield Benchmark("Pipeline.fit", partial(pipeline.fit, X, y))
    yield Benchmark(
        "labeled_scorer", partial(metrics.labeled_scorer("accuracy"), pipeline, X, y)
    )
    yield Benchmark(
        "transductive_scores",
        partial(model_selection.transductive_scores, pipeline, X, y_true),
    )
    search = model_selection.TransductiveSearchCV(pipeline, grid)
    yield Benchmark("TransductiveSearchCV.fit", partial(search.fit, X, y))


def _benchmark_network(X: Any, output_directory: Path) -> Iterator[Benchmark]:
    network = ssg.SimilarityNetwork(ssg.RankKNNGraph())
    baseline = SpectralEmbedding(n_neighbors=10, eigen_solver="lobpcg", n_jobs=-1)
    yield Benchmark(
        "SimilarityNetwork.fit", partial(network.fit, X), partial(baseline.fit, X)
    )
    yield Benchmark("SimilarityNetwork.neighbors", partial(network.fit(X).neighbors, 0))
    yield Benchmark(
        "SimilarityNetwork.path",
        partial(network.path, 0, 1),
        partial(dijkstra, network.tree_, False, 0, True),
    )
    yield Benchmark(
        "SimilarityNetwork.to_networkx",
        network.to_networkx,
        partial(networkx.from_scipy_sparse_array, network.tree_),
    )
    yield Benchmark(
        "SimilarityNetwork.to_graphml",
        partial(network.to_graphml, output_directory / "map"),
    )
