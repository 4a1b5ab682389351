"""Graph builders against scikit-learn, faiss and pynndescent."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np
from pynndescent import NNDescent
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from sklearn_ssgraph import KNNGraph, RankKNNGraph

from .data import load_fashion_mnist
from .harness import Result, measure_seconds

K = 10


def run_benchmarks() -> Iterator[Result]:
    X, _ = load_fashion_mnist()
    exact_neighbors = RankKNNGraph(algorithm="exact").fit(X).neighbors_
    yield time_rank_graph("Fashion-MNIST", X, exact_neighbors)
    for size in 1000, 3000, 10_000, 30_000, 70_000:
        min_speedup = 2 if size == 70_000 else 1
        for metric in "l2", "cosine":
            yield time_knn_graph(f"{size:,} samples", X[:size], metric, min_speedup)


def time_rank_graph(name: str, X: Any, exact_neighbors: np.ndarray) -> Result:
    """Time the default rank graph, and measure its recall of `exact_neighbors`."""
    builder = RankKNNGraph()
    seconds = measure_seconds(lambda: builder.fit_transform(X))
    is_match = builder.neighbors_[:, :, None] == exact_neighbors[:, None]
    recall = is_match.any(axis=2).mean()
    _compile_nndescent(X, "manhattan")
    return Result(
        f"rank graph, depth 800: {name}",
        "pynndescent, L1, depth 100",
        seconds,
        measure_seconds(lambda: _search_nndescent(X, "manhattan", 100), 1),
        4,
        f"edge recall {recall:.1%}",
        recall >= 0.95,
    )


def time_knn_graph(name: str, X: Any, metric: str, min_speedup: float) -> Result:
    """Time `KNNGraph` against the fastest baseline that reaches the same recall."""
    builder = KNNGraph(metric=metric)
    seconds = measure_seconds(lambda: builder.fit_transform(X), 5)
    compute_recall = _make_recall_scorer(X, metric)
    recall = compute_recall(builder.neighbors_)
    times: dict[str, float] = {}
    for baseline, searches in _make_baselines(X, metric).items():
        for search in searches:
            start = time.perf_counter()
            neighbors = search()
            # Its remaining settings are slower. The margin allows for a cold start.
            if time.perf_counter() - start > 1.5 * min(times.values(), default=np.inf):
                break
            # A recall within 0.5 percentage points counts as equal.
            if compute_recall(neighbors) >= recall - 0.005:
                n_repeats = 3 if X.shape[0] <= 10_000 else 1
                times[baseline] = measure_seconds(search, n_repeats)
                break
    fastest = min(times, key=times.__getitem__)
    name, note = f"KNNGraph, {metric}: {name}", f"recall {recall:.1%}"
    return Result(name, fastest, seconds, times[fastest], min_speedup, note)


def _make_baselines(X: Any, metric: str) -> dict[str, list[Callable[[], np.ndarray]]]:
    """Return each baseline's searches, in increasing order of time and recall."""

    def prepare_vectors() -> Any:
        return normalize(X) if metric == "cosine" else X

    def search_scikit_learn() -> np.ndarray:
        index = NearestNeighbors(n_neighbors=K, algorithm="brute", n_jobs=-1)
        return index.fit(prepare_vectors()).kneighbors(return_distance=False)

    def search_faiss_flat() -> np.ndarray:
        return faiss.knn(vectors := prepare_vectors(), vectors, K + 1)[1]

    def search_faiss_ivf(n_probe: int) -> np.ndarray:
        vectors = prepare_vectors()
        index = faiss.index_factory(X.shape[1], f"IVF{int(len(X) ** 0.5)},Flat")
        index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 5, 1, n_probe
        index.train(vectors)
        index.add(vectors)
        return index.search(vectors, K + 1)[1]

    baselines = {}
    if X.shape[0] <= 30_000:  # With more samples, brute force is far slower.
        baselines["scikit-learn"] = [search_scikit_learn]
        if not sparse.issparse(X):
            baselines["faiss"] = [search_faiss_flat]
    metric_name = {"l2": "euclidean"}.get(metric, metric)
    _compile_nndescent(X, metric_name)
    baselines["pynndescent"] = [
        partial(_search_nndescent, X, metric_name, k) for k in (K + 1, 15, 20, 30, 45)
    ]
    if not sparse.issparse(X):
        baselines["faiss IVF"] = [
            partial(search_faiss_ivf, n_probe) for n_probe in (4, 6, 8, 12, 16, 24, 32)
        ]
    return baselines


def _make_recall_scorer(X: Any, metric: str) -> Callable[[np.ndarray], float]:
    """Return a function that computes the recall of neighbour lists, on 1,000 rows.

    Any sample within the k-th distance counts, because duplicates tie.
    """
    indices = np.random.default_rng(0).choice(X.shape[0], 1000, replace=False)
    distances = pairwise_distances(X[indices].astype(float), X.astype(float), metric)
    distances[np.arange(1000), indices] = np.inf
    thresholds = np.partition(distances, K - 1)[:, [K - 1]] * (1 + 1e-6) + 1e-6

    def compute_recall(neighbors: np.ndarray) -> float:
        is_hit = np.take_along_axis(distances, neighbors[indices], 1) <= thresholds
        return float(np.minimum(is_hit.sum(axis=1), K).mean() / K)

    return compute_recall


def _search_nndescent(X: Any, metric: str, k: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return NNDescent(X, metric, n_neighbors=k, n_jobs=-1).neighbor_graph[0]


def _compile_nndescent(X: Any, metric: str) -> None:
    """Trigger pynndescent's JIT compilation, which depends on the shape of `X`."""
    _search_nndescent(X, metric, K)
