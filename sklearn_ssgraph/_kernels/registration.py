"""Lucas-Kanade registration of two images, by a scale and a shift on each axis.

Coordinates run from -0.5 to 0.5 across an image. A transform is an array of shape
(2, 2), whose row ``(scale, shift)`` maps y, or x, in the first image to the second.
"""

from typing import NamedTuple

import numpy as np

from .._utils.typing import FloatArray
from . import jit_inline, jit_kernel, jit_reduction

# A scale, a shift and a difference in blur, on each axis.
N_PARAMETERS = 6
# The samples stay this many standard deviations of the filter inside both images.
MARGIN = 2
# The fit has converged if no sample moves by this fraction of their spacing,
# or if a step leaves this fraction of the error.
MIN_MOVEMENT, MAX_ERROR_RATIO = 0.1, 0.9
# The fit stops if the shift, or the scale's deviation from 1, exceeds these.
MAX_SHIFT, MAX_SCALE_CHANGE = 0.1, 0.35
# Resampling errors grow with the gradient nearby, so the peak residual discounts it.
SLOPE, RADIUS = 0.1, 2


class Buffers(NamedTuple):
    """The float32 work arrays of a grid of (height, width) samples."""

    samples: FloatArray  # (2, height, width): both images, filtered and aligned.
    columns: FloatArray  # (max_side, height)
    row: FloatArray  # (max_side,)
    terms: FloatArray  # (N_PARAMETERS + 1, height - 2, width - 2); last, the residual.
    system: FloatArray  # (N_PARAMETERS, N_PARAMETERS + 1), in float64.


def allocate_buffers(height: int, width: int, max_side: int) -> Buffers:
    """Return the buffers of a grid, for images of at most `max_side` pixels a side."""
    return Buffers(
        np.empty((2, height, width), np.float32),
        np.empty((max_side, height), np.float32),
        np.empty(max_side, np.float32),
        np.empty((N_PARAMETERS + 1, height - 2, width - 2), np.float32),
        np.empty((N_PARAMETERS, N_PARAMETERS + 1)),
    )


@jit_reduction
def _filter_and_transpose(
    rows: FloatArray,
    start: float,
    span: float,
    sigma: float,
    row: FloatArray,
    out: FloatArray,
) -> None:
    """Sample `rows` from `start` to ``start + span``, into the columns of `out`.

    The filter is a triweight kernel with the standard deviation `sigma`.
    """
    n_rows, width, n_out = rows.shape[0], rows.shape[1], out.shape[1]
    radius = max(3 * sigma * n_rows, 1.0)
    for i in range(n_out):
        center = (start + span * i / (n_out - 1) + 0.5) * n_rows - 0.5
        total = np.float32(0)
        for x in range(width):
            row[x] = 0
        first, last = int(center - radius + 1), int(center + radius)
        for y in range(max(first, 0), min(last + 1, n_rows)):
            weight = np.float32((1 - ((y - center) / radius) ** 2) ** 3)
            total += weight
            for x in range(width):
                row[x] += weight * rows[y, x]
        inverse = np.float32(1) / total
        for x in range(width):
            out[x, i] = row[x] * inverse


@jit_inline
def _find_overlap(scale: float, shift: float, sigma: float) -> tuple[float, float]:
    """Return the start and the length of the sampled interval in the first image."""
    start = max(-0.5, (-0.5 - shift) / scale) + MARGIN * sigma
    stop = min(0.5, (0.5 - shift) / scale) - MARGIN * sigma
    return start, stop - start


@jit_kernel
def sample_overlap(
    first: FloatArray,
    second: FloatArray,
    transform: FloatArray,
    sigmas: FloatArray,
    buffers: Buffers,
) -> None:
    """Fill `buffers.samples` with both images, low-pass filtered, on a common grid."""
    for index in range(2):
        rows = second if index else first
        for axis in range(2):
            scale, shift, sigma = transform[axis, 0], transform[axis, 1], sigmas[axis]
            start, span = _find_overlap(scale, shift, sigma)
            if index:
                start, span, sigma = scale * start + shift, scale * span, scale * sigma
            out = buffers.samples[index] if axis else buffers.columns[: rows.shape[1]]
            _filter_and_transpose(rows, start, span, sigma, buffers.row, out)
            rows = out


@jit_reduction
def _compute_terms(samples: FloatArray, terms: FloatArray) -> None:
    """Write the derivative of the mean image by each parameter, and the difference."""
    a, b = samples[0], samples[1]
    height, width = terms.shape[1:]
    half = np.float32(0.5)
    for y in range(height):
        v = np.float32(y - (height - 1) / 2)
        for x in range(width):
            above, below = a[y, x + 1] + b[y, x + 1], a[y + 2, x + 1] + b[y + 2, x + 1]
            left, right = a[y + 1, x] + b[y + 1, x], a[y + 1, x + 2] + b[y + 1, x + 2]
            center = a[y + 1, x + 1] + b[y + 1, x + 1]
            dy, dx = half * half * (below - above), half * half * (right - left)
            terms[0, y, x], terms[1, y, x] = dy * v, dy
            u = np.float32(x) - half * np.float32(width - 1)
            terms[2, y, x], terms[3, y, x] = dx * u, dx
            terms[4, y, x] = half * (above + below) - center
            terms[5, y, x] = half * (left + right) - center
            terms[6, y, x] = a[y + 1, x + 1] - b[y + 1, x + 1]


@jit_reduction
def _fit_terms(terms: FloatArray, system: FloatArray) -> float:
    """Regress the last term on the others, and return the residual's RMS.

    The residual replaces that term, and the coefficients the last column of `system`.
    """
    n = N_PARAMETERS
    height, width = terms.shape[1:]
    for i in range(n):
        for j in range(i, n + 1):
            total = np.float32(0)
            for y in range(height):
                for x in range(width):
                    total += terms[i, y, x] * terms[j, y, x]
            system[i, j] = total
            if j < n:
                system[j, i] = total
        # Damping keeps a parameter unchanged if the images do not determine it.
        system[i, i] += 1e-3 * height * width
    for i in range(n):  # Gauss-Jordan elimination, which is stable for this matrix.
        for k in range(n, i - 1, -1):
            system[i, k] /= system[i, i]
        for j in range(n):
            if j != i:
                for k in range(n, i - 1, -1):
                    system[j, k] -= system[j, i] * system[i, k]
    for i in range(n):
        coefficient = np.float32(system[i, n])
        for y in range(height):
            for x in range(width):
                terms[n, y, x] -= coefficient * terms[i, y, x]
    total = np.float32(0)
    for y in range(height):
        for x in range(width):
            total += terms[n, y, x] * terms[n, y, x]
    return np.sqrt(total / (height * width))


@jit_kernel
def register_images(
    first: FloatArray,
    second: FloatArray,
    transform: FloatArray,
    sigmas: FloatArray,
    n_steps: int,
    buffers: Buffers,
) -> float:
    """Refine `transform` by Gauss-Newton steps, and return the RMS residual.

    The result is infinite if `transform` leaves the limits.
    """
    error = np.inf
    for _ in range(n_steps):
        sample_overlap(first, second, transform, sigmas, buffers)
        _compute_terms(buffers.samples, buffers.terms)
        previous_error, error = error, _fit_terms(buffers.terms, buffers.system)
        movement = 0.0
        for axis in range(2):
            scale, shift = transform[axis, 0], transform[axis, 1]
            start, span = _find_overlap(scale, shift, sigmas[axis])
            n_intervals = buffers.samples.shape[1 + axis] - 1
            stretch = buffers.system[2 * axis, N_PARAMETERS]
            offset = buffers.system[2 * axis + 1, N_PARAMETERS]
            movement = max(movement, abs(offset) + abs(stretch) * n_intervals / 2)
            shift += scale * (
                offset * span / n_intervals - stretch * (start + span / 2)
            )
            scale *= 1 + stretch
            if not (abs(shift) <= MAX_SHIFT and abs(scale - 1) <= MAX_SCALE_CHANGE):
                return np.inf
            transform[axis, 0], transform[axis, 1] = scale, shift
        if movement < MIN_MOVEMENT or error > MAX_ERROR_RATIO * previous_error:
            break
    return error


@jit_kernel
def register_batch(
    firsts: FloatArray,
    seconds: FloatArray,
    transforms: FloatArray,
    sigmas: FloatArray,
    n_steps: int,
    buffers: Buffers,
    errors: FloatArray,
) -> None:
    """Call `register_images` on each pair, and write its RMS and peak residual."""
    for i in range(len(errors)):
        errors[i, 0] = register_images(
            firsts[i], seconds[i], transforms[i], sigmas, n_steps, buffers
        )
        errors[i, 1] = compute_peak_residual(buffers.terms)


@jit_kernel
def compute_peak_residual(terms: FloatArray) -> float:
    """Return the maximum of ``|residual| / (1 + SLOPE * gradient)`` after a fit.

    The gradient is the largest magnitude within `RADIUS` samples on each axis.
    """
    height, width = terms.shape[1:]
    peak = 0.0
    for y in range(height):
        for x in range(width):
            residual = abs(terms[N_PARAMETERS, y, x])
            if residual > peak:
                square = 0.0
                for v in range(max(y - RADIUS, 0), min(y + RADIUS + 1, height)):
                    for u in range(max(x - RADIUS, 0), min(x + RADIUS + 1, width)):
                        dy, dx = terms[1, v, u], terms[3, v, u]
                        square = max(square, dy * dy + dx * dx)
                peak = max(peak, residual / (1 + SLOPE * np.sqrt(square)))
    return peak
