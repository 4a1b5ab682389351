"""Histograms over the cells of an image, and their L2-Hys normalisation."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel, jit_reduction

_CLIP_THRESHOLD = np.float32(0.2)


@jit_kernel
def add_cell_histograms(
    bins: IntArray, weights: FloatArray | None, cell_size: int, out: FloatArray
) -> None:
    """Add to ``out[i, j]`` the histogram of `bins` in the square cell (i, j).

    Each pixel counts with its weight, or with 1 if `weights` is None.
    """
    # Adjacent pixels often have the same bin. Iterating over the cells innermost
    # avoids a data dependency between consecutive increments.
    for y in range(out.shape[0] * cell_size):
        histograms = out[y // cell_size]
        for x in range(cell_size):
            for j in range(out.shape[1]):
                pixel = np.uint64(y), np.uint64(j * cell_size + x)
                weight = np.float32(1) if weights is None else weights[pixel]
                histograms[j, bins[pixel]] += weight


@jit_reduction
def normalize_l2_hys(rows: FloatArray, epsilon: float) -> None:
    """L2-normalise each non-zero row in place, clip it at 0.2 and normalise it again.

    Both times, `epsilon` is added to the squared norm.
    """
    for i in range(rows.shape[0]):
        row = rows[i]
        for max_value in (_CLIP_THRESHOLD, np.float32(1)):
            squared_norm = np.float32(epsilon)
            for f in range(len(row)):
                squared_norm += row[f] * row[f]
            if squared_norm > 0:
                scale = np.float32(1) / np.sqrt(squared_norm)
                for f in range(len(row)):
                    row[f] = min(row[f] * scale, max_value)


@jit_kernel
def count_colors(
    rows: IntArray, n_bins: int, bins: IntArray, partial_counts: IntArray, out: IntArray
) -> None:
    """Count the RGB bytes of `rows` in the cells of `out`, (n_cells, n_cells, n_bins³).

    `bins` and `partial_counts` are scratch buffers: one entry per pixel of a row, and
    three zeroed rows of cells. Adjacent pixels increment separate histograms, which
    avoids a data dependency between them.
    """
    n_cells, height, width, n = len(out), len(rows), len(bins), np.uint16(n_bins)
    for i in range(n_cells):
        for y in range(-(-i * height // n_cells), -(-(i + 1) * height // n_cells)):
            row = rows[y]
            for x in range(width):
                red = np.uint16(np.uint16(row[3 * x] * n) >> 8)
                green = np.uint16(np.uint16(row[3 * x + 1] * n) >> 8)
                blue = np.uint16(np.uint16(row[3 * x + 2] * n) >> 8)
                bins[x] = np.uint16(np.uint16(red * n + green) * n) + blue
            for j in range(n_cells):
                a, b = out[i, j], partial_counts[0, j]
                c, d = partial_counts[1, j], partial_counts[2, j]
                cell = bins[-(-j * width // n_cells) : -(-(j + 1) * width // n_cells)]
                for x in range(len(cell) // 4):
                    a[cell[4 * x]] += 1
                    b[cell[4 * x + 1]] += 1
                    c[cell[4 * x + 2]] += 1
                    d[cell[4 * x + 3]] += 1
                for x in range(len(cell) // 4 * 4, len(cell)):
                    a[cell[np.uint64(x)]] += 1
        for k in range(3):
            for j in range(n_cells):
                for color in range(out.shape[2]):
                    out[i, j, color] += partial_counts[k, j, color]
                    partial_counts[k, j, color] = 0
