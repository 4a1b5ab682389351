"""Scale-space extrema, affine shape adaptation and affine warps of patches."""

from functools import partial

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel, jit_reduction

MAX_ADAPTATION_STEPS = 16
MAX_AXIS_RATIO = 6


@jit_kernel
def compute_hessian_determinants(
    image: FloatArray, factor: np.float32, out: FloatArray
) -> None:
    """Set the interior of `out` to `factor` times the determinant of the Hessian."""
    for y in range(1, len(image) - 1):
        above, row, below, out_row = image[y - 1], image[y], image[y + 1], out[y, 1:]
        for x in range(len(row) - 2):
            twice = row[x + 1] + row[x + 1]
            xx, yy = row[x] + row[x + 2] - twice, above[x + 1] + below[x + 1] - twice
            xy = np.float32(0.25) * (below[x + 2] - below[x] + above[x] - above[x + 2])
            out_row[x] = factor * (xx * yy - xy * xy)


@jit_kernel
def _is_extremum(values: FloatArray, level: int, y: int, x: int, radius: int) -> bool:
    value = values[level, y, x]
    sign = 1 if value > 0 else -1
    for k in range(level - radius, level + radius + 1):
        for j in range(y - 1, y + 2):
            for i in range(x - 1, x + 2):
                margin = sign * (value - values[k, j, i])
                if margin < 0 or (margin == 0 and (k, j, i) < (level, y, x)):
                    return False
    return True


@jit_kernel
def suppress_non_extrema(
    values: FloatArray,
    thresholds: tuple[float, float],
    border: int,
    level_radius: int,
    flags: IntArray,
    out: IntArray,
) -> int:
    """Write the (level, y, x) of the local extrema to `out`, and return their count.

    Minima must be below the first threshold, and maxima above the second. The
    neighbourhood is 3 × 3 pixels within `level_radius` levels; the first of tied values
    counts. `flags` is a zeroed scratch buffer: a byte per column, padded to 64 bits.
    """
    count, words = 0, flags.view(np.uint64)
    low, high = np.float32(thresholds[0]), np.float32(thresholds[1])
    for level in range(level_radius, len(values) - level_radius):
        for y in range(border, values.shape[1] - border):
            row = values[level, y, border - 1 :]
            above, below = values[level, y - 1, border:], values[level, y + 1, border:]
            for i in range(values.shape[2] - 2 * border):
                value, left, right = row[i + 1], row[i], row[i + 2]
                is_max = (value > high) & (value > left) & (value >= right)
                is_min = (value < low) & (value < left) & (value <= right)
                is_max &= (value > above[i]) & (value >= below[i])
                flags[i] = is_max | is_min & (value < above[i]) & (value <= below[i])
            for word in range(len(words)):
                for i in range(8 * word, 8 * word + 8 if words[word] else 0):
                    x = i + border
                    if flags[i] and _is_extremum(values, level, y, x, level_radius):
                        out[count, 0], out[count, 1], out[count, 2] = level, y, x
                        count += 1
    return count


@partial(jit_kernel, fastmath={"contract"}, forceinline=True)
def _sample_bilinear(image: FloatArray, x: int, y: int) -> np.float32:
    """Interpolate at a fixed-point position, in units of 2⁻²⁴ pixels."""
    i, j, one = np.uint64(x >> 24), np.uint64(y >> 24), np.uint64(1)
    weight = np.float32(x & 2**24 - 1) * np.float32(2**-24)
    upper = image[j, i] + weight * (image[j, i + one] - image[j, i])
    lower = image[j + one, i] + weight * (image[j + one, i + one] - image[j + one, i])
    return upper + np.float32(y & 2**24 - 1) * np.float32(2**-24) * (lower - upper)


@jit_kernel
def _warp_patch(image: FloatArray, affine: tuple[float, ...], out: FloatArray) -> None:
    """Sample at ``(a u + b v + x, c u + d v + y)``; (u, v) is 0 at `out`'s centre."""
    a, b, center_x, c, d, center_y = affine
    radius, dx, dy = (len(out) - 1) / 2, int(a * 2**24), int(c * 2**24)
    max_x, max_y = (image.shape[1] - 1 << 24) - 1, (len(image) - 1 << 24) - 1
    for v in range(len(out)):
        x = int((center_x + b * (v - radius) - a * radius) * 2**24)
        y = int((center_y + d * (v - radius) - c * radius) * 2**24)
        end_x, end_y = x + dx * len(out), y + dy * len(out)
        if min(x, end_x, y, end_y, max_x - max(x, end_x), max_y - max(y, end_y)) >= 0:
            for u in range(len(out)):
                out[v, u] = _sample_bilinear(image, x + u * dx, y + u * dy)
        else:
            for u in range(len(out)):
                column, row = max(x + u * dx, 0), max(y + u * dy, 0)
                out[v, u] = _sample_bilinear(image, min(column, max_x), min(row, max_y))


@jit_kernel
def warp_patches(
    image: FloatArray, transforms: FloatArray, indices: IntArray, out: FloatArray
) -> None:
    """For each i in `indices`, fill ``out[i]`` by the 2 × 3 ``transforms[i]``."""
    for i in indices:
        t = transforms[i]
        affine = t[0, 0], t[0, 1], t[0, 2], t[1, 0], t[1, 1], t[1, 2]
        _warp_patch(image, affine, out[i])


@jit_reduction
def _compute_second_moments(patch: FloatArray, window: FloatArray) -> tuple[float, ...]:
    """Return the structure tensor (xx, xy, yy); the flat `window` has a zero border."""
    xx = xy = yy = np.float32(0)
    pixels, width = patch.flat, len(patch)
    for i in range(len(window) - 2 * width):
        p, stride = np.uint64(i + width), np.uint64(width)
        dx = pixels[p + np.uint64(1)] - pixels[p - np.uint64(1)]
        dy = pixels[p + stride] - pixels[p - stride]
        xx += window[p] * dx * dx
        xy += window[p] * dx * dy
        yy += window[p] * dy * dy
    return np.float64(xx), np.float64(xy), np.float64(yy)


@jit_kernel
def _compute_axis_ratio(squared_norm: float) -> float:
    """Return a unimodular 2 × 2 matrix's axis ratio from its squared Frobenius norm."""
    return squared_norm / 2 + np.sqrt(max(squared_norm * squared_norm / 4 - 1, 0.0))


@jit_kernel
def adapt_shapes(
    image: FloatArray,
    points: FloatArray,
    window: FloatArray,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Run Baumberg's affine shape adaptation at each (x, y, spacing) of `points`.

    ``out[i]`` becomes the 2 × 2 matrix of determinant 1 that makes the local gradients
    isotropic, or is unchanged if the iteration fails. `scratch` holds one patch.
    """
    for i in range(len(points)):
        x, y, spacing = points[i, 0], points[i, 1], points[i, 2]
        a, b, c, d, was_isotropic = 1.0, 0.0, 0.0, 1.0, False
        for _ in range(MAX_ADAPTATION_STEPS):
            affine = spacing * a, spacing * b, x, spacing * c, spacing * d, y
            _warp_patch(image, affine, scratch)
            xx, xy, yy = _compute_second_moments(scratch, window)
            sqrt_det = np.sqrt(xx * yy - xy * xy)
            if not sqrt_det > 1e-6 * (xx + yy):
                break
            # The inverse square root of the structure tensor, scaled to determinant 1.
            norm = np.sqrt(sqrt_det * (xx + yy + 2 * sqrt_det))
            p, q, r = (yy + sqrt_det) / norm, -xy / norm, (xx + sqrt_det) / norm
            a, b, c, d = a * p + b * q, a * q + b * r, c * p + d * q, c * q + d * r
            if _compute_axis_ratio(a * a + b * b + c * c + d * d) > MAX_AXIS_RATIO:
                break
            is_isotropic = 1 - 1 / _compute_axis_ratio(p * p + 2 * q * q + r * r) < 0.05
            if is_isotropic and was_isotropic:
                out[i, 0, 0], out[i, 0, 1], out[i, 1, 0], out[i, 1, 1] = a, b, c, d
                break
            was_isotropic = is_isotropic
