"""Compare the resize modes on non-square images: ``python -m benchmarks.resizing``."""

from typing import Any

import numpy as np
from PIL import Image
from sklearn.base import clone

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import transductive_scores

from .data import MEMORY, load_collection
from .harness import Rows, report_table

MODES = "stretch", "pad", "crop"
DESCRIPTORS = {
    "Gist": ssg.GistTransformer(),
    "HOG": ssg.HOGTransformer(),
    "PHOG": ssg.PHOGTransformer(),
    "TPLBP": ssg.TPLBPTransformer(),
    "dense SIFT": ssg.DenseSIFTBoF(),
}
# The default is chosen on these. The held-out collection is only reported.
SELECTION_COLLECTIONS = "pets", "trashnet", "vehicles", "off-centre"
HELD_OUT_COLLECTION = "plankton"
MAX_CLASSES = 6
MAX_IMAGES_PER_CLASS = 70


def _make_off_centre_frames() -> tuple[list[np.ndarray], np.ndarray]:
    """Paste objects of ETH-80 at the left or right edge of a noisy 16:9 scene."""
    rng = np.random.default_rng(0)
    eth80, scene_path = load_collection("eth80"), load_collection("pets").paths[0]
    scene = Image.open(scene_path).convert("RGB").resize((400, 225))
    indices = rng.choice(len(eth80.paths), 400, replace=False)
    frames = []
    for path in eth80.paths[indices]:
        frame = scene.copy()
        left, top = rng.choice([4, 296]) + rng.integers(-4, 5), rng.integers(76, 85)
        frame.paste(Image.open(path).resize((100, 100)), (left, top))
        noisy = np.asarray(frame) + rng.normal(0, 1, (225, 400, 3))
        frames.append(noisy.clip(0, 255).astype(np.uint8))
    return frames, eth80.target[indices]


def _load_subset(name: str) -> tuple[Any, np.ndarray]:
    """Return a random sample of each of the largest classes, and its labels."""
    if name == "off-centre":
        return _make_off_centre_frames()
    collection, rng = load_collection(name), np.random.default_rng(0)
    y = collection.target
    classes = np.argsort(-np.bincount(y), kind="stable")[:MAX_CLASSES]
    members = (rng.permutation(np.flatnonzero(y == label)) for label in classes)
    indices = np.concatenate([each[:MAX_IMAGES_PER_CLASS] for each in members])
    return collection.paths[indices], y[indices]


@MEMORY.cache
def measure_accuracies(name: str, mode: str) -> list[float]:
    """Return each descriptor's mean accuracy from 10% of the labels, in percent."""
    images, y = _load_subset(name)
    features = (
        clone(descriptor).set_params(resize_mode=mode).fit_transform(images)
        for descriptor in DESCRIPTORS.values()
    )
    model = ssg.AutoGraphClassifier()
    return [100 * transductive_scores(model, X, y).mean() for X in features]


def _generate_rows() -> Rows:
    def format_row(title: str, accuracies: np.ndarray) -> tuple[str, ...]:
        columns = *accuracies.T, accuracies.mean(axis=1)
        return title, *(" / ".join(f"{x:.1f}" for x in column) for column in columns)

    def measure_modes(name: str) -> np.ndarray:
        return np.array([measure_accuracies(name, mode) for mode in MODES])

    selection = {name: measure_modes(name) for name in SELECTION_COLLECTIONS}
    yield from (format_row(name, table) for name, table in selection.items())
    yield format_row("mean", np.mean(list(selection.values()), axis=0))
    title = f"{HELD_OUT_COLLECTION}, held out"
    yield format_row(title, measure_modes(HELD_OUT_COLLECTION))


if __name__ == "__main__":
    report_table("resizing", ("Collection", *DESCRIPTORS, "Mean"), _generate_rows())
