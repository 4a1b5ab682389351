"""Descriptor matches and RANSAC inlier counts, against a NumPy reference."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sklearn_ssgraph.graph._structure._ransac import RansacMatcher


def run_reference_ransac(first, second, ransac_samples, scale_range):
    """Return the points of each keypoint's 5 matches, and the maximum inlier count."""
    (descriptors, sources), (target_descriptors, points) = first, second
    distances = cdist(descriptors, target_descriptors, "sqeuclidean")
    targets = points[distances.argsort(kind="stable")[:, :5]]
    n_points, inlier_counts = len(sources), [0]
    for u, v in ransac_samples if n_points > 1 else ():
        p = int(u * n_points)
        q = (p + 1 + int(v * (n_points - 1))) % n_points
        z = (targets[q, 0] - targets[p, 0]) / (sources[q] - sources[p])
        if scale_range[0] <= abs(z) <= scale_range[1]:
            transformed = targets[p, 0] + z * (sources - sources[p])
            errors = abs(targets - transformed[:, None])
            inlier_counts.append((errors < 10.0005).any(axis=1).sum())
    return targets, max(inlier_counts)


@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (3, 4), (32, 33), (150, 67)])
@pytest.mark.parametrize("n_levels", [2, 40], ids=["ties", "distinct"])
@pytest.mark.parametrize("scale_range", [(0.5, 2), (0, np.inf)])
def test_both_directions_equal_reference(sizes, n_levels, scale_range):
    rng = np.random.default_rng(0)
    grid = (10 * np.arange(15)[:, None] + 10j * np.arange(10)).ravel().astype("c8")
    first, second = (
        (
            rng.integers(n_levels, size=(size, 128), dtype=np.uint8),
            rng.permutation(grid)[:size],
        )
        for size in sizes
    )
    matcher = RansacMatcher(100, scale_range, 10, 0)
    query = SimpleNamespace(decode_keypoints=lambda: first)
    reference = SimpleNamespace(decode_keypoints=lambda: second)
    [(_, forward, backward)] = matcher.match(query, [reference])
    for result, pair in (forward, (first, second)), (backward, (second, first)):
        expected_targets, expected_inliers = run_reference_ransac(
            *pair, matcher.samples, scale_range
        )
        targets = (result.coordinates[2::2] + 1j * result.coordinates[3::2]).T
        assert (targets[:, : expected_targets.shape[1]] == expected_targets).all()
        assert result.n_inliers == expected_inliers
