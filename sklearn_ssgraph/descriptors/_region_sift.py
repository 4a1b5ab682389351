"""SIFT and C-SIFT descriptors of affine regions."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from .._kernels import as_readonly
from .._kernels.sift import DESCRIPTOR_LENGTH, N_BINS, N_ORIENTATIONS, pool_gradients
from .._utils.parallel import split_range
from .._utils.typing import FloatArray, IntArray
from ._gradients import compute_gradients, quantize_angles
from ._scale_space import ImagePyramid
from ._sift import quantize_sift

PATCH_SIZE = 41
# A patch extends 3√3 σ from its centre.
SPACING = 3 * 3**0.5 / (PATCH_SIZE // 2)
# A descriptor is zero if its mean gradient magnitude, per sample, is below this.
MIN_CONTRAST = 1e-5
# A batch of patches stays in the CPU cache.
_BATCH_SIZE = 24
_N_ANGLES = 36

_AXIS = np.arange(PATCH_SIZE) - PATCH_SIZE // 2
_SQUARED_RADII = _AXIS**2 + _AXIS[:, None] ** 2
_DISC = _SQUARED_RADII < (PATCH_SIZE // 2) ** 2
_WINDOW = as_readonly((np.exp(-_SQUARED_RADII / 360) * _DISC).astype(np.float32))
_BIN_DISTANCES = abs(_AXIS - 8 * (np.arange(N_BINS)[:, None] - (N_BINS - 1) / 2))
_BIN_WEIGHTS = as_readonly(np.maximum(1 - _BIN_DISTANCES / 8, 0).astype(np.float32))


class RegionSIFT:
    """SIFT of the regions of one image, given as channels with intensity last."""

    def __init__(self, channels: list[FloatArray]) -> None:
        self.channels = channels

    def compute_orientations(self, frames: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return the frame index and the radians of each dominant orientation."""
        window = np.exp(-0.5 * _SQUARED_RADII * (SPACING / 1.5) ** 2) * _DISC
        sums = np.empty((len(frames), _N_ANGLES))
        for part, magnitudes, angles in _iter_gradients(self.channels[-1], frames):
            starts = _N_ANGLES * np.arange(len(angles))[:, None, None]
            bins = starts + quantize_angles(angles, _N_ANGLES, signed=True)
            weights = (magnitudes * window).ravel()
            sums[part].ravel()[:] = np.bincount(bins.ravel(), weights, sums[part].size)
        sums = ndimage.gaussian_filter1d(sums, 2, mode="wrap")
        left, right = np.roll(sums, 1, axis=1), np.roll(sums, -1, axis=1)
        is_dominant = sums >= 0.8 * sums.max(axis=1, keepdims=True)
        peaks = np.nonzero((sums > left) & (sums >= right) & is_dominant)
        offsets = 0.5 * (left - right)[peaks] / (left + right - 2 * sums)[peaks]
        return peaks[0], (peaks[1] + 0.5 + offsets) * (2 * np.pi / _N_ANGLES)

    def compute_descriptors(self, frames: FloatArray) -> IntArray:
        """Return 128 bytes per frame and channel, of norm 512 or 0 without contrast."""
        shape = len(self.channels), len(frames)
        sums = np.zeros((*shape, N_BINS, N_BINS, N_ORIENTATIONS), np.float32)
        scratch = np.empty((1 + N_BINS, PATCH_SIZE * N_ORIENTATIONS), np.float32)
        for channel, out in zip(self.channels, sums, strict=True):
            for part, magnitudes, angles in _iter_gradients(channel, frames):
                magnitudes *= _WINDOW
                pool_gradients(magnitudes, angles, _BIN_WEIGHTS, scratch, out[part])
        rows = sums.reshape(-1, DESCRIPTOR_LENGTH)
        rows[rows.sum(axis=1) < MIN_CONTRAST * _WINDOW.sum()] = 0
        return np.hstack(list(quantize_sift(rows).reshape(*shape, DESCRIPTOR_LENGTH)))


def _iter_gradients(
    image: FloatArray, frames: FloatArray
) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
    """Yield batches of `frames` as slices, with gradient magnitudes and angles."""
    pyramid = ImagePyramid(image)
    for part in split_range(len(frames), _BATCH_SIZE):
        patches = pyramid.sample_patches(frames[part], PATCH_SIZE, SPACING)
        # Stacking the patches corrupts only their borders, where the window is zero.
        stacked = patches.reshape(-1, PATCH_SIZE)
        magnitudes, angles = compute_gradients(stacked, polar=True)
        yield part, magnitudes.reshape(patches.shape), angles.reshape(patches.shape)


def compute_opponent_channels(rgb: FloatArray) -> list[FloatArray]:
    """Return the two opponent colours, each divided by intensity, and intensity."""
    red, green, blue = rgb
    intensity = (red + green + blue) / np.float32(3**0.5)
    divisor = np.maximum(intensity, np.float32(0.01))
    red_green = (red - green) / np.float32(2**0.5)
    yellow_blue = (red + green - 2 * blue) / np.float32(6**0.5)
    return [red_green / divisor, yellow_blue / divisor, intensity]
