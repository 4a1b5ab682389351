"""From the files of ETH-80 to labels, against Pillow, SciPy and scikit-learn."""

import warnings
from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
from PIL import Image
from sklearn.semi_supervised import LabelSpreading

from sklearn_ssgraph import GistTransformer, LGCClassifier, Pipeline, RankKNNGraph
from tests.descriptors import reference

from .data import load_collection, sample_labels, score_unlabeled
from .harness import Result, measure_seconds


def run_benchmarks() -> Iterator[Result]:
    eth80 = load_collection("eth80")
    y = sample_labels(eth80.target)
    model = Pipeline([GistTransformer(), RankKNNGraph(k=10), LGCClassifier()])
    baseline = LabelSpreading(kernel="knn", n_neighbors=10, n_jobs=-1)

    def fit_baseline(prefer: str) -> None:
        tasks = map(joblib.delayed(_extract_gist), np.array_split(eth80.paths, 32))
        with warnings.catch_warnings(action="ignore"):
            baseline.fit(np.vstack(joblib.Parallel(-1, prefer=prefer)(tasks)), y)

    seconds = measure_seconds(lambda: model.fit(eth80.paths, y))
    fit_baseline("processes")  # Starts the worker processes.
    baseline_seconds = min(
        measure_seconds(partial(fit_baseline, prefer), 1)
        for prefer in ("threads", "processes")
    )
    accuracies = (
        score_unlabeled(each.transduction_, y, eth80.target)
        for each in (model, baseline)
    )
    yield Result(
        "3,280 files of ETH-80 to labels",
        "Pillow, scipy.fft, LabelSpreading",
        seconds,
        baseline_seconds,
        3,
        "accuracy {:.1%}, baseline {:.1%}".format(*accuracies),
    )


def _extract_gist(paths: np.ndarray) -> np.ndarray:
    images = (
        Image.open(path).convert("L").resize((128, 128), Image.BILINEAR)
        for path in paths
    )
    return np.array(
        [reference.compute_gist(np.asarray(image, np.float32)) for image in images]
    )
