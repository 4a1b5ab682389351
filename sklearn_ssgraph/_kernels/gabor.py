"""Frequency-domain filtering with run-length encoded Gabor filters, for Gist."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel


@jit_kernel
def add_weighted_runs(
    source: FloatArray, runs: IntArray, gains: FloatArray, out: FloatArray
) -> None:
    """Add runs of `source`, multiplied by `gains`, to `out`; all three are flat.

    A row of `runs` is (start in `source`, start in `out`, length). `gains` is the
    concatenation of the gains of all runs.
    """
    offset = 0
    for r in range(len(runs)):
        values, sums, factors = source[runs[r, 0] :], out[runs[r, 1] :], gains[offset:]
        for i in range(runs[r, 2]):
            sums[i] += values[i] * factors[i]
        offset += runs[r, 2]


@jit_kernel
def compute_magnitudes(interleaved: FloatArray, start: int, out: FloatArray) -> None:
    """Compute the moduli of rows of (real, imaginary) pairs, from pair `start` on.

    This is several times as fast as `np.abs`, which guards against overflow.
    """
    for i in range(out.shape[0]):
        row, out_row = interleaved[i, 2 * start :], out[i]
        for x in range(len(out_row)):
            real, imaginary = row[2 * x], row[2 * x + 1]
            out_row[x] = np.sqrt(real * real + imaginary * imaginary)


@jit_kernel
def add_matrix_product(a: FloatArray, b: FloatArray, out: FloatArray) -> None:
    """Add ``a @ b`` to `out`. BLAS would start threads inside each worker thread."""
    for i in range(len(a)):
        row, out_row = a[i], out[i]
        for k in range(0, len(b) - 3, 4):
            a0, a1, a2, a3 = row[k], row[k + 1], row[k + 2], row[k + 3]
            b0, b1, b2, b3 = b[k], b[k + 1], b[k + 2], b[k + 3]
            for x in range(len(out_row)):
                out_row[x] += (a0 * b0[x] + a1 * b1[x]) + (a2 * b2[x] + a3 * b3[x])
        for k in range(len(b) // 4 * 4, len(b)):
            a0, b0 = row[k], b[k]
            for x in range(len(out_row)):
                out_row[x] += a0 * b0[x]
