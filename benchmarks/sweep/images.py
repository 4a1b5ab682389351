"""The calls that take images, here JPEG files of about 320 × 240."""

import io
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from skimage import data

import sklearn_ssgraph as ssg
from sklearn_ssgraph import datasets, plotting

from ..command import COMMAND
from . import Benchmark, list_estimators

SIZES = 20, 150, 1500
CLASS_NAMES = "astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry"
PARAMETERS = {"PretrainedEmbedding": {"size": 126}}


def write_images(n_images: int, image_directory: Path) -> None:
    """Write rotated crops of five photographs, 10% of them in class subdirectories."""
    rng, n_classes = np.random.default_rng(0), len(CLASS_NAMES)
    originals = [
        Image.fromarray(getattr(data, name)()).resize((640, 480))
        for name in CLASS_NAMES
    ]
    for index in range(n_images):
        label, is_labeled = index % n_classes, index < max(n_images // 10, n_classes)
        directory = image_directory / (CLASS_NAMES[label] if is_labeled else "")
        directory.mkdir(parents=True, exist_ok=True)
        left, top, extra_width = rng.integers([280, 200, 40]).tolist()
        rotated = originals[label].rotate(rng.normal(0, 10))
        crop = rotated.crop((left, top, left + 300 + extra_width, top + 240))
        crop.save(directory / f"{index}.jpg")


def make_benchmarks(n_images: int, output_directory: Path) -> Iterator[Benchmark]:
    """Fit on `n_images` files; `transform` and `predict` take a fifth as many."""
    write_images(n_images, image_directory := output_directory / "photos")
    collection = datasets.load_image_folder(image_directory)
    paths, query_paths, y = collection.paths, collection.paths[::5], collection.target
    yield Benchmark(
        "load_image_folder",
        partial(datasets.load_image_folder, image_directory),
        lambda: sorted(image_directory.rglob("*.jpg")),
    )
    yield Benchmark(
        "make_turntable",
        partial(datasets.make_turntable, 2, n_objects=1, n_views=n_images // 2),
    )
    yield Benchmark("load_photo_patches, fixed size", datasets.load_photo_patches)
    for descriptor_class in list_estimators("descriptors"):
        name = descriptor_class.__name__
        descriptor = descriptor_class(**PARAMETERS.get(name, {}))
        yield Benchmark(
            f"{name}.fit_transform",
            partial(descriptor.fit_transform, paths),
            partial(_compute_histograms, paths) if name == "ColorHistogram" else None,
        )
        yield Benchmark(f"{name}.transform", partial(descriptor.transform, query_paths))
    detect = ssg.KeypointBoF().detect
    yield Benchmark("KeypointBoF.detect", partial(detect, query_paths))

    mirrored = [np.asarray(Image.open(path))[:, ::-1] for path in query_paths]
    builder, model = ssg.StructuralSimilarityGraph(), ssg.MultiGraphClassifier()
    yield Benchmark("StructuralSimilarityGraph.fit", partial(builder.fit, paths))
    yield Benchmark(
        "StructuralSimilarityGraph.transform", partial(builder.transform, mirrored)
    )
    yield Benchmark("match_images, one pair", partial(ssg.match_images, *paths[:2]))
    yield Benchmark("MultiGraphClassifier.fit", partial(model.fit, paths, y))
    yield Benchmark("MultiGraphClassifier.predict", partial(model.predict, mirrored))
    yield from _benchmark_displays(paths)
    run_command = partial(_run_command, output_directory)
    for command in "label", "explore":
        call = partial(run_command, command, image_directory, "--features=classic")
        yield Benchmark(f"ssgraph {command}", call)
    yield Benchmark("ssgraph demo, fixed size", partial(run_command, "demo"))


def _compute_histograms(paths: np.ndarray) -> list[np.ndarray]:
    quantized = (np.asarray(Image.open(path)).reshape(-1, 3) >> 5 for path in paths)
    return [np.bincount(pixels @ [64, 8, 1], minlength=512) for pixels in quantized]


def _benchmark_displays(paths: np.ndarray) -> Iterator[Benchmark]:
    def render_png(make_display: Any, *arguments: Any) -> None:
        figure = make_display(*arguments).figure_
        figure.savefig(io.BytesIO(), format="png")
        plt.close(figure)

    pipeline = ssg.Pipeline([ssg.ColorHistogram(), ssg.RankKNNGraph()])
    network = ssg.SimilarityNetwork(pipeline).fit(paths)
    for name, arguments in ("Tree", []), ("Neighbors", [[0, 1]]), ("Path", [0, 1]):
        make_display = getattr(plotting, f"{name}Display").from_estimator
        call = partial(render_png, make_display, network, paths, *arguments)
        yield Benchmark(f"{name}Display", call)
    call = partial(render_png, plotting.MatchDisplay.from_images, *paths[:2])
    yield Benchmark("MatchDisplay, one pair", call)


def _run_command(parent_directory: Path, command: str, *arguments: Any) -> None:
    """Run ``ssgraph command`` in a subprocess, with an empty cache."""
    directory = mkdtemp(dir=parent_directory)
    outputs = {"label": ["out", "report"], "explore": ["report"], "demo": []}[command]
    options = [f"--{name}={directory}/{name}" for name in ("cache", *outputs)]
    command_line = [*COMMAND, command, *(arguments or [directory]), *options]
    subprocess.run(command_line, capture_output=True, check=True)
