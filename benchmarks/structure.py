"""Structural similarity: pair matching against OpenCV, and scaling with the images."""

import time
import tracemalloc
from collections.abc import Iterator

import cv2
import numpy as np

from sklearn_ssgraph import StructuralSimilarityGraph

from .data import load_collection
from .harness import Result, measure_seconds


def run_benchmarks() -> Iterator[Result]:
    yield _time_pair()
    rng = np.random.default_rng(0)
    paths = rng.permutation(load_collection("cropped-pascal").paths)
    small, large = (_measure_fit(paths[:n_images]) for n_images in (600, 6000))
    _, added_peak_mib, added_descriptor_mib = np.subtract(large, small)
    yield Result(
        "structural graph of 6,000 PASCAL crops",
        "600 crops",
        large[0],
        small[0],
        1 / 15,
        f"peak memory +{added_peak_mib:.0f} MiB; "
        f"uint8 descriptors +{added_descriptor_mib:.0f} MiB",
        added_peak_mib <= added_descriptor_mib,
    )


def _time_pair() -> Result:
    paths = load_collection("vehicles").paths[::10]
    verifier = StructuralSimilarityGraph().fit(paths)._verifier
    features, query_index = verifier.features.local_features, 15
    keypoints = [
        (descriptors.astype("f4"), positions.view("f4").reshape(-1, 2))
        for descriptors, positions in (each.decode_keypoints() for each in features)
    ]

    def match_both_directions() -> object:
        return list(verifier.matcher.match(features[query_index], features))

    def run_opencv() -> None:
        query_descriptors, sources = keypoints[query_index]
        for descriptors, targets in keypoints:
            matches = cv2.BFMatcher().knnMatch(query_descriptors, descriptors, 5)
            nearest = targets[[candidates[0].trainIdx for candidates in matches]]
            cv2.estimateAffinePartial2D(
                sources, nearest, ransacReprojThreshold=6, maxIters=100, refineIters=0
            )

    seconds = measure_seconds(match_both_directions) / (2 * len(paths))
    cv2.setNumThreads(1)
    baseline_seconds = measure_seconds(run_opencv) / len(paths)
    name = "one ordered pair, one thread"
    return Result(name, "OpenCV", seconds, baseline_seconds, 10)


def _measure_fit(paths: np.ndarray) -> tuple[float, float, float]:
    """Return the seconds, the peak MiB, and the MiB of the decoded descriptors."""
    tracemalloc.start()
    start = time.perf_counter()
    features = StructuralSimilarityGraph().fit(paths)._verifier.features.local_features
    seconds = time.perf_counter() - start
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    descriptor_bytes = sum(each.decode_keypoints()[0].nbytes for each in features)
    return seconds, peak_bytes / 2**20, descriptor_bytes / 2**20
