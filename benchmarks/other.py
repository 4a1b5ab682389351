"""The end-to-end and search benchmarks, on features other than raw pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sklearn_ssgraph import LGCClassifier, RankKNNGraph
from sklearn_ssgraph.model_selection import transductive_scores

from .data import generate_feature_sets, sample_labels
from .harness import Result
from .search import time_knn_graph, time_rank_graph
from .whole import time_fit


def run_benchmarks() -> Iterator[Result]:
    for name, X, y_true in generate_feature_sets():
        yield time_fit(name, X, sample_labels(y_true), y_true)[0]
        exact = RankKNNGraph(algorithm="exact")
        graphs = exact.fit_transform(X), RankKNNGraph().fit_transform(X)
        result = time_rank_graph(name, X, exact.neighbors_)
        loss = _measure_accuracy_loss(*graphs, y_true)
        yield result._replace(
            note=f"{result.note}; {-loss:+.2f} points of accuracy",
            meets_constraints=result.meets_constraints and loss <= 0.2,
        )
        for metric in "l2", "cosine":
            yield time_knn_graph(name, X, metric, 1)


def _measure_accuracy_loss(exact: Any, approximate: Any, y_true: np.ndarray) -> float:
    """Return the percentage points lost on the approximate graph, over 10 splits."""
    scores = (
        transductive_scores(LGCClassifier(), graph, y_true, splits=10).mean()
        for graph in (exact, approximate)
    )
    return float(100 * np.subtract(*scores))
