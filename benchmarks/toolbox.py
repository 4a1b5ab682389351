"""The other descriptors of Ebert et al., and codebook learning, on one thread."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import pyhesaff
from mahotas.features import surf
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

import sklearn_ssgraph as ssg
from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph._kernels.simd import SQUARED
from sklearn_ssgraph._neighbors import CentroidIndex
from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.descriptors._bag import fit_vocabulary
from tests.descriptors import reference

from .data import load_collection
from .harness import Result, measure_seconds

N_IMAGES = 40


def run_benchmarks() -> Iterator[Result]:
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in "eth80", "cropped-pascal":
            rng = np.random.default_rng(0)
            paths = rng.choice(load_collection(name).paths, N_IMAGES)
            for result in _time_descriptors(paths):
                yield result._replace(name=f"{result.name}, per image: {name}")
        yield _time_codebook(paths)


def _read_uint8(paths: np.ndarray, size: int) -> np.ndarray:
    return np.rint(255 * check_images(paths).read_gray((size, size))).astype(np.uint8)


def _time_descriptor(
    name: str,
    descriptor: Any,
    baseline: str,
    run_baseline: Callable[[np.ndarray], object],
    images: np.ndarray,
    min_speedup: int,
) -> Result:
    descriptor.set_params(n_jobs=1).fit(images)
    seconds = measure_seconds(lambda: descriptor.transform(images))
    baseline_seconds = measure_seconds(lambda: list(map(run_baseline, images)), 2)
    times = seconds / len(images), baseline_seconds / len(images)
    return Result(name, baseline, *times, min_speedup)


def _time_descriptors(paths: np.ndarray) -> Iterator[Result]:
    small, large = _read_uint8(paths, 128), _read_uint8(paths, 256)
    hog = cv2.HOGDescriptor((128, 128), (16, 16), (8, 8), (8, 8), 9)
    yield _time_descriptor("HOG", ssg.HOGTransformer(), "OpenCV", hog.compute, small, 2)

    # The baselines' thresholds and size. Only `KeypointBoF` also assigns 200 words.
    options = {"n_words": 200, "size": 256, "sensitivity": 1}

    def run_hesaff(image: np.ndarray) -> object:
        return pyhesaff.detect_feats_in_image(np.dstack([image] * 3))

    name, descriptor = "Hessian-affine SIFT", ssg.KeypointBoF("hessian", **options)
    yield _time_descriptor(name, descriptor, "pyhesaff", run_hesaff, large, 2)
    descriptor = ssg.KeypointBoF("hessian", "surf", upright=False, **options)
    yield _time_descriptor("SURF", descriptor, "mahotas", surf.surf, large, 2)

    def run_phog(image: np.ndarray) -> object:
        return reference.compute_phog(image / 255)

    naive = "naive NumPy"
    yield _time_descriptor("PHOG", ssg.PHOGTransformer(), naive, run_phog, small, 5)
    rgb = np.array(list(map(np.asarray, check_images(paths).read_pil_images())))
    name, descriptor = "colour histogram", ssg.ColorHistogram()
    yield _time_descriptor(
        name, descriptor, naive, reference.compute_color_histogram, rgb, 5
    )
    name, descriptor = "self-similarity", ssg.SelfSimilarityBoF()
    parameters = descriptor.radius, descriptor.step, descriptor.variance

    def run_self_similarity(image: np.ndarray) -> object:
        return reference.compute_self_similarities(image / np.float32(255), *parameters)

    yield _time_descriptor(name, descriptor, naive, run_self_similarity, small[:5], 5)


def _time_codebook(paths: np.ndarray) -> Result:
    images = check_images(paths).read_gray((160, 160))
    extracted = ssg.DenseSIFTBoF()._extract_batch(images)
    vectors = np.vstack([each[each.any(axis=1)] for _, each in extracted])
    floats, clusterings = vectors.astype(np.float32), {}

    def run_kmeans() -> None:
        words = fit_vocabulary(vectors, 2000, np.random.default_rng(0), Workers())
        assignments = CentroidIndex(words, SQUARED).assign(vectors, Workers())
        clusterings["package"] = words, assignments

    def run_baseline() -> None:
        kmeans = MiniBatchKMeans(2000, random_state=0).fit(floats)
        clusterings["baseline"] = kmeans.cluster_centers_, kmeans.labels_

    times = measure_seconds(run_kmeans, 1), measure_seconds(run_baseline, 1)
    error, baseline_error = (
        ((floats - words[assignments]) ** 2).sum()
        for words, assignments in clusterings.values()
    )
    name = f"learning and assigning 2,000 words, {len(vectors):,} descriptors"
    note = f"{error / baseline_error - 1:+.1%} squared error"
    is_accurate = error <= 1.02 * baseline_error
    return Result(name, "MiniBatchKMeans", *times, 2, note, is_accurate)
