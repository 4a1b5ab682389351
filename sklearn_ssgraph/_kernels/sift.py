"""SIFT descriptors of 4 × 4 spatial bins and 8 orientations, from polar gradients."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel, jit_reduction

N_BINS = 4  # Spatial bins along each axis.
N_ORIENTATIONS = 8
DESCRIPTOR_LENGTH = N_BINS * N_BINS * N_ORIENTATIONS


@jit_kernel
def bin_gradients(magnitudes: FloatArray, angles: FloatArray, out: FloatArray) -> None:
    """Soft-assign each magnitude to the two orientations nearest its normalised angle.

    All arrays are flat; `out` holds `N_ORIENTATIONS` zeros per pixel.
    """
    for p in range(len(magnitudes)):
        position = angles[p] * np.float32(N_ORIENTATIONS)
        lower = np.int32(position)
        upper_weight = magnitudes[p] * (position - np.float32(lower))
        start = p * N_ORIENTATIONS
        out[np.uint64(start + lower % N_ORIENTATIONS)] = magnitudes[p] - upper_weight
        out[np.uint64(start + (lower + 1) % N_ORIENTATIONS)] = upper_weight


@jit_reduction
def gather_bins(
    bins: FloatArray,
    rows: IntArray,
    columns: IntArray,
    window: FloatArray,
    min_sum: float,
    out: FloatArray,
) -> None:
    """Gather a grid of descriptors from orientation histograms, weighted by `window`.

    Bin (i, j) of ``out[r, c]`` starts at ``bins[rows[r, i], columns[c, j]]``. A
    descriptor whose sum is below `min_sum` is set to zero.
    """
    for r in range(len(rows)):
        for c in range(len(columns)):
            descriptor = out[r, c]
            for i in range(N_BINS):
                bin_row = bins[rows[r, i]]
                for j in range(N_BINS):
                    source = bin_row[columns[c, j] :]
                    for o in range(N_ORIENTATIONS):
                        descriptor[(i * N_BINS + j) * N_ORIENTATIONS + o] = source[o]
            total = np.float32(0)
            for f in range(len(descriptor)):
                descriptor[f] *= window[f]
                total += descriptor[f]
            if total < min_sum:
                descriptor[:] = 0


@jit_kernel
def round_to_bytes(values: FloatArray, out: IntArray) -> None:
    """Set flat `out` to 512 times `values`, rounded and clipped at 255."""
    for i in range(len(values)):
        scaled = values[i] * np.float32(512) + np.float32(0.5)
        out[i] = np.int32(min(scaled, np.float32(255)))


@jit_kernel
def pool_gradients(
    magnitudes: FloatArray,
    angles: FloatArray,
    bin_weights: FloatArray,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Add each patch's gradients to its descriptor, (N_BINS, N_BINS, N_ORIENTATIONS).

    Along either axis, pixel x has the weight ``bin_weights[b, x]`` in bin b. `scratch`
    has the shape (1 + N_BINS, patch_size * N_ORIENTATIONS).
    """
    row, patch_size = scratch[N_BINS], bin_weights.shape[1]
    for patch in range(len(out)):
        scratch[:] = 0
        for y in range(patch_size):
            row[:] = 0
            bin_gradients(magnitudes[patch, y], angles[patch, y], row)
            for i in range(N_BINS):
                weight, sums = bin_weights[i, y], scratch[i]
                for f in range(len(row) if weight else 0):
                    sums[f] += weight * row[f]
        for j in range(N_BINS):
            for x in range(patch_size):
                weight = bin_weights[j, x]
                for i in range(N_BINS if weight else 0):
                    source, target = scratch[i, x * N_ORIENTATIONS :], out[patch, i, j]
                    for o in range(N_ORIENTATIONS):
                        target[o] += weight * source[o]
