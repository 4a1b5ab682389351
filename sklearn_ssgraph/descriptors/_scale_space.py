"""The Gaussian scale space, and patch sampling from an image pyramid.

A *frame* is the 2 × 3 affine transform from (u, v, 1), in units of σ about a keypoint,
to (x, y) in the image.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from .._kernels import as_readonly
from .._kernels.regions import warp_patches
from .._utils.typing import Array, FloatArray
from ._gradients import get_gaussian_taps, smooth_image

BASE_SIGMA = 1.6
LEVELS_PER_OCTAVE = 3
# The assumed blur of the input image, in pixels.
INPUT_SIGMA = 0.5
MIN_OCTAVE_SIZE = 13


def compute_sigma(level: Array | float) -> FloatArray:
    """Return the blur at a level of an octave, in that octave's pixels."""
    return BASE_SIGMA * 2 ** (np.asarray(level) / LEVELS_PER_OCTAVE)


def _blur_image(image: FloatArray, sigma: float, target_sigma: float) -> FloatArray:
    return smooth_image(image, get_gaussian_taps(sqrt(target_sigma**2 - sigma**2), 3))


def iter_octaves(image: FloatArray, n_levels: int) -> Iterator[tuple[FloatArray, int]]:
    """Yield each octave's `n_levels` > `LEVELS_PER_OCTAVE` images, and its stride."""
    sigmas, stride = compute_sigma(np.arange(n_levels)), 1
    image = _blur_image(image, INPUT_SIGMA, BASE_SIGMA)
    while min(image.shape) >= MIN_OCTAVE_SIZE:
        images = np.empty((n_levels, *image.shape), np.float32)
        images[0] = image
        for j in range(1, n_levels):
            images[j] = _blur_image(images[j - 1], sigmas[j - 1], sigmas[j])
        yield images, stride
        image, stride = images[LEVELS_PER_OCTAVE, ::2, ::2], 2 * stride


def compute_scales(frames: FloatArray) -> FloatArray:
    """Return the σ of each frame."""
    return np.sqrt(np.abs(np.linalg.det(frames[:, :, :2])))


def build_circular_frames(x: Array, y: Array, scales: FloatArray) -> FloatArray:
    """Return the upright frames of circular regions."""
    frames = np.zeros((len(x), 2, 3))
    frames[:, 0, 0] = frames[:, 1, 1] = scales
    frames[:, 0, 2], frames[:, 1, 2] = x, y
    return frames


class ImagePyramid:
    """A Gaussian pyramid, which samples each patch at the level nearest its spacing."""

    def __init__(self, image: FloatArray) -> None:
        self.levels = [_blur_image(image, INPUT_SIGMA, 0.8)]
        while min(self.levels[-1].shape) >= MIN_OCTAVE_SIZE:
            self.levels.append(_blur_image(self.levels[-1], 0.8, 1.6)[::2, ::2].copy())

    def sample_patches(
        self, frames: FloatArray, size: int, spacing: float
    ) -> FloatArray:
        """Sample `size` × `size` points per frame, `spacing` σ apart, edge-padded."""
        levels = np.rint(np.log2(2 * spacing * compute_scales(frames)))
        levels = levels.clip(0, len(self.levels) - 1).astype(int)
        transforms = frames * [spacing, spacing, 1] / 2.0 ** levels[:, None, None]
        out = np.empty((len(frames), size, size), np.float32)
        for level in np.unique(levels):
            indices = np.flatnonzero(levels == level)
            warp_patches(as_readonly(self.levels[level]), transforms, indices, out)
        return out
