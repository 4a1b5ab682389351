"""The seeded inputs of the cases. Files are written to the working directory."""

import tarfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

import sklearn_ssgraph as ssg

from ..data import DATA_DIRECTORY

N_QUERIES = 40


class Dataset(NamedTuple):
    """Training samples, their true labels, and out-of-sample queries."""

    X: Any
    y_true: np.ndarray
    X_query: Any

    def mask_labels(self, seed: int = 0) -> np.ndarray:
        """Return `y_true` with about 85% of the labels replaced by -1."""
        is_labeled = np.random.default_rng(seed).random(len(self.y_true)) < 0.15
        return np.where(is_labeled, self.y_true, -1)

    def convert(self, function: Callable[[Any], Any]) -> "Dataset":
        """Apply `function` to the training samples and to the queries."""
        return Dataset(function(self.X), self.y_true, function(self.X_query))


def _split_queries(X: Any, y: np.ndarray, n_queries: int = N_QUERIES) -> Dataset:
    return Dataset(X[n_queries:], y[n_queries:], X[:n_queries])


def _make_clusters(n_samples: int, n_features: int, separation: float = 0.6) -> Dataset:
    """Draw non-negative samples from 12 noisy 6-dimensional subspaces, in 4 classes."""
    rng = np.random.default_rng(0)
    clusters = rng.integers(12, size=n_samples + N_QUERIES)
    X = separation * rng.normal(size=(12, n_features))[clusters]
    for directions in rng.normal(size=(6, 12, n_features)):
        X += rng.normal(size=(len(X), 1)) * directions[clusters] / 2
    X += rng.normal(scale=0.3, size=X.shape)
    return _split_queries(X - X.min(), clusters % 4)


def _make_duplicates(n_samples: int, n_features: int, noise: float = 0.0) -> Dataset:
    """Repeat each distinct sample three times on average."""
    rng = np.random.default_rng(0)
    X, y, X_query = _make_clusters(n_samples // 3, n_features)
    indices = rng.integers(len(X), size=n_samples)
    repeated = X[indices] + noise * rng.random((n_samples, n_features))
    return Dataset(repeated, y[indices], np.vstack([X_query, X[:5]]))


def _make_distances(is_sparse: bool) -> Dataset:
    X, y, X_query = load_dataset("small")
    distances = Dataset(pairwise_distances(X), y, pairwise_distances(X_query, X))
    if not is_sparse:
        return distances
    return distances.convert(
        lambda D: sparse.csr_array(D * (D.argsort().argsort() < 40))
    )


def _make_graph(name: str, is_symmetric: bool) -> Dataset:
    """Return a k-NN adjacency matrix without bridges, whose row maxima are 1."""
    X, y, _ = load_dataset(name)
    adjacency = sparse.csr_array(kneighbors_graph(X, 6, mode="distance"))
    distances = adjacency.data.reshape(-1, 6)
    adjacency.data = np.exp(1 - distances / distances.min(axis=1)[:, None]).ravel()
    if is_symmetric:
        adjacency = adjacency.maximum(adjacency.T)
    return Dataset(adjacency, y, adjacency[:N_QUERIES].power(2))


def _list_photographs(name: str, n_images: int) -> Dataset:
    """Select files from the first three classes of a collection in SSGRAPH_DATA."""
    directories = sorted((DATA_DIRECTORY / name).iterdir())[:3]
    paths = np.array([str(p) for each in directories for p in sorted(each.iterdir())])
    paths = np.random.default_rng(0).permutation(paths)[: n_images + 4].tolist()
    y = np.unique([Path(path).parent.name for path in paths], return_inverse=True)[1]
    return _split_queries(paths, y, 4)


def _make_bridged_graph() -> Dataset:
    X, y, X_query = load_dataset("disconnected")
    builder = ssg.KNNGraph()
    return Dataset(builder.fit_transform(X), y, builder.transform(X_query))


def _render_turntable(n_views: int) -> Dataset:
    toys = ssg.datasets.make_turntable(3, n_objects=2, n_views=n_views, size=48)
    return _split_queries(toys.images, toys.target, 4)


def _scale_columns(X: np.ndarray) -> np.ndarray:
    return X * np.random.default_rng(0).lognormal(0, 2, X.shape[1])


# algorithm="auto" is exact on "small", and uses scalar quantization on "medium". It
# adds IVF on "large" for k-NN, and on "huge" for ranks too. On "vast", the coarse
# quantizer has two levels.
_LOADERS: dict[str, Callable[[], Dataset]] = {
    "tiny": lambda: _make_clusters(9, 4),
    "small": lambda: _make_clusters(400, 24),
    "medium": lambda: _make_clusters(1300, 64),
    "large": lambda: _make_clusters(4000, 32, 1).convert(np.float32),
    "huge": lambda: _make_clusters(10_500, 24).convert(np.float32),
    "vast": lambda: _make_clusters(150_000, 8, 3).convert(np.float32),
    "wide": lambda: _make_clusters(600, 1100).convert(np.float32),
    "planar": lambda: _make_clusters(600, 2, 6),
    "disconnected": lambda: _make_clusters(400, 24, 6),
    "large disconnected": lambda: _make_clusters(4000, 32, 6),
    "duplicates": lambda: _make_duplicates(400, 24),
    "medium duplicates": lambda: _make_duplicates(1800, 64),
    "near-duplicates": lambda: _make_duplicates(600, 24, noise=0.01),
    "heavy tails": lambda: load_dataset("medium").convert(np.exp),
    "unequal scales": lambda: load_dataset("medium").convert(_scale_columns),
    "digits": lambda: _split_queries(*load_digits(return_X_y=True)),
    "data frame": lambda: load_dataset("small").convert(
        lambda X: pd.DataFrame(X).add_prefix("x")
    ),
    "sparse": lambda: load_dataset("medium").convert(
        lambda X: sparse.csr_matrix(X * (np.quantile(X, 0.85) < X))
    ),
    "distances": lambda: _make_distances(is_sparse=False),
    "sparse distances": lambda: _make_distances(is_sparse=True),
    "graph": lambda: _make_graph("medium", is_symmetric=True),
    "dense graph": lambda: _make_graph("small", True).convert(
        lambda W: 3 * W.toarray()
    ),
    "directed graph": lambda: _make_graph("medium", is_symmetric=False),
    "large directed graph": lambda: _make_graph("huge", is_symmetric=False),
    "disconnected graph": lambda: _make_graph("planar", is_symmetric=False),
    "bridged graph": _make_bridged_graph,
    "turntable": lambda: _render_turntable(12),
    "many views": lambda: _render_turntable(22),  # Too many to match all pairs.
    "few views": lambda: _render_turntable(3),
    "grey floats": lambda: load_dataset("few views").convert(
        lambda X: X.mean(axis=-1) / 255
    ),
    "pets": lambda: _list_photographs("pets", 12),
    "plankton": lambda: _list_photographs("plankton", 12),
    "vehicles": lambda: _list_photographs("vehicles", 60),
    "image formats": lambda: _split_queries(
        [str(path) for path in sorted(DATA_DIRECTORY.glob("image-formats/*/[!x]*g"))],
        np.empty(0),
        4,
    ),
}


@cache
def load_dataset(name: str) -> Dataset:
    """Return the dataset `name`, which is built once."""
    return _LOADERS[name]()


def write_archive(name: str, patterns: list[str]) -> str:
    """Return a new tar archive of the files in SSGRAPH_DATA that match `patterns`."""
    with tarfile.open(f"{name}.tar", "w") as archive:
        for pattern in patterns:
            for path in sorted(DATA_DIRECTORY.glob(pattern)):
                archive.add(path, str(path.relative_to(DATA_DIRECTORY)))
    return f"{name}.tar"


@cache
def write_command_inputs() -> None:
    """Write photos/ with a copy and a corrupt file, labels.csv and vectors.npz."""
    paths, y, _ = load_dataset("vehicles")
    names = [f"class{label}/{index}.jpg" for index, label in enumerate(y)]
    for path, name in zip(paths, names, strict=True):
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            image.reduce(2).save(Path("photos", name))
    Path("photos/copy.jpg").write_bytes(Path("photos", names[0]).read_bytes())
    Path("photos/corrupt.jpg").write_bytes(b"not an image")
    rows = [f"{name},{name[:6]}\n" for name in names[::2]]
    Path("labels.csv").write_text(
        "".join(["file,label\n", "corrupt.jpg,class0\n", *rows])
    )
    Path("one-class.csv").write_text("file,label\n" + rows[0])
    np.savez("vectors.npz", paths=names, features=load_dataset("small").X[: len(y)])
