"""The effect of rejections on other samples: ``python -m benchmarks.rejections``."""

from itertools import product

import numpy as np

import sklearn_ssgraph as ssg

from .data import draw_labels
from .features import load_features
from .harness import Rows, report_table

LABELS_PER_CLASS, N_DECISIONS, N_SEEDS = (2, 8), (50, 200), 2
# Whether the person confirms correct predictions, and starts at the least confident.
SCENARIOS = {
    "reviews the least confident": (True, True),
    "reviews at random": (True, False),
    "rejects the least confident errors": (False, True),
    "rejects random errors": (False, False),
}


def _simulate_review(
    model: ssg.AutoGraphClassifier,
    y_true: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    predicted: np.ndarray,
) -> np.ndarray:
    """Return the error and overconfidence on the samples outside `y` and `order`.

    The wrong predictions in `order` are ignored, rejected, or labeled.
    """
    is_reviewed = np.isin(np.arange(len(y)), order)
    is_other, is_correct = (y < 0) & ~is_reviewed, predicted == y_true
    confirmed = np.where(is_reviewed & is_correct, y_true, y)
    rejections = [(index, predicted[index]) for index in order[~is_correct[order]]]
    labeled, results = np.where(is_reviewed, y_true, y), []
    for labels, pairs in (confirmed, None), (confirmed, rejections), (labeled, None):
        model.relabel(labels, rejections=pairs)
        error = (model.transduction_ != y_true)[is_other].mean()
        results.append((error, model.confidence_[is_other].mean() - (1 - error)))
    return 100 * np.transpose(results)


def _generate_rows() -> Rows:
    collections = {name: load_features(name) for name in ("pets", "trashnet")}
    X, y_true = collections["trashnet"]
    is_kept = np.isin(y_true, [1, 4])
    collections["glass or plastic"] = X[is_kept], (y_true[is_kept] == 4).astype(int)
    collections["eth80"] = load_features("eth80")
    for name, (X, y_true) in collections.items():
        model = ssg.AutoGraphClassifier().fit(X, draw_labels(y_true, 1, 0))
        results: dict[str, list[np.ndarray]] = {title: [] for title in SCENARIOS}
        for per_class, seed in product(LABELS_PER_CLASS, range(N_SEEDS)):
            y = draw_labels(y_true, per_class, seed)
            predicted, confidence = model.relabel(y).transduction_, model.confidence_
            for title, (confirms, is_sorted) in SCENARIOS.items():
                samples = np.flatnonzero(y < 0 if confirms else predicted != y_true)
                samples = np.random.default_rng(seed).permutation(samples)
                if is_sorted:
                    samples = samples[np.argsort(confidence[samples])]
                for count in N_DECISIONS:
                    order = samples[: min(count, len(samples) // 2)]
                    result = _simulate_review(model, y_true, y, order, predicted)
                    results[title].append(result)
        for title, values in results.items():
            errors, gaps = np.mean(values, axis=0)
            yield name, title, *errors, "{:+.1f} / {:+.1f}".format(*gaps[:2])


if __name__ == "__main__":
    header = "Collection", "The person", "Ignored", "Rejected", "Labeled"
    report_table("rejections", (*header, "Confidence − accuracy"), _generate_rows())
