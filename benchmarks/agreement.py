"""Invariance of accuracy to the input's form: ``python -m benchmarks.agreement``."""

from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

import sklearn_ssgraph as ssg

from .data import load_fashion_mnist, sample_labels, score_unlabeled
from .harness import Rows, report_table
from .sweep.features import make_samples

SIZES = 400, 1200, 5000
SEEDS = range(3)
TRANSFORMS = "Shuffled", "Renamed", "Scaled", "float32", "Sparse"


def _measure_changes(model: Any, X: Any, y_true: np.ndarray, seed: int) -> np.ndarray:
    """Return the absolute change in accuracy under each of `TRANSFORMS`, in points."""
    y = sample_labels(y_true, seed)
    permutation = np.random.default_rng(seed).permutation(len(X))
    max_label = y_true.max()
    predictions = (
        model.fit_predict(X, y),
        model.fit_predict(X[permutation], y[permutation])[permutation.argsort()],
        max_label - model.fit_predict(X, np.where(y < 0, y, max_label - y)),
        model.fit_predict(X * 1000.1, y),
        model.fit_predict(X.astype(np.float32), y),
        model.fit_predict(sparse.csr_array(X), y),
    )
    baseline, *scores = (score_unlabeled(y_pred, y, y_true) for y_pred in predictions)
    return 100 * abs(np.array(scores) - baseline)


def measure_invariance() -> Rows:
    datasets = load_fashion_mnist(), make_samples(max(SIZES))
    for name in "LGC", "GFHF", "QC", "DR", "Poisson", "AutoGraph":
        model = getattr(ssg, f"{name}Classifier")()
        if "graph" in model.get_params():  # graph="auto" reads sparse X as a graph.
            model.set_params(graph=ssg.RankKNNGraph())
        changes = [
            _measure_changes(model, X[:size].astype(float), y_true[:size], seed)
            for (X, y_true), size, seed in product(datasets, SIZES, SEEDS)
        ]
        max_changes = (f"{change:.2f}" for change in np.max(changes, axis=0))
        yield name, *max_changes, str((np.array(changes) > 0.2).sum())


if __name__ == "__main__":
    header = "Classifier", *TRANSFORMS, "Cases over 0.2"
    report_table("agreement", header, measure_invariance())
