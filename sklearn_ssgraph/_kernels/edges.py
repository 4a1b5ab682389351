"""Non-maximum suppression and hysteresis thresholding of the Canny edge detector."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel

_WEAK = 1
_EDGE = 2


@jit_kernel
def trace_edges(
    magnitudes: FloatArray,
    angles: FloatArray,
    thresholds: tuple[float, float],
    states: IntArray,
    out: IntArray,
) -> int:
    """Write the flat indices of the edge pixels to `out`, and return their count.

    A ridge pixel exceeds both neighbours along its gradient, whose angle (in [0, 1]) is
    rounded to 45°. An edge is a connected ridge above the low threshold that reaches
    the high one. `states` is a zeroed scratch buffer of the image's shape.
    """
    height, width = magnitudes.shape
    low, high = thresholds
    for y in range(1, height - 1):
        above, row, below = magnitudes[y - 1], magnitudes[y], magnitudes[y + 1]
        row_angles, flags = angles[y, 1:], states[y, 1:]
        for x in range(width - 2):
            sector = np.int32(row_angles[x] * np.float32(8) + np.float32(0.5)) & 3
            value = row[x + 1]
            is_ridge = (
                (sector == 0) & (value > row[x]) & (value >= row[x + 2])
                | (sector == 1) & (value > above[x]) & (value >= below[x + 2])
                | (sector == 2) & (value > above[x + 1]) & (value >= below[x + 1])
                | (sector == 3) & (value > above[x + 2]) & (value >= below[x])
            )
            flags[x] = is_ridge * (np.uint8(value >= low) + np.uint8(value >= high))
    flat_states, n_edges, n_visited = states.flat, 0, 0
    for p in range(height * width):
        out[n_edges] = p
        n_edges += flat_states[p] == _EDGE
    while n_visited < n_edges:  # Breadth-first search, with `out` as the queue.
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                neighbor = out[n_visited] + dy * width + dx
                if flat_states[neighbor] == _WEAK:
                    flat_states[neighbor], out[n_edges] = _EDGE, neighbor
                    n_edges += 1
        n_visited += 1
    return n_edges
