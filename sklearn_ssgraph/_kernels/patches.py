"""Sums of squared differences (SSD) between patches, for TPLBP and self-similarity.

Images are flattened, so that any displacement is one offset and each loop is over
contiguous memory. The caller discards the results of patches that wrap around a row.
"""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel


@jit_kernel
def _sum_window(values: FloatArray, length: int, stride: int, out: FloatArray) -> None:
    """Set ``out[p]`` to the sum of `length` values from index p, `stride` apart."""
    for p in range(len(out)):
        out[p] = values[p]
    for k in range(1, length):
        shifted = values[k * stride :]
        for p in range(len(out)):
            out[p] += shifted[p]


@jit_kernel
def compute_tplbp_codes(
    image: FloatArray,
    width: int,
    patch_size: int,
    center_start: int,
    ring_starts: IntArray,
    alpha: int,
    thresholds: FloatArray,
    scratch: FloatArray,
    ssds: FloatArray,
    out: IntArray,
) -> None:
    """Compute three-patch local binary patterns, in one row of `out` per threshold.

    Bit i is set if the SSD from the central patch to ring patch i exceeds that to ring
    patch ``i + alpha`` by at least the threshold. The patches of the first code start
    at `center_start` and `ring_starts` in `image`. The scratch buffers are `scratch`,
    (2, len(image)), and `ssds`, (len(ring_starts), n_codes).
    """
    n_patches, n_codes = ssds.shape
    squares, column_sums = scratch[0], scratch[1, : n_codes + patch_size - 1]
    for i in range(n_patches):
        center, ring = image[center_start:], image[ring_starts[i] :]
        for p in range(len(column_sums) + (patch_size - 1) * width):
            difference = np.float64(center[p]) - ring[p]
            squares[p] = difference * difference
        _sum_window(squares, patch_size, width, column_sums)
        _sum_window(column_sums, patch_size, 1, ssds[i])
    first_code = center_start + patch_size // 2 * (width + 1)
    for i in range(n_patches):
        first, second = ssds[i], ssds[(i + alpha) % n_patches]
        bit = np.uint8(1 << i)
        for t in range(len(thresholds)):
            codes, threshold = out[t, first_code:], thresholds[t]
            for p in range(n_codes):
                codes[p] |= bit if first[p] - second[p] >= threshold else np.uint8(0)


@jit_kernel
def compute_min_ssds(
    phases: FloatArray,
    width: int,
    origin: int,
    offsets: IntArray,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Compare the 5 × 5 patch at each grid point with the patches at `offsets` from it.

    `phases` is a polyphase decomposition, in which grid points are consecutive: pixel
    (y, x) is at (y // step, x // step) of ``phases[y % step, x % step]``, a flat image
    of `width` columns. The first patch starts at (`origin`, `origin`). Each row
    (dy, dx, b) of `offsets` reduces ``out[b]`` to its minimum with that offset's SSDs.
    """
    for i in range(len(offsets)):
        top, left = origin + offsets[i, 0], origin + offsets[i, 1]
        scratch[:] = 0
        for y in range(5):
            a, b, c, d, e = _slice_patch_row(phases, width, origin + y, origin)
            f, g, h, j, k = _slice_patch_row(phases, width, top + y, left)
            for p in range(len(scratch)):
                scratch[p] += (
                    (a[p] - f[p]) ** 2 + (b[p] - g[p]) ** 2 + (c[p] - h[p]) ** 2
                ) + ((d[p] - j[p]) ** 2 + (e[p] - k[p]) ** 2)
        min_ssds = out[offsets[i, 2]]
        for p in range(len(scratch)):
            min_ssds[p] = min(min_ssds[p], scratch[p])


@jit_kernel
def _slice_patch_row(
    phases: FloatArray, width: int, y: int, x: int
) -> tuple[FloatArray, ...]:
    """Return the five views of `phases` that start at pixels (y, x) to (y, x + 4)."""
    step = len(phases)
    rows, start = phases[y % step], y // step * width
    return (
        rows[x % step, start + x // step :],
        rows[(x + 1) % step, start + (x + 1) // step :],
        rows[(x + 2) % step, start + (x + 2) // step :],
        rows[(x + 3) % step, start + (x + 3) // step :],
        rows[(x + 4) % step, start + (x + 4) // step :],
    )
