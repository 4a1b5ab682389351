"""End-to-end `fit` and `predict`, against `LabelSpreading` and GraphLearning."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import graphlearning
import numpy as np
from sklearn.semi_supervised import LabelSpreading

from sklearn_ssgraph import LGCClassifier, RankKNNGraph

from .data import load_fashion_mnist, sample_labels, score_unlabeled
from .harness import Result, measure_seconds


def run_benchmarks() -> Iterator[Result]:
    X, y_true = load_fashion_mnist()
    y = sample_labels(y_true)
    result, model, baseline = time_fit("Fashion-MNIST", X, y, y_true)
    accuracy = score_unlabeled(model.transduction_, y, y_true)
    yield result._replace(meets_constraints=accuracy >= 0.84)

    labeled, predictions = np.flatnonzero(y >= 0), []

    def fit_laplace() -> None:
        laplace = graphlearning.ssl.laplace(graphlearning.weightmatrix.knn(X, 10))
        predictions.append(laplace.fit_predict(labeled, y[labeled]))

    times = result.seconds, measure_seconds(fit_laplace, 1)
    note = f"baseline accuracy {score_unlabeled(predictions[0], y, y_true):.1%}"
    yield Result(result.name, "GraphLearning, Laplace", *times, 3, note)

    for n_queries in 1, 10_000:
        # Shifted by a pixel, so that no query is a training sample.
        queries = np.roll(X[:n_queries], 1, axis=1)
        times = [
            measure_seconds(partial(each.predict, queries))
            for each in (model, baseline)
        ]
        yield Result(f"predict, batch of {n_queries:,}", "LabelSpreading", *times, 2)


def time_fit(
    name: str, X: Any, y: np.ndarray, y_true: np.ndarray
) -> tuple[Result, LGCClassifier, LabelSpreading]:
    """Time LGC against `LabelSpreading`; return the result and both fitted models."""
    model = LGCClassifier(graph=RankKNNGraph())
    baseline = LabelSpreading(kernel="knn", n_neighbors=10, n_jobs=-1)
    seconds = measure_seconds(lambda: model.fit(X, y))
    with warnings.catch_warnings(action="ignore"):
        baseline_seconds = measure_seconds(lambda: baseline.fit(X, y), 1)
    accuracies = (
        score_unlabeled(each.transduction_, y, y_true) for each in (model, baseline)
    )
    note = "accuracy {:.1%}, baseline {:.1%}".format(*accuracies)
    name = f"end-to-end fit: {name}"
    result = Result(name, "LabelSpreading", seconds, baseline_seconds, 10, note)
    return result, model, baseline
