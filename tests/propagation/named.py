"""Synthetic image and text vectors in one space, for `ZeroShotGraphClassifier`."""

import numpy as np
from sklearn.preprocessing import normalize

from sklearn_ssgraph import ZeroShotGraphClassifier

NAMES = np.array(["owl", "cat", "sea_lion", "dog"])  # Deliberately not sorted.
N_FEATURES = 48
_RNG = np.random.default_rng(0)
# As in SigLIP2, the images share one direction, the texts share another, and the
# similarities of one image to the texts differ by a few hundredths.
_IMAGE_MEAN, _TEXT_MEAN, *_CENTERS = np.linalg.qr(_RNG.normal(size=(N_FEATURES,) * 2))[
    0
]
CENTERS = np.array(_CENTERS[: len(NAMES)])


def make_text_vectors(centers):
    return normalize(_TEXT_MEAN + 0.1 * centers)


def make_vectors(n_per_class, seed):
    """Return unit image vectors, and their names."""
    codes = np.arange(n_per_class * len(NAMES)) % len(NAMES)
    noise = np.random.default_rng(seed).normal(0, 0.1, (len(codes), N_FEATURES))
    return normalize(_IMAGE_MEAN + 0.6 * CENTERS[codes] + noise), NAMES[codes]


# Each text is inexact, so that plain zero-shot classification makes errors.
TEXT_VECTORS = make_text_vectors(CENTERS + _RNG.normal(0, 0.14, CENTERS.shape))
# These are orthogonal to every class.
MEANINGLESS_VECTORS = make_text_vectors(2 * np.array(_CENTERS[-len(NAMES) :]))
X, Y_TRUE = make_vectors(40, seed=1)
X_NEW, Y_NEW = make_vectors(15, seed=2)


def make_model(indices=slice(None), text_vectors=TEXT_VECTORS):
    """Return a classifier for the names at `indices`."""
    return ZeroShotGraphClassifier(
        NAMES[indices].tolist(), text_vectors=text_vectors[indices]
    )


def keep_labels(n_per_class, names=NAMES, y_true=Y_TRUE):
    """Return `y_true` with only the first labels of the classes in `names`."""
    y = np.full(len(y_true), -1, object)
    for name in names:
        y[np.flatnonzero(y_true == name)[:n_per_class]] = str(name)
    return y


LABEL_SETS = {
    "none": None,
    "one label": keep_labels(1, ["cat"]),
    "one class": keep_labels(25, ["owl"]),
    "two classes": keep_labels(5, ["cat", "owl"]),
    "one per class": keep_labels(1),
    "four per class": keep_labels(4),
    "all": Y_TRUE,
}
