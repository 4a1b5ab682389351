"""The Harris, Harris-Laplace and Hessian-affine keypoint detectors.

Each maps a greyscale image that spans [0, 1] to frames; see `_scale_space`.
"""

import numpy as np

from .._kernels import as_readonly
from .._kernels.regions import (
    adapt_shapes,
    compute_hessian_determinants,
    suppress_non_extrema,
)
from .._utils.parallel import split_range
from .._utils.typing import FloatArray, IntArray
from ._gradients import compute_gradients, get_gaussian_taps, smooth_image
from ._scale_space import (
    BASE_SIGMA,
    LEVELS_PER_OCTAVE,
    ImagePyramid,
    build_circular_frames,
    compute_scales,
    compute_sigma,
    iter_octaves,
)

HARRIS_THRESHOLD = 2e-6
LAPLACE_THRESHOLD = 0.01
HESSIAN_THRESHOLD = (16 / 3 / 255) ** 2
MAX_EDGE_SCORE = 12.1  # trace² / determinant of the response's Hessian.
HESSIAN_BORDER = 5

EMPTY_FRAMES = as_readonly(np.empty((0, 2, 3)))


def find_extrema(
    values: FloatArray, low: float, high: float, border: int, level_radius: int
) -> IntArray:
    """Return the (level, y, x) of local minima below `low` and maxima above `high`."""
    out = np.empty((values.size, 3), np.int32)  # Few of its pages are ever written.
    flags = np.zeros(-(-values.shape[2] // 8) * 8, np.uint8)
    count = suppress_non_extrema(values, (low, high), border, level_radius, flags, out)
    return out[:count].copy()


def refine_extrema(
    values: FloatArray, extrema: IntArray, max_offset: float
) -> tuple[FloatArray, FloatArray]:
    """Return the subpixel (level, y, x) and 3 × 3 Hessians of quadratic fits.

    Extrema that move by `max_offset` or more are dropped.
    """
    strides = np.array(values.strides) // values.itemsize
    centers = (extrema @ strides)[:, None, None]
    flat = values.ravel()
    step_i, step_j = strides[:, None], strides
    gradients = (flat[centers + step_i] - flat[centers - step_i]).astype(float) / 2
    # On the diagonal, half steps turn the mixed difference into the second difference.
    step_ij = np.where(np.eye(3, dtype=bool), step_i, step_i + step_j)
    hessians = flat[centers + step_ij].astype(float) + flat[centers - step_ij]
    hessians -= flat[centers + step_i - step_j].astype(float)
    hessians -= flat[centers - step_i + step_j]
    hessians /= 4 - 3 * np.eye(3)
    is_invertible = np.linalg.det(hessians) != 0
    extrema, hessians = extrema[is_invertible], hessians[is_invertible]
    offsets = -np.linalg.solve(hessians, gradients[is_invertible])[..., 0]
    is_stable = (np.abs(offsets) < max_offset).all(axis=1)
    return (extrema + offsets)[is_stable], hessians[is_stable]


def detect_harris(image: FloatArray, sensitivity: float) -> FloatArray:
    """Detect Harris corners at each scale."""
    threshold = HARRIS_THRESHOLD / sensitivity**4
    frames = [EMPTY_FRAMES]
    for images, stride in iter_octaves(image, LEVELS_PER_OCTAVE + 1):
        cornerness = np.empty_like(images[:LEVELS_PER_OCTAVE])
        for j, out in enumerate(cornerness):
            dx, dy = compute_gradients(images[j])
            taps = get_gaussian_taps(1.4 * float(compute_sigma(j)), 3)
            xx, xy, yy = (smooth_image(m, taps) for m in (dx * dx, dx * dy, dy * dy))
            out[:] = xx * yy - xy * xy - np.float32(0.05) * (xx + yy) ** 2
            out *= np.float32(compute_sigma(j) ** 4)
        level, y, x = find_extrema(cornerness, -np.inf, threshold, 1, 0).T
        frames.append(stride * build_circular_frames(x, y, compute_sigma(level)))
    return np.concatenate(frames)


_LAPLACE_SCALES = np.geomspace(2**-0.5, 2**0.5, 10)
_LAPLACE_SIZE = 41
_LAPLACE_SPACING = 0.25
_LAPLACE_BATCH_SIZE = 4096


def _build_laplace_filters() -> FloatArray:
    """Return the scale-normalised Laplacian of a Gaussian at each of the scales."""
    axis = (np.arange(_LAPLACE_SIZE) - _LAPLACE_SIZE // 2) * _LAPLACE_SPACING
    squares = (axis**2 + axis[:, None] ** 2).ravel()
    # A patch is already blurred by about 0.4 σ.
    variances = _LAPLACE_SCALES[:, None] ** 2 - 0.4**2
    gaussians = np.exp(-squares / (2 * variances))
    gaussians /= gaussians.sum(axis=1, keepdims=True)
    filters = gaussians * (squares - (gaussians * squares).sum(axis=1, keepdims=True))
    return (filters * (_LAPLACE_SCALES[:, None] / variances) ** 2).astype(np.float32)


_LAPLACE_FILTERS = _build_laplace_filters()


def detect_harris_laplace(image: FloatArray, sensitivity: float) -> FloatArray:
    """Detect the corners whose Laplacian peaks at a nearby scale, with that scale."""
    frames = detect_harris(image, sensitivity)
    pyramid = ImagePyramid(image)
    responses = np.empty((len(frames), len(_LAPLACE_SCALES)), np.float32)
    for part in split_range(len(frames), _LAPLACE_BATCH_SIZE):
        patches = pyramid.sample_patches(frames[part], _LAPLACE_SIZE, _LAPLACE_SPACING)
        rows = patches.reshape(-1, _LAPLACE_SIZE**2)
        responses[part] = np.abs(np.einsum("ip,tp->it", rows, _LAPLACE_FILTERS))
    interior = responses[:, 1:-1]
    is_peak = (interior > responses[:, :-2]) & (interior >= responses[:, 2:])
    i, t = np.nonzero(is_peak & (interior >= LAPLACE_THRESHOLD / sensitivity))
    scales = compute_scales(frames)[i] * _LAPLACE_SCALES[t + 1]
    return build_circular_frames(frames[i, 0, 2], frames[i, 1, 2], scales)


_GAUSSIAN = np.pad(np.exp(-0.5 * (np.arange(-8, 9) / 3) ** 2), 1)
_SHAPE_WINDOW = as_readonly(np.outer(_GAUSSIAN, _GAUSSIAN).astype(np.float32).ravel())


def detect_hessian_affine(image: FloatArray, sensitivity: float) -> FloatArray:
    """Detect blobs and saddles, with elliptical regions from shape adaptation."""
    threshold = HESSIAN_THRESHOLD / sensitivity**2
    frames = [EMPTY_FRAMES]
    for images, stride in iter_octaves(image, LEVELS_PER_OCTAVE + 2):
        responses = np.zeros_like(images)
        for j, out in enumerate(responses):
            factor = np.float32(compute_sigma(j) ** 4)
            compute_hessian_determinants(images[j], factor, out)
        extrema = find_extrema(responses, -threshold, threshold, HESSIAN_BORDER, 1)
        refined, hessians = refine_extrema(responses, extrema, 1)
        yy, xy, xx = hessians[:, 1, 1], hessians[:, 1, 2], hessians[:, 2, 2]
        level, y, x = refined[(xx + yy) ** 2 < MAX_EDGE_SCORE * (xx * yy - xy * xy)].T

        points = np.column_stack([x, y, compute_sigma(level) / BASE_SIGMA])
        finer_level = (np.rint(level).astype(int) - 1).clip(0, LEVELS_PER_OCTAVE)
        for j in np.unique(finer_level):
            frames.append(stride * _adapt_frames(images[j], points[finer_level == j]))
    return np.concatenate(frames)


def _adapt_frames(image: FloatArray, points: FloatArray) -> FloatArray:
    """Return the frame of each (x, y, spacing) at which shape adaptation converges."""
    shapes = np.zeros((len(points), 2, 2))
    scratch = np.empty((len(_GAUSSIAN),) * 2, np.float32)
    adapt_shapes(as_readonly(image), points, _SHAPE_WINDOW, scratch, shapes)
    has_converged = shapes.any(axis=(1, 2))
    points, shapes = points[has_converged], shapes[has_converged]
    # Among the frames of one ellipse, the Cholesky factor preserves the vertical.
    upright = np.linalg.cholesky(shapes @ shapes.transpose(0, 2, 1))
    upright *= BASE_SIGMA * points[:, 2, None, None]
    return np.dstack([upright, points[:, :2]])
