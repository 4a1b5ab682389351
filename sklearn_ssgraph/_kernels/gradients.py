"""Separable filtering, finite differences and gradient orientations, in float32.

Angles are normalised: [0, 1] stands for [0, 2π].
"""

from functools import partial

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_inline, jit_kernel

# arctan(t) / 2πt as a polynomial in t², highest power first: Abramowitz and Stegun's
# 4.4.49, accurate to 2e-8 rad on [0, 1]. Unlike a call to the C library, it vectorises.
_ARCTAN_COEFFICIENTS = tuple(
    np.float32(c / (2 * np.pi))
    for c in (
        *(0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400),
        *(0.1065626393, -0.1420889944, 0.1999355085, -0.3333314528, 1),
    )
)
_ZERO, _QUARTER, _HALF, _ONE = (np.float32(x) for x in (0, 0.25, 0.5, 1))
_TINY = np.finfo(np.float32).tiny


@jit_inline
def _add_rows(taps: FloatArray, rows: tuple[FloatArray, ...], out: FloatArray) -> None:
    """Add four `rows`, weighted by the first four `taps`; missing taps are zero."""
    a, b, c, d = rows
    p, q = taps[0], taps[1] if len(taps) > 1 else _ZERO
    r, s = taps[2] if len(taps) > 2 else _ZERO, taps[3] if len(taps) > 3 else _ZERO
    for x in range(len(out)):
        out[x] += (p * a[x] + q * b[x]) + (r * c[x] + s * d[x])


@jit_kernel
def correlate_separable(
    image: FloatArray,
    taps: FloatArray,
    n_channels: int,
    stride: int,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Correlate with `taps` along both axes, with edge padding, and add to `out`.

    A row of `image` holds `n_channels` values per pixel. Only every `stride`-th row is
    computed. `scratch` holds one row and ``len(taps) - 1`` more pixels.
    """
    height, length = image.shape
    radius = len(taps) // 2
    margin = radius * n_channels
    interior = scratch[margin : margin + length]
    for row in range(out.shape[0]):
        interior[:] = 0
        for t in range(0, len(taps), 4):
            y, last = row * stride + t - radius, height - 1
            a, b = image[min(max(y, 0), last)], image[min(max(y + 1, 0), last)]
            c, d = image[min(max(y + 2, 0), last)], image[min(max(y + 3, 0), last)]
            _add_rows(taps[t:], (a, b, c, d), interior)
        for x in range(margin):
            scratch[margin - 1 - x] = scratch[margin - 1 - x + n_channels]
            scratch[margin + length + x] = scratch[margin + length + x - n_channels]
        for t in range(0, len(taps), 4):
            start, last = t * n_channels, 2 * margin
            a, b = scratch[start:], scratch[min(start + n_channels, last) :]
            c = scratch[min(start + 2 * n_channels, last) :]
            d = scratch[min(start + 3 * n_channels, last) :]
            _add_rows(taps[t:], (a, b, c, d), out[row])


@jit_kernel
def compute_differences(
    image: FloatArray, border_weight: np.float32, dx: FloatArray, dy: FloatArray
) -> None:
    """Compute central differences; at the border, weighted one-sided differences."""
    height, width = image.shape
    for y in range(height):
        above, below = image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        row, dx_row, dy_row = image[y], dx[y], dy[y]
        dx_row[0] = border_weight * (row[1] - row[0])
        dx_row[-1] = border_weight * (row[-1] - row[-2])
        for x in range(width - 2):
            dx_row[x + 1] = _HALF * (row[x + 2] - row[x])
        weight = _HALF if 0 < y < height - 1 else border_weight
        for x in range(width):
            dy_row[x] = weight * (below[x] - above[x])


@partial(jit_kernel, fastmath={"contract", "nnan", "nsz"})
def convert_to_polar(xs: FloatArray, ys: FloatArray) -> None:
    """Overwrite flat `xs` with the magnitudes, and `ys` with the normalised angles."""
    for p in range(len(xs)):
        dx, dy = xs[p], ys[p]
        abs_dx, abs_dy = abs(dx), abs(dy)
        t = min(abs_dx, abs_dy) / max(abs_dx, abs_dy, _TINY)
        a, b, c, d, e, f, g, h, i = _ARCTAN_COEFFICIENTS
        s = t * t
        high, low = ((a * s + b) * s + c) * s + d, ((e * s + f) * s + g) * s + h
        angle = t * ((high * (s * s) * (s * s) + low) * s + i)
        angle = _QUARTER - angle if abs_dy > abs_dx else angle
        angle = _HALF - angle if dx < _ZERO else angle
        xs[p], ys[p] = np.sqrt(dx * dx + dy * dy), _ONE - angle if dy < _ZERO else angle


@jit_kernel
def bin_angles(angles: FloatArray, n_bins: int, n_periods: int, out: IntArray) -> None:
    """Quantize flat `angles` into `n_bins` bins, which repeat `n_periods` times."""
    n, scale = np.int32(n_bins), np.float32(n_bins * n_periods)
    # An angle on a bin edge goes to the upper bin, whichever way it was rounded.
    epsilon = np.float32(6e-8) * scale
    for p in range(len(angles)):
        index = np.int32(angles[p] * scale + epsilon)
        index = np.int32(index - n) if index >= n else index
        out[p] = np.int32(index - n) if index >= n else index
