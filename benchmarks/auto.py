"""Accuracy with few labels, against baselines: ``python -m benchmarks.auto``."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    balanced_accuracy_score,
    pairwise_distances,
    roc_auc_score,
)
from sklearn.model_selection import cross_val_predict

import sklearn_ssgraph as ssg
from sklearn_ssgraph import review
from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph.model_selection import mask_labels

from .baselines import make_baselines
from .data import (
    MEMORY,
    draw_labels,
    extract_features,
    load_labeled_images,
    sample_labels,
    score_unlabeled,
)
from .features import HELD_OUT_COLLECTIONS, SELECTION_COLLECTIONS, load_features
from .harness import Rows, report_table

SEEDS = range(10)
# The centre crop is part of these feature sets, on which the classifier was tuned.
DESCRIPTORS = {
    "embedding": ssg.PretrainedEmbedding(
        size=126, resize_mode="crop", precision="float32"
    ),
    "Gist": ssg.GistTransformer(resize_mode="crop"),
    "dense SIFT": ssg.DenseSIFTBoF(),
    "PHOG": ssg.PHOGTransformer(),
}
TUNING_DATASETS = [
    (name, "embedding")
    for name in ("eth80", "cropped-pascal", "coil20", "fashion", "digits")
]
TUNING_DATASETS += [(name, "Gist") for name in ("eth80", "cropped-pascal", "coil20")]
TUNING_DATASETS += [("fashion", "pixels"), ("digits", "pixels")]
HELD_OUT_DATASETS = [
    ("eth80", "dense SIFT"),
    ("coil20", "PHOG"),
    ("vehicles", "Gist"),
    ("vehicles", "embedding"),
]
LABEL_BUDGETS = {
    "1": {"per_class": 1},
    "4": {"per_class": 4},
    "16": {"per_class": 16},
    "10%": {"fraction": 0.1},
}
LABELS_PER_CLASS = 1, 4, 16
N_COPIES = 12
COMPARISON_HEADER = "Score", "Baseline", "Baseline score"


class Comparison(NamedTuple):
    """The scores of `AutoGraphClassifier` and of the best baseline, in percent."""

    score: float
    baseline: str
    baseline_score: float
    calibration_error: float
    confidence: float


def _load_features(name: str, features: str) -> tuple[np.ndarray, np.ndarray]:
    images, y = load_labeled_images(name)
    if features == "pixels":
        return images.reshape(len(y), -1).astype(np.float32), y
    return extract_features(name, DESCRIPTORS[features]), y


@MEMORY.cache
def _score_baselines(
    X: Any, y_true: Any, labels_by_budget: Any, metric: Any
) -> dict[str, np.ndarray]:
    """Return the mean score of each baseline at each label budget."""
    return {
        name: np.array(
            [
                [metric(y_true[y < 0], predict(y)[y < 0]) for y in label_sets]
                for label_sets in labels_by_budget
            ]
        ).mean(axis=1)
        for name, predict in make_baselines(X).items()
    }


def _compute_calibration_error(confidence: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the expected calibration error over 10 bins."""
    bins = np.minimum(10 * confidence, 9).astype(int)
    return abs(np.bincount(bins, confidence - is_correct)).sum() / len(bins)


def _compare_with_baselines(
    X: Any, y_true: Any, labels_by_budget: Any, metric: Any = accuracy_score
) -> list[Comparison]:
    """Return a comparison for each budget, averaged over its masked label arrays."""
    baseline_scores = _score_baselines(X, y_true, labels_by_budget, metric)
    model, comparisons = ssg.AutoGraphClassifier().fit(X, labels_by_budget[0][0]), []
    for index, label_sets in enumerate(labels_by_budget):
        results = []
        for y in label_sets:
            predicted, expected = model.relabel(y).transduction_[y < 0], y_true[y < 0]
            confidence = model.confidence_[y < 0]
            error = _compute_calibration_error(confidence, predicted == expected)
            results.append((metric(expected, predicted), error, confidence.mean()))
        score, error, confidence = np.mean(results, axis=0)
        best = max(baseline_scores, key=lambda name: baseline_scores[name][index])
        best_score = baseline_scores[best][index]
        comparisons.append(
            Comparison(100 * score, best, 100 * best_score, error, 100 * confidence)
        )
    return comparisons


def _compare_on_dataset(name: str, features: str) -> list[Comparison]:
    X, y_true = _load_features(name, features)
    labels_by_budget = [
        [mask_labels(y_true, **budget, random_state=seed) for seed in SEEDS]
        for budget in LABEL_BUDGETS.values()
    ]
    return _compare_with_baselines(X, y_true, labels_by_budget)


def _compare_on_photographs(name: str) -> list[Comparison]:
    X, y_true = load_features(name)
    labels_by_budget = [
        [draw_labels(y_true, per_class, seed) for seed in SEEDS]
        for per_class in LABELS_PER_CLASS
    ]
    return _compare_with_baselines(X, y_true, labels_by_budget)


def compare_on_photographs() -> Rows:
    yield "Data", "Labels per class", "Confidence", *COMPARISON_HEADER, "Fewer errors"
    names, reductions = SELECTION_COLLECTIONS + HELD_OUT_COLLECTIONS, []
    table = joblib.Parallel(-1)(map(joblib.delayed(_compare_on_photographs), names))
    for name, comparisons in zip(names, table, strict=True):
        for per_class, each in zip(LABELS_PER_CLASS, comparisons, strict=True):
            reductions.append(1 - (100 - each.score) / (100 - each.baseline_score))
            yield name, per_class, each.confidence, *each[:3], f"{reductions[-1]:.1%}"
    yield "Mean", "", "", "", "", "", f"{np.mean(reductions):.1%}"


def compare_label_budgets(datasets: list[tuple[str, str]]) -> Rows:
    yield "Data", "Features", *LABEL_BUDGETS
    for dataset in datasets:
        _load_features(*dataset)  # Cached on all cores, before each dataset gets one.
    compare = joblib.delayed(_compare_on_dataset)
    table = joblib.Parallel(-1)(compare(*dataset) for dataset in datasets)
    template = "{0.score:.1f} ({0.baseline_score:.1f}, {0.baseline})"
    for dataset, comparisons in zip(datasets, table, strict=True):
        yield *dataset, *map(template.format, comparisons)
    numbers = np.array(table, object)[:, :, [0, 2, 3]].astype(float)
    scores, baseline_scores, calibration_errors = numbers.T
    reductions = 1 - (100 - scores) / np.maximum(100 - baseline_scores, 0.01)
    reductions[np.minimum(scores, baseline_scores) > 99.99] = 0
    yield (
        "Error reduction",
        f"{reductions.mean():.1%}",
        *(f"{reduction:.1%}" for reduction in reductions.mean(axis=1)),
    )
    n_worse = (scores < baseline_scores - 0.5).sum(axis=1)
    yield "Cells over 0.5 below the baseline", n_worse.sum(), *n_worse
    yield (
        "Calibration error",
        f"{calibration_errors[1:].mean():.3f} with 4 or more",
        *(f"{error:.3f}" for error in calibration_errors.mean(axis=1)),
    )


def evaluate_hard_cases() -> Rows:
    def compare_balanced(X: Any, y_true: Any, label_sets: Any) -> tuple[Any, ...]:
        metric = balanced_accuracy_score
        return _compare_with_baselines(X, y_true, [label_sets], metric)[0][:3]

    yield "Case, by balanced accuracy", "Features", *COMPARISON_HEADER
    class_sizes = np.geomspace(1000, 10, 10).round().astype(int)
    for features in "embedding", "pixels":
        X, y_true = _load_features("fashion", features)
        indices = np.concatenate(
            [np.flatnonzero(y_true == c)[:size] for c, size in enumerate(class_sizes)]
        )
        X, y_true = X[indices], y_true[indices]
        label_sets = [
            np.where(np.random.default_rng(seed).permutation(len(X)) < 50, y_true, -1)
            for seed in SEEDS
        ]
        case = "Fashion-MNIST at 100 to 1, 50 random labels"
        yield case, features, *compare_balanced(X, y_true, label_sets)
    paths, _ = load_labeled_images("eth80")
    objects = [Path(path).name.split("-")[0] for path in paths]
    for features in "embedding", "Gist":
        X, y_true = _load_features("eth80", features)
        label_sets = [
            mask_labels(y_true, 0.1, groups=objects, random_state=seed)
            for seed in SEEDS
        ]
        case = "ETH-80, whole objects unlabeled"
        yield case, features, *compare_balanced(X, y_true, label_sets)
    for features in "embedding", "Gist":
        X, y_true = _extract_jittered_features(DESCRIPTORS[features])
        score, baseline_score = (
            _score_first_copies(X, y_true, step) for step in (1, N_COPIES)
        )
        case = f"{N_COPIES} jittered copies of each of 219 ETH-80 images"
        yield case, features, score, "without copies", baseline_score


@MEMORY.cache
def _extract_jittered_features(descriptor: Any) -> tuple[np.ndarray, np.ndarray]:
    """Shift each copy by about a pixel, vary its brightness by 3%, and add noise."""
    paths, y_true = (array[::15] for array in load_labeled_images("eth80"))
    rng, copies = np.random.default_rng(0), []
    for image in np.moveaxis(check_images(paths).read_rgb((128, 128)), 1, -1):
        for _ in range(N_COPIES):
            shift = [*rng.normal(0, 1, 2), 0]
            shifted = ndimage.shift(image, shift, order=1, mode="nearest")
            noisy = shifted * rng.normal(1, 0.03) + rng.normal(0, 0.01, image.shape)
            copies.append(np.rint(255 * noisy.clip(0, 1)).astype(np.uint8))
    return descriptor.fit_transform(np.array(copies)), y_true.repeat(N_COPIES)


def _score_first_copies(X: np.ndarray, y_true: np.ndarray, step: int) -> float:
    """Fit on ``X[::step]``, and return the balanced accuracy on each first copy."""
    expected = y_true[::N_COPIES]
    label_sets = np.full((len(SEEDS), len(y_true)), -1)
    label_sets[:, ::N_COPIES] = [
        mask_labels(expected, per_class=4, random_state=seed) for seed in SEEDS
    ]
    model, scores = ssg.AutoGraphClassifier().fit(X[::step], label_sets[0, ::step]), []
    for y in label_sets:
        predicted = model.relabel(y[::step]).transduction_[:: N_COPIES // step]
        mask = y[::N_COPIES] < 0
        scores.append(balanced_accuracy_score(expected[mask], predicted[mask]))
    return 100 * np.mean(scores)


def evaluate_review() -> Rows:
    yield "Task, on embeddings", "Data", *COMPARISON_HEADER
    for name in "eth80", "cropped-pascal":
        X, y_true = _load_features(name, "embedding")
        model = ssg.AutoGraphClassifier().fit(X, sample_labels(y_true))
        results = [_score_active_learning(model, y_true, seed) for seed in SEEDS]
        score, baseline_score = np.mean(results, axis=0)
        task = "accuracy from 20 random and 4 × 20 suggested labels"
        yield task, name, score, "200 random labels", baseline_score
        results = [_score_label_issues(model, X, y_true, seed) for seed in SEEDS]
        score, baseline_score = np.mean(results, axis=0)
        task = "average precision on flipped labels"
        yield task, name, score, "cleanlab", baseline_score
    X, y_true = _load_features("eth80", "embedding")
    model = ssg.AutoGraphClassifier().fit(X, sample_labels(y_true))
    results = np.array(
        [
            [_score_novelty(model, X, y_true, novel_class, seed) for seed in SEEDS]
            for novel_class in range(8)
        ]
    )
    scores, baseline_scores, _ = results.mean(axis=1).T
    baseline, worst = "distance to the nearest label", scores.argmin()
    task = "AUROC for a class without labels"
    yield f"{task}, mean", "eth80", scores.mean(), baseline, baseline_scores.mean()
    yield f"{task}, minimum", "eth80", scores[worst], baseline, baseline_scores[worst]
    task = "suggestions until that class is reached, maximum"
    yield task, "eth80", int(results[..., 2].max()), "", ""


def _score_active_learning(
    model: Any, y_true: np.ndarray, seed: int
) -> tuple[float, float]:
    """Return the accuracy from 20 random and 80 suggested labels, and 200 random."""

    def relabel_and_score(indices: np.ndarray) -> float:
        y = np.where(np.isin(np.arange(len(y_true)), indices), y_true, -1)
        return 100 * score_unlabeled(model.relabel(y).transduction_, y, y_true)

    random_indices = np.random.default_rng(seed).permutation(len(y_true))[:200]
    indices = random_indices[:20]
    while len(indices) < 100:
        relabel_and_score(indices)
        indices = np.append(indices, review.suggest_labels(model, 20))
    return relabel_and_score(indices), relabel_and_score(random_indices)


def _score_label_issues(
    model: Any, X: Any, y_true: np.ndarray, seed: int
) -> tuple[float, float]:
    """Return the average precision of `label_issues` and cleanlab on flipped labels."""
    from cleanlab.rank import get_label_quality_scores

    y, n_classes = sample_labels(y_true, seed), y_true.max() + 1
    rng, labeled = np.random.default_rng(seed), np.flatnonzero(y >= 0)
    flipped = rng.choice(labeled, len(labeled) // 10, replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, n_classes, len(flipped))) % n_classes
    indices, error_scores = review.label_issues(model.relabel(y), return_scores=True)
    score = average_precision_score(np.isin(indices, flipped), error_scores)
    # The baseline gets the best of two values of C and of its three scoring methods.
    baseline_scores = []
    for C in 1, 10:
        probabilities = cross_val_predict(
            LogisticRegression(C=C), X[labeled], y[labeled], method="predict_proba"
        )
        for method in (
            "self_confidence",
            "normalized_margin",
            "confidence_weighted_entropy",
        ):
            quality = get_label_quality_scores(y[labeled], probabilities, method=method)
            is_flipped = np.isin(labeled, flipped)
            baseline_scores.append(average_precision_score(is_flipped, -quality))
    return 100 * score, 100 * max(baseline_scores)


def _score_novelty(
    model: Any, X: Any, y_true: np.ndarray, novel_class: int, seed: int
) -> tuple[float, ...]:
    """Remove the labels of `novel_class`, and score its detection.

    Return the AUROC of `novelty`, that of the distance to the nearest label, and the
    1-based rank of the first suggestion in the class.
    """
    is_novel = y_true == novel_class
    y = np.where(is_novel, -1, sample_labels(y_true, seed))
    novelty = review.novelty(model.relabel(y))[y < 0]
    distances = pairwise_distances(X[y < 0], X[y >= 0]).min(axis=1)
    rank = np.append(is_novel[review.suggest_labels(model, 20)], True).argmax() + 1
    scores = (roc_auc_score(is_novel[y < 0], each) for each in (novelty, distances))
    return *(100 * score for score in scores), rank


def main() -> None:
    tables = {
        "photographs": compare_on_photographs,
        "grid": partial(compare_label_budgets, TUNING_DATASETS),
        "untuned": partial(compare_label_budgets, HELD_OUT_DATASETS),
        "hard": evaluate_hard_cases,
        "reviewing": evaluate_review,
    }
    parser = argparse.ArgumentParser("python -m benchmarks.auto", description=__doc__)
    parser.add_argument(
        "tables", nargs="*", help=f"any of {', '.join(tables)} (default: all)"
    )
    for name in parser.parse_args().tables or tables:
        rows = tables[name]()
        report_table(f"auto-{name}", next(rows), rows)


if __name__ == "__main__":
    main()
