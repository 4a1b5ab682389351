"""The accuracy of the pretrained features: ``python -m benchmarks.features``."""

import numpy as np

import sklearn_ssgraph as ssg
from sklearn_ssgraph.workspace._presets import PRESETS, View

from .data import draw_labels, load_collection, load_embeddings, score_unlabeled
from .harness import Rows, report_table

# Every design choice is made on the first two. The others are only reported.
SELECTION_COLLECTIONS = "pets", "trashnet"
HELD_OUT_COLLECTIONS = "plankton", "cifar100"
LABELS_PER_CLASS = 1, 4
# The features of the command in version 0.1.0.
BASELINE = {"size": 126, "resize_mode": "crop", "precision": "float32"}


def load_features(
    name: str, preset: str | None = None, step: int = 1, **parameters: object
) -> tuple[np.ndarray, np.ndarray]:
    """Return the default or "best" features of every `step`-th image, and y."""
    collection = load_collection(name)
    paths, blocks = collection.paths[::step], []
    for view in PRESETS[preset] if preset else [View("PretrainedEmbedding", {})]:
        descriptor = ssg.PretrainedEmbedding(**view.parameters | parameters)
        blocks.append((view.weight or 1) * load_embeddings(paths, descriptor))
    return np.hstack(blocks), collection.target[::step]


def measure_accuracies(X: np.ndarray, y_true: np.ndarray, n_draws: int) -> np.ndarray:
    """Return the mean accuracy in percent for each of `LABELS_PER_CLASS`."""
    model = ssg.AutoGraphClassifier().fit(X, draw_labels(y_true, 1, 0))

    def measure_accuracy(per_class: int, seed: int) -> float:
        y = draw_labels(y_true, per_class, seed)
        return 100 * score_unlabeled(model.relabel(y).transduction_, y, y_true)

    scores = [
        [measure_accuracy(n, i) for i in range(n_draws)] for n in LABELS_PER_CLASS
    ]
    return np.mean(scores, axis=1)


def _format_cell(accuracies: np.ndarray) -> str:
    return " / ".join(f"{accuracy:.1f}" for accuracy in accuracies)


def _generate_preset_rows() -> Rows:
    names, baseline_errors = SELECTION_COLLECTIONS + HELD_OUT_COLLECTIONS, None
    settings = {"baseline": BASELINE, "default": {}, "best": {"preset": "best"}}
    for title, parameters in settings.items():
        datasets = (load_features(name, **parameters) for name in names)
        table = np.array([measure_accuracies(*each, 10) for each in datasets])
        baseline_errors = 100 - table if baseline_errors is None else baseline_errors
        reduction = np.mean(1 - (100 - table) / baseline_errors)
        yield title, *map(_format_cell, table), f"{reduction:.1%}"


def _generate_choice_rows() -> Rows:
    siglip2 = PRESETS["best"][0].parameters
    settings = {
        "default": {},
        "default, float32": {"precision": "float32"},
        "default, padded": {"resize_mode": "pad"},
        "SigLIP2": siglip2,
        "SigLIP2, float32": siglip2 | {"precision": "float32"},
        "best": {"preset": "best"},
        "best, float32": {"preset": "best", "precision": "float32"},
    }
    for title, parameters in settings.items():
        datasets = (
            load_features(x, step=2, **parameters) for x in SELECTION_COLLECTIONS
        )
        table = np.array([measure_accuracies(*each, 40) for each in datasets])
        yield title, *map(_format_cell, table), f"{table.mean():.2f}"


if __name__ == "__main__":
    header = "Features", *SELECTION_COLLECTIONS
    report_table(
        "features",
        (*header, *HELD_OUT_COLLECTIONS, "Fewer errors"),
        _generate_preset_rows(),
    )
    report_table("features-choices", (*header, "Mean"), _generate_choice_rows())
