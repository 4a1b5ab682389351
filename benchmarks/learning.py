"""The times of `AutoGraphClassifier` and the grid search."""

from collections.abc import Iterator
from functools import partial

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import TransductiveSearchCV

from .data import load_collection, load_fashion_mnist, sample_labels, score_unlabeled
from .harness import Result, measure_seconds


def run_benchmarks() -> Iterator[Result]:
    X, y_true = load_fashion_mnist()
    y, models = sample_labels(y_true), (ssg.AutoGraphClassifier(), ssg.LGCClassifier())
    times = [measure_seconds(partial(model.fit, X, y), 1) for model in models]
    accuracies = (score_unlabeled(model.transduction_, y, y_true) for model in models)
    note = "accuracy {:.1%}, baseline {:.1%}".format(*accuracies)
    name = "AutoGraphClassifier: Fashion-MNIST"
    yield Result(name, "LGCClassifier", *times, 1 / 3, note)

    eth80 = load_collection("eth80")
    pipeline = ssg.Pipeline(
        [ssg.GistTransformer(), ssg.RankKNNGraph(), ssg.LGCClassifier()]
    )
    grid = {
        "rankknngraph__k": [3, 5, 10, 20, 40],
        "lgcclassifier__alpha": [0.5, 0.8, 0.95],
    }
    y = sample_labels(eth80.target)
    times = [
        measure_seconds(partial(model.fit, eth80.paths, y), 1)
        for model in (TransductiveSearchCV(pipeline, grid), pipeline)
    ]
    name = "grid search of 5 k, 3 α and 5 folds: ETH-80"
    yield Result(name, "one fit", *times, 1 / 1.5)
