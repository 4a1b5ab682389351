"""Active learning with logistic regression, by five published query strategies.

These are the baselines of the labeling loop. Each starts without labels, and receives
the true labels of the samples that it selects, until a fifth of the set is labeled.
"""

import heapq
import warnings
from collections.abc import Callable
from functools import cache

import joblib
import numpy as np
from scipy.special import softmax
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import DropQuery, ProbCover, TypiClust
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from .data import EMBEDDING_FILE
from .features import HELD_OUT_COLLECTIONS, SELECTION_COLLECTIONS, load_features

COLLECTIONS = SELECTION_COLLECTIONS + HELD_OUT_COLLECTIONS
N_SEEDS = 10
DISCOVERY_LABEL_COUNTS = 100, 200, 400
# The lowest errors of margin sampling on `SELECTION_COLLECTIONS`, of C from 3 to 1000,
# with and without class weights, on centred unit vectors and standardized columns.
LEARNER_PARAMETERS = {"C": 30, "class_weight": "balanced", "max_iter": 1000}
# Keyed by the features and `LEARNER_PARAMETERS`. Delete it after changing a peer.
LOOP_MEMORY = joblib.Memory(EMBEDDING_FILE.parent / "peer_loops", verbose=0)

# Maps the labels so far, their model (if any) and a batch size to unlabeled indices.
Selector = Callable[[np.ndarray, LogisticRegression | None, int], np.ndarray]

_load_features = cache(load_features)


def list_label_counts(n_samples: int) -> np.ndarray:
    """Return the number of labels after each batch; the last is ``n_samples // 5``."""
    batch_size, budget = int(np.clip(round(n_samples / 60), 20, 40)), n_samples // 5
    return np.append(np.arange(batch_size, budget, batch_size), budget)


def run_peer_loop(name: str, peer: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return label counts, and the percentage of all labels that is wrong at each.

    The given labels count as correct. `MODEL_FREE_PEERS` are evaluated after every
    fourth batch, counted from the last, and the others after every batch.
    """
    return _run_cached_loop(*_load_features(name), peer, seed, LEARNER_PARAMETERS)


def count_peer_seeds(peer: str) -> int:
    """Return the number of seeds; model-free peers are slow, and far from the best."""
    return 2 if peer in MODEL_FREE_PEERS else N_SEEDS


def count_farthest_first_classes(name: str, seed: int) -> np.ndarray:
    """Return the number of classes found after each of `DISCOVERY_LABEL_COUNTS`."""
    X, y_true = _load_features(name)
    X = _center_and_normalize(X)
    indices = [np.random.default_rng(seed).integers(len(X))]
    max_similarities = np.full(len(X), -np.inf, np.float32)
    while len(indices) < DISCOVERY_LABEL_COUNTS[-1]:
        np.maximum(max_similarities, X @ X[indices[-1]], out=max_similarities)
        indices.append(max_similarities.argmin())
    return np.array([len(set(y_true[indices[:n]])) for n in DISCOVERY_LABEL_COUNTS])


@LOOP_MEMORY.cache
def _run_cached_loop(
    X: np.ndarray, y_true: np.ndarray, peer: str, seed: int, parameters: dict
) -> tuple[np.ndarray, np.ndarray]:
    with warnings.catch_warnings(action="ignore"):
        return _simulate_loop(_center_and_normalize(X), y_true, peer, seed)


def _simulate_loop(
    X: np.ndarray, y_true: np.ndarray, peer: str, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    select_batch = PEERS[peer](X, np.unique(y_true), seed)
    label_counts = list_label_counts(len(X))
    step = 4 if peer in MODEL_FREE_PEERS else 1
    evaluated_counts = label_counts[::-step][::-1]
    y, model, errors = np.full(len(X), -1), None, []
    for count in label_counts:
        indices = select_batch(y, model, int(count - np.sum(y >= 0)))
        y[indices] = y_true[indices]
        assert np.sum(y >= 0) == count, f"{peer} selected a sample twice"
        if count in evaluated_counts:
            model = _fit_learner(X[y >= 0], y[y >= 0])
            errors.append(100 * np.mean((model.predict(X) != y_true) & (y < 0)))
    return evaluated_counts, np.array(errors)


def _center_and_normalize(X: np.ndarray) -> np.ndarray:
    return normalize(X - X.mean(axis=0))


def _fit_learner(X: np.ndarray, y: np.ndarray) -> LogisticRegression:
    return LogisticRegression(**LEARNER_PARAMETERS).fit(X, y)


def _compute_margins(probabilities: np.ndarray) -> np.ndarray:
    second, first = np.partition(probabilities, -2)[:, -2:].T
    return first - second


def _make_margin_selector(X: np.ndarray, classes: np.ndarray, seed: int) -> Selector:
    def select_batch(y, model, batch_size):
        if model is None:
            return np.random.default_rng(seed).choice(len(X), batch_size, replace=False)
        margins = np.where(y < 0, _compute_margins(model.predict_proba(X)), np.inf)
        return np.argsort(margins, kind="stable")[:batch_size]

    return select_batch


def _make_herding_selector(X: np.ndarray, classes: np.ndarray, seed: int) -> Selector:
    """Implement uncertainty herding (Bae, Oliveira and Sutherland, ICLR 2025).

    The Gaussian kernel's bandwidth is 1, and then the least distance between two
    labeled samples. The seed affects only the split for temperature scaling.
    """
    rng = np.random.default_rng(seed)
    squared_distances = np.maximum(2 - 2 * (X @ X.T), 0)
    kernel = np.empty_like(squared_distances)

    def select_batch(y, model, batch_size):
        labeled = np.flatnonzero(y >= 0)
        uncertainties, squared_bandwidth = np.ones(len(X), np.float32), 1.0
        if model is not None:
            temperature = _select_temperature(X[labeled], y[labeled], rng)
            logits = model.predict_log_proba(X) / temperature
            uncertainties = (1 - _compute_margins(softmax(logits, axis=1))) * (y < 0)
            pairs = squared_distances[np.ix_(labeled, labeled)]
            squared_bandwidth = pairs[pairs > 1e-5].min()  # Without duplicates.
        np.divide(squared_distances, -squared_bandwidth, out=kernel)
        np.exp(kernel.clip(-60, out=kernel), out=kernel)  # Subnormals are slow.
        return _maximize_coverage(kernel, uncertainties, labeled, batch_size)

    return select_batch


def _select_temperature(
    X: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> float:
    """Minimize the expected calibration error on a held-out fifth of the labels."""
    test, train = np.split(rng.permutation(len(y)), [len(y) // 5])
    model = _fit_learner(X[train], y[train])
    logits = model.predict_log_proba(X[test])
    is_correct = model.predict(X[test]) == y[test]

    def compute_calibration_error(temperature: float) -> float:
        confidences = softmax(logits / temperature, axis=1).max(axis=1)
        bins = np.digitize(confidences, np.linspace(0, 1, 16))
        return np.abs(np.bincount(bins, confidences - is_correct)).sum()

    return min(np.geomspace(0.25, 4, 17).tolist(), key=compute_calibration_error)


def _maximize_coverage(
    kernel: np.ndarray, weights: np.ndarray, labeled: np.ndarray, batch_size: int
) -> np.ndarray:
    """Maximize the weighted coverage greedily, with lazy evaluation of the gains."""
    coverage = kernel[labeled].max(axis=0, initial=0)
    candidates = np.delete(np.arange(len(kernel)), labeled)
    bounds = (kernel @ weights)[candidates]
    heap = sorted(zip((-bounds).tolist(), candidates.tolist(), strict=True))
    selected: list[int] = []
    while len(selected) < batch_size:
        index = heapq.heappop(heap)[1]
        gain = float(np.maximum(kernel[index] - coverage, 0) @ weights)
        if gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, index))
        else:
            selected.append(index)
            np.maximum(coverage, kernel[index], out=coverage)
    return np.array(selected)


def _make_typiclust_selector(X: np.ndarray, classes: np.ndarray, seed: int) -> Selector:
    strategy = TypiClust(missing_label=-1, random_state=seed)
    return lambda y, model, batch_size: strategy.query(X, y, batch_size=batch_size)


def _make_probcover_selector(X: np.ndarray, classes: np.ndarray, seed: int) -> Selector:
    """Give ProbCover the true number of classes, and a finer grid of radii."""
    radii = np.arange(0.05, 1.5, 0.05)
    strategy = ProbCover(len(classes), radii, missing_label=-1, random_state=seed)
    return lambda y, model, batch_size: strategy.query(X, y, batch_size=batch_size)


def _make_dropquery_selector(X: np.ndarray, classes: np.ndarray, seed: int) -> Selector:
    clustering = {"random_state": seed}
    strategy = DropQuery(
        cluster_algo_dict=clustering, missing_label=-1, random_state=seed
    )

    def select_batch(y, model, batch_size):
        # Without labels, the wrapper predicts at random, so this is k-means sampling.
        classifier = SklearnClassifier(
            model or LogisticRegression(),
            classes=classes if model is None else model.classes_,
            missing_label=-1,
            random_state=seed,
        )
        return strategy.query(
            X, y, classifier, fit_clf=model is None, batch_size=batch_size
        )

    return select_batch


PEERS = {
    "margin": _make_margin_selector,
    "herding": _make_herding_selector,
    "DropQuery": _make_dropquery_selector,
    "TypiClust": _make_typiclust_selector,
    "ProbCover": _make_probcover_selector,
}
MODEL_FREE_PEERS = "TypiClust", "ProbCover"
