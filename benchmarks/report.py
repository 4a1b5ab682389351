"""The size of the page of ``ssgraph label``, and its load time in Chromium.

Run ``python -m benchmarks.report``. The result of 500 images of CIFAR-100 is repeated.
"""

import dataclasses
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from sklearn_ssgraph._app import render_report
from sklearn_ssgraph.workspace import LabelingResult, label_directory

from .data import load_collection
from .harness import Rows, report_table

N_IMAGES = 500
N_LOADS = 3
PER_IMAGE_FIELDS = (
    "thumbnails",
    "given_classes",
    "predicted_classes",
    "confidence",
    "top_classes",
    "top_probabilities",
    "nearest_labeled_indices",
)


def label_sample(directory: Path) -> LabelingResult:
    """Label `N_IMAGES` images, from the labels of a fifth of them."""
    collection, table = load_collection("cifar100"), directory / "labels.csv"
    step, images = len(collection.paths) // N_IMAGES, directory / "images"
    images.mkdir()
    rows = []
    for i in range(0, step * N_IMAGES, step):
        name = f"{i}{Path(collection.paths[i]).suffix}"
        shutil.copy(collection.paths[i], images / name)
        rows.append(f"{name},class {collection.target[i]}\n")
    table.write_text("".join(rows[::5]))
    return label_directory(images, table, features="color", cache_directory=directory)


def repeat_result(result: LabelingResult, n_repeats: int) -> LabelingResult:
    fields = {name: getattr(result, name) * n_repeats for name in PER_IMAGE_FIELDS}
    paths = [f"{i}/{path}" for i in range(n_repeats) for path in result.paths]
    return dataclasses.replace(result, paths=paths, **fields)


def measure_load_seconds(report: Path) -> float:
    """Return the median time until the grid of the least confident has an image."""
    durations = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(N_LOADS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(f"{report.as_uri()}#/uncertain")
            page.wait_for_selector(".tile img[src]")
            durations.append(time.perf_counter() - start)
            page.close()
    return statistics.median(durations)


def measure_pages() -> Rows:
    with TemporaryDirectory() as name:
        result, report = label_sample(Path(name)), Path(name, "review.html")
        for n_repeats in 1, 100:
            repeated = repeat_result(result, n_repeats)
            chunks = render_report(repeated, Path(name), report, "ssgraph serve")
            report.write_text("".join(chunks), "utf-8")
            size = report.stat().st_size / 1e6
            yield len(repeated.paths), size, measure_load_seconds(report)


if __name__ == "__main__":
    report_table(None, ("Images", "MB", "Seconds to open"), measure_pages())
