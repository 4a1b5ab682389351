"""The command line, timed as subprocesses."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from .data import DATA_DIRECTORY, load_collection, sample_labels
from .harness import Result, measure_seconds

COMMAND = [sys.executable, "-m", "sklearn_ssgraph.cli"]


class Run(NamedTuple):
    """The measurements of one ``ssgraph label`` process."""

    seconds: float
    accuracy: float
    peak_gib: float


def run_benchmarks() -> Iterator[Result]:
    seconds, startup_seconds = (
        measure_seconds(partial(subprocess.check_output, command))
        for command in ([*COMMAND, "--help"], [sys.executable, "-c", ""])
    )
    baseline = "2 × interpreter startup + 0.2 s"
    yield Result("ssgraph --help", baseline, seconds, 2 * startup_seconds + 0.2, 1)
    for features, min_accuracy in ("facebook/dinov2-small", 0.99), ("classic", 0.94):
        with TemporaryDirectory() as directory:
            first, cached, relabeled = (
                _run_label(DATA_DIRECTORY / "eth80", features, Path(directory), seed)
                for seed in (0, 0, 1)
            )
        yield Result(
            f"ETH-80, {features}: cached run",
            "first run",
            cached.seconds,
            first.seconds,
            10,
            f"accuracy {first.accuracy:.1%}",
            first.accuracy >= min_accuracy,
        )
        yield Result(
            f"ETH-80, {features}: new labels",
            "first run",
            relabeled.seconds,
            first.seconds,
            10,
            f"accuracy {relabeled.accuracy:.1%}",
        )
    with TemporaryDirectory() as directory:
        _write_crops(image_directory := Path(directory, "photos"))
        large = _run_label(image_directory, "classic", Path(directory), 0)
    yield Result(
        "32,800 files, classic",
        "3,280 files",
        large.seconds,
        first.seconds,
        1 / 12,
        f"peak memory {large.peak_gib:.1f} GiB",
    )


def _write_crops(output_directory: Path) -> None:
    """Write ten different crops of each image of ETH-80."""
    for path in map(Path, load_collection("eth80").paths):
        class_directory = output_directory / path.parent.name
        class_directory.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            for index in range(10):
                left, top = 6 * (index % 4), 8 * (index // 4)
                crop = image.crop((left, top, left + 236, top + 236))
                crop.save(class_directory / f"{index}-{path.name}")


def _run_label(
    image_directory: Path, features: str, output_directory: Path, seed: int
) -> Run:
    """Run ``ssgraph label`` with 10% of the labels."""
    paths = sorted(p.relative_to(image_directory) for p in image_directory.glob("*/*"))
    y = sample_labels(np.array([path.parent.name for path in paths]), seed)
    pairs = zip(paths, y, strict=True)
    table = "".join(f"{path},{label}\n" for path, label in pairs if label != -1)
    (output_directory / "labels.csv").write_text(table)
    file_names = {
        "labels": "labels.csv",
        "out": "out.csv",
        "report": "out.html",
        "cache": "cache",
    }
    command = [*COMMAND, "label", image_directory, "--features", features]
    for option, name in file_names.items():
        command.append(f"--{option}={output_directory / name}")
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak_gib = os.wait4(process.pid, 0)[2].ru_maxrss / 2**20
    seconds = time.perf_counter() - start
    with open(output_directory / "out.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["source"] != "given"]
    accuracy = np.mean([row["path"].startswith(row["label"] + "/") for row in rows])
    return Run(seconds, accuracy, peak_gib)
