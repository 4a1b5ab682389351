"""The layout, and interactive searches: ``python -m benchmarks.layout [N_IMAGES ...]``.

Without arguments it compares the layout with scikit-learn's t-SNE. With collection
sizes, it times `Explorer` on synthetic embeddings of 100 classes.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import sklearn_ssgraph as ssg
from sklearn_ssgraph.network import compute_layout
from sklearn_ssgraph.workspace import Explorer, Workspace

from .data import draw_labels
from .features import load_features
from .harness import Rows, format_duration, measure_seconds, report_table

N_NEIGHBORS, N_CLASSES, N_FEATURES = 10, 100, 384


def _measure_agreement(coordinates: np.ndarray, y: np.ndarray) -> float:
    """Return the percentage of nearest neighbours in the layout that share a class."""
    search = NearestNeighbors(n_neighbors=N_NEIGHBORS).fit(coordinates)
    return 100 * float(np.mean(y[search.kneighbors()[1]] == y[:, None]))


def _generate_quality_rows() -> Rows:
    X, y = load_features("pets")
    model = ssg.AutoGraphClassifier().fit(X, draw_labels(y, 1, 0))
    for method, function, argument in [
        ("compute_layout", compute_layout, model),
        ("TSNE", TSNE(random_state=0).fit_transform, X),
    ]:
        start = time.process_time()
        coordinates = function(argument)
        duration = format_duration(time.process_time() - start)
        score = trustworthiness(X, coordinates, n_neighbors=N_NEIGHBORS)
        yield method, f"{score:.3f}", _measure_agreement(coordinates, y), duration


def _create_workspace(root: Path, y: np.ndarray) -> Workspace:
    """Return a workspace whose classes are 10-dimensional clusters, with 500 labels."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((len(y), N_FEATURES), np.float32)
    for code in range(N_CLASSES):
        center, *axes = rng.normal(size=(11, N_FEATURES))
        X[y == code] += center + 0.3 * rng.normal(size=((y == code).sum(), 10)) @ axes
    (directory := root / "images").mkdir()
    for path in (paths := [f"{i:07}.png" for i in range(len(y))]):
        (directory / path).write_text(path)
    np.savez(features := root / "X.npz", paths=paths, features=normalize(X))
    options = {"cache_directory": root / "cache", "auto_update": False}
    workspace = Workspace.create(root / "w.ssgraph", directory, features, **options)
    workspace.update_images()
    workspace.update_features()
    workspace.set_labels({paths[i]: f"class {y[i]}" for i in range(500)})
    workspace.update_model()
    return workspace


def _generate_timing_rows(n_images: int) -> Rows:
    y, path = np.arange(n_images) % N_CLASSES, f"{999:07}.png"
    with TemporaryDirectory() as root, _create_workspace(Path(root), y) as workspace:
        explorer = Explorer(workspace)
        # A fixed vector replaces the text encoder, whose time is not measured here.
        workspace.encode_text = lambda _: np.eye(1, N_FEATURES, dtype=np.float32)
        for query in "find_similar", "find_nearest_labeled", "search_text":
            seconds = measure_seconds(lambda q=query: getattr(explorer, q)(path))
            yield n_images, query, format_duration(seconds)
        start = time.perf_counter()
        workspace.set_labels({path: "class 99"})
        explorer.find_nearest_labeled(path)
        duration = format_duration(time.perf_counter() - start)
        yield n_images, "a decision, then find_nearest_labeled", duration

        start = sum(os.times()[:4])  # The CPU time, with that of subprocesses.
        with ThreadPoolExecutor(1) as pool:
            times, future = [time.perf_counter()], pool.submit(explorer.compute_layout)
            while not future.done():
                time.sleep(0.01)
                times.append(time.perf_counter())
        yield n_images, "compute_layout", format_duration(times[-1] - times[0])
        cpu_time = format_duration(sum(os.times()[:4]) - start)
        yield n_images, "compute_layout, CPU time", cpu_time
        delay = format_duration(np.diff(times).max() - 0.01)
        yield n_images, "longest delay of another thread meanwhile", delay
        agreement = _measure_agreement(future.result().coordinates, y)
        yield n_images, "neighbours of the same class, %", agreement


if __name__ == "__main__":
    for size in sys.argv[1:]:
        report_table(None, ("Images", "Call", "Time"), _generate_timing_rows(int(size)))
    if not sys.argv[1:]:
        header = "Method", "Trustworthiness", "k-NN, %", "CPU time"
        report_table("layout", header, _generate_quality_rows())
