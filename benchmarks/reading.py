"""Reading and resizing 12-megapixel JPEGs, against Pillow's full decode."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph._utils.parallel import Workers

from .data import DATA_DIRECTORY
from .harness import Result, measure_seconds

WIDTH, HEIGHT = 4032, 3024
N_FILES = 8
SHAPE = 128, 128


def run_benchmarks() -> Iterator[Result]:
    workers = Workers(None)
    with tempfile.TemporaryDirectory() as directory:
        paths = write_photographs(Path(directory), N_FILES)
        megabytes = np.mean([path.stat().st_size for path in paths]) / 1e6
        seconds, baseline_seconds = (
            measure_seconds(partial(workers.run, read, paths), 5)
            for read in (_read_with_library, _read_with_pillow)
        )
        error = abs(_read_with_library(paths[0]) - _read_with_pillow(paths[0])).mean()
    yield Result(
        f"Read and resize {N_FILES} JPEGs of 12 megapixels",
        "Pillow: full decode, bilinear resize",
        seconds,
        baseline_seconds,
        4,
        f"{megabytes:.1f} MB a file; mean difference {255 * error:.1f} of 255",
    )


def write_photographs(directory: Path, n_files: int) -> list[Path]:
    """Enlarge photographs, and add the sensor noise that gives a phone's file size."""
    rng = np.random.default_rng(0)
    sources = sorted((DATA_DIRECTORY / "voc-sample/JPEGImages").iterdir())[:n_files]
    noise = rng.normal(0, 3, (HEIGHT, WIDTH, 1)).round().astype(np.int16)
    for source in sources:
        pixels = np.asarray(Image.open(source).resize((WIDTH, HEIGHT))) + noise
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        image.save(directory / source.name, quality=90)
    return sorted(directory.iterdir())


def _read_with_library(path: Path) -> np.ndarray:
    return check_images([path]).read_gray(SHAPE)[0]


def _read_with_pillow(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        resized = image.resize(SHAPE, Image.Resampling.BILINEAR)
    return np.asarray(resized).mean(axis=2) / 255
