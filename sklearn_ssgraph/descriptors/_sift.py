"""Dense SIFT: descriptors on a regular grid, in the geometry of VLFeat's dsift."""

from math import gcd

import numpy as np

from .._kernels.histograms import normalize_l2_hys
from .._kernels.sift import (
    DESCRIPTOR_LENGTH,
    N_BINS,
    N_ORIENTATIONS,
    bin_gradients,
    gather_bins,
    round_to_bytes,
)
from .._utils.typing import FloatArray, IntArray
from ._gradients import compute_gradients, get_gaussian_taps, smooth_image

MIN_CONTRAST = 0.005


def get_sift_span(bin_size: int) -> int:
    """Return the pixel count from the centre of the first bin to that of the last."""
    return (N_BINS - 1) * bin_size + 1


def quantize_sift(histograms: FloatArray) -> IntArray:
    """Normalise `histograms` in place, and return uint8 rows of norm 512, or zero."""
    rows = histograms.reshape(-1, DESCRIPTOR_LENGTH)
    normalize_l2_hys(rows, 0.0)
    descriptors = np.empty(rows.shape, np.uint8)
    round_to_bytes(rows.ravel(), descriptors.ravel())
    return descriptors


class SIFTGrid:
    """Dense SIFT with a flat window, for greyscale images of one shape.

    `keypoints` holds the (y, x) centre of each descriptor, in row-major order.
    """

    def __init__(self, shape: tuple[int, ...], step: int, bin_size: int) -> None:
        span = get_sift_span(bin_size)
        rows, columns = (
            np.arange(0, size - span + 1, step)[:, None] + bin_size * np.arange(N_BINS)
            for size in shape
        )
        centers = np.meshgrid(rows.mean(axis=1), columns.mean(axis=1), indexing="ij")
        self.keypoints = np.stack(centers, axis=-1).reshape(-1, 2)
        # Bins lie only on every `stride`-th row, so the other rows are never pooled.
        self._stride = gcd(step, bin_size)
        self._bin_rows, self._bin_columns = np.unique(rows), np.unique(columns)
        self._rows = self._bin_rows.searchsorted(rows)
        self._columns = self._bin_columns.searchsorted(columns) * N_ORIENTATIONS
        self._min_sum = MIN_CONTRAST * span**2
        self._gaussian_taps = get_gaussian_taps(bin_size / 6)

        offsets = np.arange(1 - bin_size, bin_size) / bin_size
        self._triangle_taps = (1 - np.abs(offsets)).astype(np.float32)
        # The flat window: a Gaussian with σ = 2 bins, averaged over each bin.
        positions = offsets + np.arange(N_BINS)[:, None] - (N_BINS - 1) / 2
        means = np.exp(-0.5 * (positions / 2) ** 2).mean(axis=1)
        self._window = np.outer(means, means).repeat(N_ORIENTATIONS).astype(np.float32)

    def compute_descriptors(self, image: FloatArray) -> IntArray:
        """Return the (n_keypoints, 128) descriptors of a float32 image in [0, 1]."""
        return self.assemble_descriptors(self.compute_bins(image))

    def compute_bins(self, image: FloatArray) -> FloatArray:
        """Return each spatial bin's histogram, which up to 16 descriptors share."""
        smoothed = smooth_image(image, self._gaussian_taps)
        magnitudes, angles = compute_gradients(smoothed, polar=True)
        planes = np.zeros((*image.shape, N_ORIENTATIONS), np.float32)
        bin_gradients(magnitudes.ravel(), angles.ravel(), planes.ravel())
        pooled = smooth_image(planes, self._triangle_taps, self._stride)
        rows = pooled[self._bin_rows // self._stride]
        bins = rows.reshape(len(rows), -1, N_ORIENTATIONS).take(self._bin_columns, 1)
        return bins.reshape(len(rows), -1)

    def assemble_descriptors(self, bins: FloatArray) -> IntArray:
        """Return uint8 descriptors of norm 512, or zero below `MIN_CONTRAST`."""
        shape = len(self._rows), len(self._columns), DESCRIPTOR_LENGTH
        grid = np.empty(shape, np.float32)
        gather_bins(bins, self._rows, self._columns, self._window, self._min_sum, grid)
        return quantize_sift(grid)
