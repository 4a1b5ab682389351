"""The accuracy tables of the manual: ``python -m benchmarks.accuracy``."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import transductive_scores

from .data import extract_features, load_collection, load_fashion_mnist
from .harness import Rows, report_table

DESCRIPTORS = {
    "Gist": ssg.GistTransformer(),
    "TPLBP": ssg.TPLBPTransformer(),
    "dense SIFT": ssg.DenseSIFTBoF(),
}


def _load_features(name: str, descriptor: str) -> tuple[np.ndarray, np.ndarray]:
    return extract_features(name, DESCRIPTORS[descriptor]), load_collection(name).target


def _measure_accuracy(model: Any, X: Any, y: np.ndarray, **protocol: Any) -> float:
    """Return the mean transductive accuracy, in percent."""
    return 100 * transductive_scores(model, X, y, **protocol).mean()


def compare_descriptors() -> Rows:
    models = (
        ssg.Pipeline([ssg.RankKNNGraph(), ssg.LGCClassifier()]),
        LabelSpreading(kernel="knn", n_neighbors=10),
    )
    objects = [Path(path).name.split("-")[0] for path in load_collection("eth80").paths]
    for name, title, groups in (
        ("eth80", "ETH-80", None),
        ("eth80", "ETH-80, whole objects unlabeled", objects),
        ("cropped-pascal", "Cropped PASCAL", None),
        ("coil20", "COIL-20", None),
    ):
        for descriptor in DESCRIPTORS:
            X, y = _load_features(name, descriptor)
            scores = (_measure_accuracy(model, X, y, groups=groups) for model in models)
            yield title, descriptor, *(f"{score:.1f}" for score in scores)


def compare_classifiers() -> Rows:
    datasets = [
        _load_features(name, descriptor)
        for name in ("eth80", "cropped-pascal")
        for descriptor in DESCRIPTORS
    ]
    datasets += [_load_features("coil20", "Gist"), load_digits(return_X_y=True)]
    datasets.append([array[-10_000:] for array in load_fashion_mnist()])
    graphs_by_weights = [
        [(ssg.RankKNNGraph(weights=weights).fit_transform(X), y) for X, y in datasets]
        for weights in ("uniform", "gaussian")
    ]
    for model in (
        *map(ssg.LGCClassifier, (0.5, 0.8, 0.9, 0.99)),
        ssg.GFHFClassifier(),
        ssg.QCClassifier(),
        ssg.QCClassifier(1, epsilon=1e-6),
        ssg.DRClassifier(0.5),
        ssg.DRClassifier(),
    ):
        scores = (
            np.mean([_measure_accuracy(model, W, y, **protocol) for W, y in graphs])
            for graphs in graphs_by_weights
            for protocol in ({"fraction": 0.1}, {"per_class": 2})
        )
        yield f"``{model}``", *(f"{score:.1f}" for score in scores)


def main() -> None:
    warnings.simplefilter("ignore")
    header = "Collection", "Descriptor", "Defaults", "LabelSpreading"
    report_table("descriptors", header, compare_descriptors())
    budgets = "10% labeled", "2 per class"
    header = "Classifier", *budgets, *(f"{budget}, gaussian" for budget in budgets)
    report_table("classifiers", header, compare_classifiers())


if __name__ == "__main__":
    main()
