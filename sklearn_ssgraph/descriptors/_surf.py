"""SURF: the Fast-Hessian detector and the Haar wavelet descriptor."""

import numpy as np

from .._kernels import as_readonly
from .._kernels.surf import (
    compute_haar_responses,
    compute_integral_image,
    filter_hessian,
    pool_responses,
)
from .._utils.typing import Array, FloatArray, IntArray
from ._detectors import EMPTY_FRAMES, find_extrema, refine_extrema
from ._gradients import quantize_angles
from ._scale_space import build_circular_frames

THRESHOLD = 0.0004
FILTER_SIZES = (9, 15, 21, 27), (15, 27, 39, 51), (27, 51, 75, 99)  # By octave.
_N_ANGLES = 42


def _build_grid(axis: Array) -> FloatArray:
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2).astype(float)


# 4 × 4 subregions of 9 × 9 samples, 5 apart, each weighted by a Gaussian at its centre.
_AXIS = np.arange(24) - 11.5
_CENTERS = np.arange(4)[:, None] - 1.5
_OFFSETS = _AXIS - 5 * _CENTERS
_GAUSSIANS = np.exp(-0.5 * ((_OFFSETS / 2.5) ** 2 + (_CENTERS / 1.5) ** 2))
_WEIGHTS = as_readonly((_GAUSSIANS * (abs(_OFFSETS) < 5)).astype(np.float32))
_SQUARE = as_readonly(_build_grid(_AXIS))
_DISC = as_readonly(np.array([p for p in _build_grid(np.arange(-6, 7)) if p @ p < 36]))


class SURF:
    """SURF on the integral image of one greyscale image that spans [0, 1]."""

    def __init__(self, image: FloatArray) -> None:
        self.integral = np.zeros((image.shape[0] + 1, image.shape[1] + 1))
        compute_integral_image(as_readonly(image), self.integral)

    def detect_blobs(self, sensitivity: float) -> FloatArray:
        """Return the frames at maxima of the box-filter Hessian determinant."""
        frames, threshold = [EMPTY_FRAMES], THRESHOLD / sensitivity**2
        for octave, sizes in enumerate(FILTER_SIZES):
            step = 2 << octave
            shape = [-(-(length - 1) // step) for length in self.integral.shape]
            responses = np.zeros((len(sizes), *shape), np.float32)
            for size, out in zip(sizes, responses, strict=True):
                filter_hessian(self.integral, size, step, out)
            for j in 1, 2:  # The largest of the three filters must fit around a peak.
                layers = responses[j - 1 : j + 2]
                border = sizes[j + 1] // 2 // step + 2
                peaks = find_extrema(layers, -np.inf, threshold, border, 1)
                level, y, x = refine_extrema(layers, peaks, 0.5)[0].T
                scales = 1.2 / 9 * (sizes[j - 1] + level * (sizes[1] - sizes[0]))
                frames.append(build_circular_frames(x * step, y * step, scales))
        return np.concatenate(frames)

    def compute_orientations(self, frames: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return each frame's index, and the radians of its strongest 60° sector."""
        dx, dy = self._sample_responses(frames, _DISC, 2.0).transpose(1, 0, 2)
        vectors = (dx + 1j * dy) * np.exp(-0.5 * (_DISC**2).sum(axis=1) / 2.5**2)
        indices = np.arange(len(frames))
        sums = np.zeros((len(frames), _N_ANGLES), complex)
        angles = (np.angle(vectors) / (2 * np.pi) % 1).astype(np.float32, "C")
        bins = quantize_angles(angles, _N_ANGLES, signed=True)
        np.add.at(sums, (indices[:, None], bins), vectors)
        totals = np.sum([np.roll(sums, k, 1) for k in range(_N_ANGLES // 6)], axis=0)
        return indices, np.angle(totals[indices, np.abs(totals).argmax(axis=1)])

    def compute_descriptors(self, frames: FloatArray) -> IntArray:
        """Return 64 bytes per circular frame: 128 plus a vector of norm 256."""
        responses, size = self._sample_responses(frames, _SQUARE, 1.0), len(_AXIS)
        sums = np.zeros((len(frames), 4, 4, 4), np.float32)
        scratch = np.empty(_WEIGHTS.shape, np.float32)
        pool_responses(responses.reshape(-1, 2, size, size), _WEIGHTS, scratch, sums)
        rows = sums.reshape(-1, 64)
        norms = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
        return np.rint(128 + 256 * rows / norms).clip(0, 255).astype(np.uint8)

    def _sample_responses(
        self, frames: FloatArray, offsets: FloatArray, radius: float
    ) -> FloatArray:
        out = np.empty((len(frames), 2, len(offsets)), np.float32)
        compute_haar_responses(self.integral, as_readonly(frames), offsets, radius, out)
        return out
