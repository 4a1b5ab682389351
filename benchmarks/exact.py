"""Exact L1 and χ² neighbour search against faiss and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import faiss
import joblib
import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.utils import gen_batches

from sklearn_ssgraph import KNNGraph

from .harness import Result, measure_seconds

K = 10


def run_benchmarks() -> Iterator[Result]:
    X = np.random.default_rng(0).random((10_000, 2000), np.float32)

    def search_chi2_batch(batch: slice) -> np.ndarray:
        distances = -additive_chi2_kernel(X[batch], X)
        return np.argpartition(distances, K)[:, : K + 1].copy()

    def search_chi2() -> object:
        tasks = map(joblib.delayed(search_chi2_batch), gen_batches(len(X), 32))
        return joblib.Parallel(-1, prefer="threads")(tasks)

    for metric, baseline, run_baseline in (
        ("l1", "faiss", lambda: faiss.knn(X, X, K + 1, faiss.METRIC_L1)),
        ("chi2", "scikit-learn", search_chi2),
    ):
        builder = KNNGraph(metric=metric, algorithm="exact")
        seconds = measure_seconds(partial(builder.fit_transform, X), 2)
        name = f"exact {metric}, {len(X):,} × {X.shape[1]:,}"
        yield Result(name, baseline, seconds, measure_seconds(run_baseline, 1), 3)
