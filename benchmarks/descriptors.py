"""Descriptor time per image, on one thread, against reference implementations."""

from collections.abc import Iterator

import numpy as np
from cyvlfeat.sift import dsift
from skimage.feature import local_binary_pattern

from sklearn_ssgraph import GistTransformer, TPLBPTransformer
from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph.descriptors import SIFTGrid
from tests.descriptors import reference

from .data import load_collection
from .harness import Result, measure_seconds

N_IMAGES = 200


def run_benchmarks() -> Iterator[Result]:
    for name in "eth80", "cropped-pascal":
        paths = np.random.default_rng(0).choice(load_collection(name).paths, N_IMAGES)
        for result in _time_gist(paths), _time_sift(paths), _time_tplbp(paths):
            yield result._replace(
                name=f"{result.name}, per image: {name}",
                seconds=result.seconds / N_IMAGES,
                baseline_seconds=result.baseline_seconds / N_IMAGES,
            )


def _time_gist(paths: np.ndarray) -> Result:
    images = check_images(paths).read_gray((128, 128))
    descriptor = GistTransformer(n_jobs=1)

    def run_baseline() -> np.ndarray:
        return np.array([reference.compute_gist(image) for image in images])

    expected = run_baseline()
    errors = abs(descriptor.transform(images) - expected).sum(axis=1)
    max_error = (errors / expected.sum(axis=1)).max()
    return Result(
        "Gist",
        "naive float32 scipy.fft",
        measure_seconds(lambda: descriptor.transform(images)),
        measure_seconds(run_baseline),
        5,
        f"maximum error {max_error:.1%}",
        max_error < 0.02,
    )


def _time_sift(paths: np.ndarray) -> Result:
    images, grid = check_images(paths).read_gray((160, 160)), SIFTGrid((160, 160), 4, 4)
    return Result(
        "dense SIFT",
        "VLFeat's dsift(fast=True)",
        measure_seconds(lambda: [grid.compute_descriptors(image) for image in images]),
        measure_seconds(
            lambda: [dsift(image, step=4, size=4, fast=True) for image in images]
        ),
        2,
    )


def _time_tplbp(paths: np.ndarray) -> Result:
    descriptor = TPLBPTransformer(n_jobs=1)
    shape = descriptor.size, descriptor.size
    images = (check_images(paths).read_gray(shape) * 255).astype(np.uint8)
    return Result(
        "TPLBP",
        "scikit-image's LBP",
        measure_seconds(lambda: descriptor.transform(images)),
        measure_seconds(lambda: [local_binary_pattern(each, 8, 2) for each in images]),
        4,
    )
