"""The time of one round of labeling, and of the command's diagnostics."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import sklearn_ssgraph as ssg
from sklearn_ssgraph import review
from sklearn_ssgraph.workspace._analysis import N_SUGGESTIONS, diagnose_model

from .baselines import INVERSE_PENALTY
from .data import sample_labels
from .features import load_features
from .harness import Result, measure_seconds
from .regression.__main__ import export_revision

RELEASE = "b720353"
RELEASE_SCRIPT = f"""
import sys, time, numpy as np, sklearn_ssgraph as ssg
X, y = np.load(sys.argv[1]).values()
model = ssg.AutoGraphClassifier().fit(X, y)
ssg.review.suggest_labels(model, 1)
start = time.perf_counter()
ssg.review.suggest_labels(model.relabel(y), {N_SUGGESTIONS})
print(time.perf_counter() - start)
"""


def _make_embeddings() -> tuple[np.ndarray, np.ndarray]:
    """Return 50,000 unit vectors of 384 features in 100 overlapping classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(100, size=50_000)
    latent = 0.75 * rng.normal(size=(100, 48))[y] + rng.normal(size=(len(y), 48))
    X = np.tanh(latent @ rng.normal(size=(48, 384)) / 8)
    X += rng.normal(0, 0.3, X.shape)
    return normalize(X - X.mean(axis=0)).astype(np.float32), y


def _time_release(X: np.ndarray, y: np.ndarray) -> float:
    with TemporaryDirectory() as directory:
        np.savez(path := Path(directory, "data.npz"), X, y)
        # The working directory comes first in the module search path.
        command = sys.executable, "-c", RELEASE_SCRIPT, path
        return float(subprocess.check_output(command, cwd=export_revision(RELEASE)))


def run_benchmarks() -> Iterator[Result]:
    X, y_true = _make_embeddings()
    y = np.where(np.arange(len(X)) < 2000, y_true, -1)
    model = ssg.AutoGraphClassifier().fit(X, y)
    peer = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
    seconds = measure_seconds(
        lambda: review.suggest_labels(model.relabel(y), N_SUGGESTIONS)
    )

    def time_peer(n_threads: int | None) -> float:
        with threadpool_limits(n_threads):
            return measure_seconds(
                lambda: peer.fit(X[y >= 0], y[y >= 0]).predict_proba(X)
            )

    peer_seconds = min(time_peer(None), time_peer(1))  # Its thread pools can compete.
    name = "relabel and suggest: 50,000 × 384, 100 classes, 2,000 labels"
    accuracies = (each.score(X[y < 0], y_true[y < 0]) for each in (model, peer))
    note = "accuracy {:.1%}, baseline {:.1%}".format(*accuracies)
    yield Result(name, "logistic regression", seconds, peer_seconds, 1 / 2, note)
    yield Result(name, "version 0.1.0", seconds, _time_release(X, y), 10)

    cases = {"50,000 × 384": (X, y)}
    for name in "trashnet", "plankton":
        X, y_true = load_features(name)
        cases[name] = X, sample_labels(y_true)
    for name, (X, y) in cases.items():
        fit_seconds = measure_seconds(partial(model.fit, X, y), 2)
        seconds = measure_seconds(partial(diagnose_model, model), 2)
        yield Result(
            f"the command's diagnostics: {name}", "fit", seconds, fit_seconds, 1
        )
