"""Brute-force k-NN matching of local descriptors, and RANSAC for similarity transforms.

A match is packed into an int32 key: the squared distance, then the descriptor's index.
"""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel
from .simd import LANES, SQUARED_7BIT, TILE_ROWS, compare_panel

N_MATCHES = 5
INDEX_BITS = 13
MAX_KEYPOINTS = 1 << INDEX_BITS
# Exceeds the squared distance of any two non-negative descriptors of L2 norm 256.
_MAX_DISTANCE = float((1 << (31 - INDEX_BITS)) - 1)
_SENTINEL = np.iinfo(np.int32).max


@jit_kernel
def _select_row_matches(distances: IntArray, out: IntArray) -> None:
    """Write a row's smallest keys to `out`, by one vectorised minimum for each."""
    bound = np.uint32(0)
    for rank in range(N_MATCHES):
        minimum = np.uint32(_SENTINEL)
        for j in range(len(distances)):  # Keys below `bound` wrap around.
            minimum = min(minimum, np.uint32(np.uint32(distances[j] | j) - bound))
        out[rank] = bound + minimum
        bound = np.uint32(bound + minimum + 1)


@jit_kernel
def _update_column_matches(distances: IntArray, row: int, top_keys: IntArray) -> None:
    """Insert `row` into each column's sorted top-k list, by branchless insertion."""
    for panel in range(len(distances) // LANES):
        panel_distances = distances[panel * LANES :]
        sorted_keys = top_keys[panel * N_MATCHES * LANES :]
        for lane in range(LANES):
            key = np.int32(panel_distances[lane] | row)
            for rank in range(N_MATCHES):
                stored = sorted_keys[rank * LANES + lane]
                sorted_keys[rank * LANES + lane] = min(stored, key)
                key = max(stored, key)


@jit_kernel
def match_descriptors(
    words: IntArray,
    offsets: FloatArray,
    panels: IntArray,
    panel_offsets: FloatArray,
    sums: FloatArray,
    distances: IntArray,
    top_keys: IntArray,
    row_matches: IntArray,
    column_matches: IntArray,
) -> None:
    """Find each descriptor's nearest neighbours, in both directions from one product.

    `words` holds the rows of the distance matrix, and `panels` its columns. Scratch
    buffers: `sums`, `distances` (TILE_ROWS, n_lanes) and `top_keys`, which has
    N_MATCHES × n_lanes entries.
    """
    for i in range(len(top_keys)):
        top_keys[i] = _SENTINEL
    last = len(words) - 1
    for start in range(0, last + 1, TILE_ROWS):
        rows = start, min(start + 1, last), min(start + 2, last), min(start + 3, last)
        for panel in range(len(panels)):
            compare_panel(SQUARED_7BIT, words, rows, panels, panel, sums)
            column_offsets = panel_offsets[panel]
            for row in range(TILE_ROWS):
                out, products = distances[row, panel * LANES :], sums[row]
                row_offset = offsets[min(start + row, last)]
                for lane in range(LANES):
                    distance = row_offset + column_offsets[lane] - 2 * products[lane]
                    out[lane] = np.int32(min(distance, _MAX_DISTANCE)) << INDEX_BITS
        for row in range(min(TILE_ROWS, last + 1 - start)):
            _select_row_matches(distances[row], row_matches[start + row])
            _update_column_matches(distances[row], start + row, top_keys)
    for j in range(len(column_matches)):
        for rank in range(N_MATCHES):
            index = (j // LANES * N_MATCHES + rank) * LANES + j % LANES
            column_matches[j, rank] = top_keys[index]


@jit_kernel
def run_ransac(
    sources: NDArray[np.complex64],
    targets: NDArray[np.complex64],
    matches: IntArray,
    samples: FloatArray,
    limits: tuple[float, float, float],
    coordinates: FloatArray,
    coefficients: NDArray[np.complexfloating],
) -> int:
    """Return the maximum inlier count of the transforms fitted to two-point samples.

    Each row of `samples`, in [0, 1), selects two sources with their nearest matches.
    `limits` holds the minimum scale, the maximum scale and the inlier radius.
    Outputs: `coefficients` is z and c of the best transform ``z x + c``; the rows of
    `coordinates` are x and y of the sources, then of their matches of each rank.
    """
    min_scale, max_scale, radius = limits
    n_points = len(sources)
    for i in range(n_points):
        coordinates[0, i], coordinates[1, i] = sources[i].real, sources[i].imag
        for rank in range(N_MATCHES):
            # With fewer than N_MATCHES targets, the nearest match is repeated.
            key = matches[i, rank if rank < len(targets) else 0]
            target = targets[key & (MAX_KEYPOINTS - 1)]
            coordinates[2 * rank + 2, i] = target.real
            coordinates[2 * rank + 3, i] = target.imag
    # Grid points often lie exactly at `radius`; the margin absorbs rounding errors.
    max_squared_error, max_inliers = np.float32(radius**2 * 1.0001), 0
    for trial in range(len(samples)):
        p = int(samples[trial, 0] * n_points)
        q = (p + 1 + int(samples[trial, 1] * (n_points - 1))) % n_points
        target_p = complex(coordinates[2, p], coordinates[3, p])
        target_q = complex(coordinates[2, q], coordinates[3, q])
        z = (target_q - target_p) / (sources[q] - sources[p])
        if not min_scale <= abs(z) <= max_scale:
            continue
        c = target_p - z * sources[p]
        a, b = np.float32(z.real), np.float32(z.imag)
        shift_x, shift_y = np.float32(c.real), np.float32(c.imag)
        n_inliers = np.int32(0)
        for i in range(n_points):
            x = a * coordinates[0, i] - b * coordinates[1, i] + shift_x
            y = b * coordinates[0, i] + a * coordinates[1, i] + shift_y
            is_inlier = False
            for rank in range(N_MATCHES):
                dx = coordinates[2 * rank + 2, i] - x
                dy = coordinates[2 * rank + 3, i] - y
                is_inlier |= dx * dx + dy * dy <= max_squared_error
            n_inliers = np.int32(n_inliers + is_inlier)
        if n_inliers > max_inliers:
            max_inliers, coefficients[0], coefficients[1] = int(n_inliers), z, c
    return max_inliers
