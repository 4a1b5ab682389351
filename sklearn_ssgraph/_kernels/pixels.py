"""Separable image resampling."""

import numpy as np

from .._utils.typing import Array, FloatArray, IntArray
from . import jit_kernel


@jit_kernel
def _blend_rows(rows: Array, start: int, weights: FloatArray, out: FloatArray) -> None:
    """Write the weighted mean of ``rows[start:]``, exact where the rows are equal."""
    base = rows[start]
    for x in range(len(out)):
        out[x] = base[x]
    for tap in range(1, len(weights)):
        row, weight = rows[start + tap], weights[tap]
        for x in range(len(out)):
            out[x] += weight * (np.float32(row[x]) - np.float32(base[x]))


@jit_kernel
def resample_and_transpose(
    rows: Array, starts: IntArray, weights: FloatArray, row: FloatArray, out: FloatArray
) -> None:
    """Resample `rows` vertically into the columns of `out`, and sum the channels.

    `rows` has one or three values per pixel, and `row` is a buffer for one row.
    Column i of `out` is the mean of ``rows[starts[i]:]``, weighted by ``weights[i]``.
    Since that transposes the image, a second call resamples the other axis.
    """
    for i in range(len(starts)):
        _blend_rows(rows, starts[i], weights[i], row)
        if len(row) == len(out):
            for x in range(len(out)):
                out[x, i] = row[x]
        else:
            for x in range(len(out)):
                out[x, i] = row[3 * x] + row[3 * x + 1] + row[3 * x + 2]
