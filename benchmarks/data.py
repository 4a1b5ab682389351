"""The image collections and feature sets that the benchmarks run on."""

import gzip
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from platformdirs import user_cache_path
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.utils import Bunch

import sklearn_ssgraph as ssg
from sklearn_ssgraph._io.cache import compute_key

DATA_DIRECTORY = Path(
    os.environ.get("SSGRAPH_DATA", Path(__file__).parents[2] / "shared/data")
)
FASHION_MNIST_DIRECTORY = Path(
    os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
)

# Caches features between runs, by descriptor parameters. `make clean` deletes it.
MEMORY = joblib.Memory(Path(__file__).parents[1] / "build" / "cache", verbose=0)
EMBEDDING_FILE = user_cache_path("sklearn_ssgraph") / "benchmarks.sqlite"


@cache
def load_fashion_mnist() -> tuple[np.ndarray, np.ndarray]:
    """Return Fashion-MNIST as float32 of shape (70000, 784), and its labels."""

    def read_idx(suffix: str, header_size: int) -> np.ndarray:
        names = [f"{split}-{suffix}-ubyte.gz" for split in ("train", "t10k")]
        contents = ((FASHION_MNIST_DIRECTORY / name).read_bytes() for name in names)
        buffer = b"".join(gzip.decompress(each)[header_size:] for each in contents)
        return np.frombuffer(buffer, np.uint8)

    X = read_idx("images-idx3", 16).reshape(-1, 784) / np.float32(255)
    return X, read_idx("labels-idx1", 8).astype(int)


def load_collection(name: str) -> Bunch:
    """List the images in the subdirectory `name` of `DATA_DIRECTORY`."""
    return ssg.datasets.load_image_folder(DATA_DIRECTORY / name)


def load_labeled_images(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a collection's paths, Fashion-MNIST's test images or the digits, and y."""
    if name == "fashion":
        X, y = (array[-10_000:] for array in load_fashion_mnist())
        return X.reshape(-1, 28, 28), y
    if name == "digits":
        return load_digits().images / 16, load_digits().target
    collection = load_collection(name)
    return collection.paths, collection.target


@MEMORY.cache
def extract_features(name: str, descriptor: BaseEstimator) -> Any:
    """Return the features of the images from `load_labeled_images(name)`."""
    return clone(descriptor).fit_transform(load_labeled_images(name)[0])


def load_embeddings(paths: Sequence[str], descriptor: BaseEstimator) -> np.ndarray:
    """Return a `PretrainedEmbedding` of each file, computed once and resumably.

    They take an hour, so they stay in the user's cache directory, with no eviction.
    Delete `EMBEDDING_FILE` after a change to a back end.
    """
    descriptor = clone(descriptor).set_params(**descriptor.resolve_parameters())
    prefix = compute_key(descriptor.get_params(), version="")
    keys = [prefix + sha256(Path(path).read_bytes()).hexdigest() for path in paths]
    EMBEDDING_FILE.parent.mkdir(0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(EMBEDDING_FILE)) as store:
        store.execute(
            "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, value)"
        )
        select = partial(store.execute, "SELECT value FROM vectors WHERE key = ?")
        missing = [i for i, key in enumerate(keys) if not select([key]).fetchone()]
        for start in range(0, len(missing), 200):
            indices = missing[start : start + 200]
            vectors = descriptor.transform([paths[i] for i in indices]).astype("<f4")
            rows = zip([keys[i] for i in indices], map(bytes, vectors), strict=True)
            with store:
                store.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
        values = (select([key]).fetchone()[0] for key in keys)
        return np.array([np.frombuffer(value, "<f4") for value in values])


def score_unlabeled(y_pred: np.ndarray, y: np.ndarray, y_true: np.ndarray) -> float:
    """Return the accuracy of `y_pred` on the samples that are unlabeled in `y`."""
    return float((y_pred == y_true)[y < 0].mean())


def sample_labels(y_true: np.ndarray, seed: int = 0) -> np.ndarray:
    """Keep 10% of the labels, and mask the rest."""
    return ssg.model_selection.mask_labels(y_true, 0.1, random_state=seed)


def draw_labels(y_true: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """Keep `per_class` labels of each class, but at most half of it; mask the rest."""
    rng, y = np.random.default_rng(seed), np.full(len(y_true), -1)
    for label in np.unique(y_true):
        members = rng.permutation(np.flatnonzero(y_true == label))
        y[members[: min(per_class, len(members) // 2)]] = label
    return y


def generate_feature_sets(
    n_samples: int = 20_000,
) -> Iterator[tuple[str, Any, np.ndarray]]:
    """Yield the name, features and labels of feature sets other than raw pixels."""
    pascal = load_collection("cropped-pascal")
    for name, descriptor in (
        ("Gist", ssg.GistTransformer()),
        ("TPLBP", ssg.TPLBPTransformer()),
    ):
        yield f"PASCAL {name}", descriptor.transform(pascal.paths), pascal.target
    descriptor = ssg.DenseSIFTBoF(10_000, size=102, bin_size=4)
    histograms = sparse.csr_matrix(descriptor.fit_transform(pascal.paths))
    yield "PASCAL 10,000 words, sparse", histograms, pascal.target

    rng = np.random.default_rng(0)
    X, y = (array[:n_samples] for array in load_fashion_mnist())
    hidden = np.maximum((X - X.mean(0)) @ rng.standard_normal((784, 1024), "f4"), 0)
    embeddings = np.tanh(hidden @ rng.standard_normal((1024, 384), "f4") / 200)
    yield "signed embeddings", embeddings, y
    components = PCA(128, random_state=0).fit_transform(X)
    yield "unequal scales", components * rng.lognormal(0, 2, 128).astype("f4"), y
    indices = rng.zipf(1.1, n_samples) % (n_samples // 10)
    yield "many duplicates", X[indices], y[indices]


def make_shifted_fashion_mnist(n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Return 128 principal components of images shifted by up to 2 pixels, and y."""
    X, y = load_fashion_mnist()
    pca = PCA(128, random_state=0).fit(X)
    shifts = [(down, right) for down in range(-2, 2) for right in range(-2, 2)]
    shifted = (np.roll(X.reshape(-1, 28, 28), shift, (1, 2)) for shift in shifts)
    components = np.vstack([pca.transform(each.reshape(-1, 784)) for each in shifted])
    indices = np.random.default_rng(0).permutation(len(components))[:n_samples]
    return components[indices], y[indices % len(y)]


def make_noisy_subspaces(
    n_samples: int, n_features: int = 128
) -> tuple[np.ndarray, np.ndarray]:
    """Sample from 100 noisy 12-dimensional affine subspaces, in 10 classes."""
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((100, n_features), "f4")
    bases = rng.standard_normal((100, 12, n_features), "f4") / 3
    subspaces = rng.integers(100, size=n_samples)
    X = rng.standard_normal((n_samples, n_features), "f4")
    X *= 0.1
    for subspace in range(100):
        indices = np.flatnonzero(subspaces == subspace)
        coefficients = rng.standard_normal((len(indices), 12), "f4")
        X[indices] += centers[subspace] + coefficients @ bases[subspace]
    return X, subspaces % 10
