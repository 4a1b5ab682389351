"""Smoothing and image gradients. Angles are normalised: [0, 1] stands for [0, 2π]."""

from functools import lru_cache
from math import ceil

import numpy as np

from .._kernels import as_readonly
from .._kernels.gradients import (
    bin_angles,
    compute_differences,
    convert_to_polar,
    correlate_separable,
)
from .._utils.typing import FloatArray, IntArray

MAX_ORIENTATIONS = 180


def smooth_image(image: FloatArray, taps: FloatArray, stride: int = 1) -> FloatArray:
    """Filter both axes by `taps`; return every `stride`-th row, channels flattened."""
    rows = as_readonly(image.reshape(len(image), -1))
    n_channels = rows.shape[1] // image.shape[1]
    scratch = np.empty(rows.shape[1] + (len(taps) - 1) * n_channels, np.float32)
    out = np.zeros(rows[::stride].shape, np.float32)
    correlate_separable(rows, as_readonly(taps), n_channels, stride, scratch, out)
    return out


@lru_cache(maxsize=64)
def get_gaussian_taps(sigma: float, truncate: float = 4) -> FloatArray:
    """Return a Gaussian kernel of unit sum, cut at `truncate` standard deviations."""
    radius = ceil(truncate * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return as_readonly((taps / taps.sum()).astype(np.float32))


def compute_gradients(
    image: FloatArray, *, polar: bool = False, zero_border: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Return central differences (dx, dy), or if `polar` their (magnitudes, angles).

    Differences across the border are one-sided, or zero if `zero_border`.
    """
    dx, dy = np.empty((2, *image.shape), np.float32)
    compute_differences(as_readonly(image), np.float32(not zero_border), dx, dy)
    if polar:
        convert_to_polar(dx.ravel(), dy.ravel())
    return dx, dy


def quantize_angles(angles: FloatArray, n_bins: int, *, signed: bool) -> IntArray:
    """Return each angle's bin among `n_bins` over 360° if `signed`, or else 180°."""
    bins = np.empty(angles.shape, np.uint8)
    bin_angles(angles.ravel(), n_bins, 1 if signed else 2, bins.ravel())
    return bins
