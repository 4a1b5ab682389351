"""A workspace at scale, and as a saved model: ``python -m benchmarks.workspace``."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from sklearn_ssgraph.workspace import Workspace

from .data import load_collection, make_noisy_subspaces
from .features import HELD_OUT_COLLECTIONS, SELECTION_COLLECTIONS, load_features
from .harness import Rows, report_table

SIZES = 10_000, 100_000
N_FEATURES, N_CLASSES, N_LABELS = 384, 100, 2000
# Each runs in a new process, and gives its measurements in `results`.
PROLOGUE = """
import json, statistics, sys, time
start = time.perf_counter()
import numpy as np
from sklearn_ssgraph.workspace import Workspace
results = {"imports": time.perf_counter() - start}

def measure(name, function, *arguments):
    start = time.perf_counter()
    value = function(*arguments)
    results[name] = time.perf_counter() - start
    return value
"""
OPEN_SCRIPT = """
measure("npy", np.load, "features.npy")
workspace = measure("open", Workspace.open, "w.ssgraph")
measure("scan", workspace.update_images)
measure("features", workspace.get_features)
"""
LABEL_SCRIPT = """
workspace = Workspace.open("w.ssgraph", cache_directory="cache")
measure("fit", workspace.get_predictions)
seconds = []
for path in workspace.suggest_labels(100):
    measure("decision", workspace.set_labels, {path: path[:2]})
    seconds.append(results["decision"])
results["decision"] = statistics.median(seconds)
measure("update", workspace.suggest_labels)
workspace.estimate_accuracy()
workspace.export("labels.csv")
workspace.start_audit()
with open("/proc/self/status") as file:
    results["memory"] = int(file.read().split("VmHWM:")[1].split()[0]) * 1024
"""


def create_collection(root: Path, n_images: int) -> Workspace:
    """Write distinct tiny images and their vectors, and label some of them."""
    X, _ = make_noisy_subspaces(n_images, N_FEATURES)
    classes = (
        X @ np.random.default_rng(0).normal(size=(N_FEATURES, N_CLASSES))
    ).argmax(1)
    paths = [f"{code:02}-{i:06}.png" for i, code in enumerate(classes)]
    Image.new("RGB", (32, 32), "gray").save(content := io.BytesIO(), "PNG")
    (root / "images").mkdir()
    for path in paths:
        (root / "images" / path).write_bytes(content.getvalue() + path.encode())
    np.save(root / "features.npy", X)
    np.savez(root / "features.npz", paths=paths, features=X)
    workspace = Workspace.create(
        root / "w.ssgraph",
        root / "images",
        root / "features.npz",
        cache_directory=root / "cache",
    )
    workspace.set_labels({path: path[:2] for path in paths[:N_LABELS]})
    workspace.update_images()  # The files are now old enough for their status to count.
    return workspace


def run_script(script: str, root: Path) -> dict[str, float]:
    command = sys.executable, "-c", f"{PROLOGUE}{script}print(json.dumps(results))"
    return json.loads(subprocess.check_output(command, cwd=root))


def measure_size(n_images: int) -> dict[str, str]:
    with TemporaryDirectory() as directory:
        create_collection(root := Path(directory), n_images).close()
        runs = [run_script(OPEN_SCRIPT, root) for _ in range(3)]
        times = {name: min(run[name] for run in runs) for name in runs[0]}
        times = run_script(LABEL_SCRIPT, root) | times
    n_megabytes = 4 * N_FEATURES * n_images / 1e6
    return {
        "The imports, and ``np.load`` of the features": (
            f"{times['imports']:.2f} + {times['npy']:.3f} s"
        ),
        "``open``": f"{times['open']:.3f} s",
        "The scan of the directory": f"{times['scan']:.2f} s",
        "``get_features``": f"{times['features']:.2f} s",
        "The first predictions of a process": f"{times['fit']:.1f} s",
        "A label, with its signature (median)": f"{1000 * times['decision']:.1f} ms",
        "The next suggestions": f"{times['update']:.2f} s",
        "Peak memory, up to an export and an audit": f"{times['memory'] / 1e6:.0f} MB",
        "The features": f"{n_megabytes:.0f} MB",
    }


def compare_sizes() -> Rows:
    columns = list(map(measure_size, SIZES))
    for name in columns[0]:
        yield name, *(column[name] for column in columns)


def measure_new_images(name: str, seed: int) -> tuple[float, float]:
    """Return the accuracy within 70% of a set, and on the rest without the former.

    The labels are random, so both are measured on samples of one distribution.
    """
    (X, y), files = load_features(name), load_collection(name).paths
    order = np.random.default_rng(seed).permutation(len(X))
    parts = dict(zip(("old", "new"), np.split(order, [len(X) * 7 // 10]), strict=True))
    with TemporaryDirectory() as directory:
        root = Path(directory)
        for part, indices in parts.items():
            (root / part).mkdir()
            paths = [f"{y[i]}-{i}{Path(files[i]).suffix}" for i in indices]
            for i, path in zip(indices, paths, strict=True):
                (root / part / path).symlink_to(files[i])
            np.savez(root / f"{part}.npz", paths=paths, features=X[indices])
        arguments = root / "w.ssgraph", root / "old", root / "old.npz"
        with Workspace.create(*arguments, auto_update=False) as workspace:
            workspace.update_images()
            workspace.update_features()
            labeled = np.random.default_rng(seed).choice(
                workspace.get_features().path, len(X) // 10, replace=False
            )
            workspace.set_labels({path: path.split("-")[0] for path in labeled})
            workspace.update_model()
            old = workspace.get_predictions()
        shutil.rmtree(root / "old")
        with Workspace.open(root / "w.ssgraph") as workspace:
            new = workspace.predict(root / "new", features=root / "new.npz")
    return score_predictions(old), score_predictions(new)


def score_predictions(result: Bunch) -> float:
    """Return the accuracy in percent, on files whose names start with their class."""
    is_correct = result.label == [path.split("-")[0] for path in result.path]
    return float(100 * is_correct[result.source == "predicted"].mean())


def compare_accuracies() -> Rows:
    for name in SELECTION_COLLECTIONS + HELD_OUT_COLLECTIONS:
        yield (
            name,
            *np.mean([measure_new_images(name, seed) for seed in range(5)], axis=0),
        )


if __name__ == "__main__":
    report_table("workspace", ("", *(f"{n:,} images" for n in SIZES)), compare_sizes())
    header = "Data", "Within the workspace", "New images"
    report_table("workspace-predict", header, compare_accuracies())
