"""SURF's box filters, on an integral image whose (y, x) sums ``image[:y, :x]``."""

import numpy as np

from .._utils.typing import FloatArray
from . import jit_inline, jit_kernel


@jit_inline
def _sum_box(integral: FloatArray, y: int, x: int, height: int, width: int) -> float:
    y0, x0 = np.uint64(y), np.uint64(x)
    y1, x1 = np.uint64(y + height), np.uint64(x + width)
    return integral[y1, x1] - integral[y1, x0] - integral[y0, x1] + integral[y0, x0]


@jit_kernel
def compute_integral_image(image: FloatArray, out: FloatArray) -> None:
    """Fill `out`, whose first row and column must be zero; faster than `np.cumsum`."""
    for y in range(image.shape[0]):
        total = 0.0
        for x in range(image.shape[1]):
            total += image[y, x]
            out[y + 1, x + 1] = out[y, x + 1] + total


@jit_kernel
def filter_hessian(integral: FloatArray, size: int, step: int, out: FloatArray) -> None:
    """Approximate the Hessian determinant every `step` pixels, where `size` fits."""
    lobe, radius, factor = size // 3, size // 2, float(size) ** -4
    lobe_width, start = 2 * lobe - 1, -(-radius // step)
    for j in range(start, (integral.shape[0] - 2 - radius) // step + 1):
        for i in range(start, (integral.shape[1] - 2 - radius) // step + 1):
            y, x = j * step, i * step
            xx = _sum_box(integral, y - lobe + 1, x - radius, lobe_width, size)
            xx -= 3 * _sum_box(integral, y - lobe + 1, x - lobe // 2, lobe_width, lobe)
            yy = _sum_box(integral, y - radius, x - lobe + 1, size, lobe_width)
            yy -= 3 * _sum_box(integral, y - lobe // 2, x - lobe + 1, lobe, lobe_width)
            xy = _sum_box(integral, y - lobe, x - lobe, lobe, lobe)
            xy += _sum_box(integral, y + 1, x + 1, lobe, lobe)
            xy -= _sum_box(integral, y - lobe, x + 1, lobe, lobe)
            xy -= _sum_box(integral, y + 1, x - lobe, lobe, lobe)
            out[j, i] = (xx * yy - 0.81 * xy * xy) * factor


@jit_kernel
def compute_haar_responses(
    integral: FloatArray,
    frames: FloatArray,
    offsets: FloatArray,
    relative_radius: float,
    out: FloatArray,
) -> None:
    """Set ``out[i, :, p]`` to the Haar responses at ``offsets[p]`` in ``frames[i]``.

    A wavelet's radius is `relative_radius` times the frame's scale. Responses are
    rotated into the frame, and are zero if the wavelet crosses the image border.
    """
    height, width = integral.shape
    for i in range(len(frames)):
        cos, sin = frames[i, 0, 0], frames[i, 1, 0]
        radius = max(int(relative_radius * np.hypot(cos, sin) + 0.5), 1)
        for p in range(len(offsets)):
            u, v = offsets[p, 0], offsets[p, 1]
            # A wavelet is centred on the corner between four pixels.
            x = int(frames[i, 0, 2] + cos * u - sin * v + 1)
            y = int(frames[i, 1, 2] + sin * u + cos * v + 1)
            dx = dy = 0.0
            if radius <= x < width - radius and radius <= y < height - radius:
                top, left = y - radius, x - radius
                total = _sum_box(integral, top, left, 2 * radius, 2 * radius)
                dx = total - 2 * _sum_box(integral, top, left, 2 * radius, radius)
                dy = total - 2 * _sum_box(integral, top, left, radius, 2 * radius)
            out[i, 0, p], out[i, 1, p] = cos * dx + sin * dy, cos * dy - sin * dx


@jit_kernel
def pool_responses(
    responses: FloatArray, weights: FloatArray, scratch: FloatArray, out: FloatArray
) -> None:
    """Add the weighted sums of dx, dy, |dx| and |dy| to ``out[i, row, column]``.

    `responses` is (n, 2, size, size). `weights`, which applies along both axes, and
    `scratch` are (4, size).
    """
    size = weights.shape[1]
    for i in range(len(responses)):
        for row in range(4):
            scratch[:] = 0
            for y in range(size):
                weight = weights[row, y]
                for axis in range(2 if weight else 0):
                    values = responses[i, axis, y]
                    for x in range(size):
                        scratch[axis, x] += weight * values[x]
                        scratch[axis + 2, x] += weight * abs(values[x])
            for column in range(4):
                for x in range(size):
                    for k in range(4):
                        out[i, row, column, k] += weights[column, x] * scratch[k, x]
