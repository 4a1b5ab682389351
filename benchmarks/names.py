"""Labels from class names: ``python -m benchmarks.names``."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from sklearn.preprocessing import normalize

import sklearn_ssgraph as ssg
from sklearn_ssgraph._io.models import SIGLIP2
from sklearn_ssgraph.propagation._auto._class_names import build_texts

from .data import MEMORY, draw_labels, load_collection, score_unlabeled
from .features import BASELINE, load_features
from .harness import Rows, report_table
from .regression.__main__ import export_revision
from .relabel import RELEASE

NAMES = "pets", "trashnet", "cifar100", "plankton"
SEEDS = range(10)
RELEASE_SCRIPT = """
import sys, numpy as np, sklearn_ssgraph as ssg
X, ys = np.load(sys.argv[1]).values()
model = ssg.AutoGraphClassifier().fit(X, ys[0])
np.save(sys.argv[2], [model.relabel(y).transduction_ for y in ys])
"""


@MEMORY.cache
def encode_names(names: Sequence[str]) -> np.ndarray:
    """Return the text vectors that the classifier computes for these class names."""
    return ssg.PretrainedEmbedding(SIGLIP2).encode_text(
        build_texts(dict.fromkeys(names))
    )


def load_vectors(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a collection's "best" features, its labels, and its names' vectors."""
    names = load_collection(name).target_names.tolist()
    return *load_features(name, "best"), encode_names(names)


def fit_names(X: np.ndarray, text_vectors: np.ndarray) -> ssg.ZeroShotGraphClassifier:
    """Fit without labels; the classes are the indices of `text_vectors`."""
    classes = {code: str(code) for code in range(len(text_vectors))}
    return ssg.ZeroShotGraphClassifier(classes, text_vectors=text_vectors).fit(X)


def _score_names(X: np.ndarray, y: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the accuracy of plain zero-shot and ours, and our mean confidence."""
    plain = (normalize(X[:, : vectors.shape[1]]) @ vectors.T).argmax(axis=1)
    model = fit_names(X, vectors)
    values = plain == y, model.transduction_ == y, model.confidence_
    return 100 * np.mean(values, axis=1)


def compare_without_labels() -> Rows:
    yield "Data", "Classes present", "Plain zero-shot", "Ours", "Confidence"
    for name in NAMES:
        X, y, vectors = load_vectors(name)
        yield name, "all", *_score_names(X, y, vectors)
        permutations = (
            np.random.default_rng(s).permutation(len(vectors)) for s in SEEDS
        )
        masks = [np.isin(y, each[: len(each) // 2]) for each in permutations]
        scores = [_score_names(X[mask], y[mask], vectors) for mask in masks]
        yield name, "half", *np.mean(scores, axis=0)


def _score_release(name: str, ys: list[np.ndarray]) -> float:
    """Return the mean accuracy of the released command's features and classifier."""
    X, y_true = load_features(name, **BASELINE)
    with TemporaryDirectory() as directory:
        inputs, output = Path(directory, "inputs.npz"), Path(directory, "output.npy")
        np.savez(inputs, X, ys)
        command = sys.executable, "-c", RELEASE_SCRIPT, inputs, output
        subprocess.run(command, cwd=export_revision(RELEASE), check=True)
        pairs = zip(np.load(output), ys, strict=True)
    return 100 * float(np.mean([score_unlabeled(*pair, y_true) for pair in pairs]))


def _compare_with_labels(name: str) -> list[tuple]:
    X, y_true, vectors = load_vectors(name)
    meaningless = encode_names([f"class_{code}" for code in range(len(vectors))])
    models = [
        ssg.AutoGraphClassifier().fit(X, draw_labels(y_true, 1, 0)),
        fit_names(X, vectors),
        fit_names(X, meaningless),
    ]
    names_alone, rows = models[1].transduction_, []
    for per_class in 1, 4, 16:
        ys, scores = [draw_labels(y_true, per_class, seed) for seed in SEEDS], []
        for y in ys:
            predictions = names_alone, *(m.relabel(y).transduction_ for m in models)
            scores.append([100 * score_unlabeled(p, y, y_true) for p in predictions])
        release = _score_release(name, ys) if per_class == 4 else ""
        rows.append((name, per_class, *np.mean(scores, axis=0), release))
    return rows


def main() -> None:
    rows = compare_without_labels()
    report_table("names-alone", next(rows), rows)
    header = "Data", "Labels per class", "Names", "Labels", "Both"
    tables = joblib.Parallel(-1)(map(joblib.delayed(_compare_with_labels), NAMES))
    header += "Labels, meaningless names", "Version 0.1.0"
    report_table("names-labels", header, (row for table in tables for row in table))


if __name__ == "__main__":
    main()
