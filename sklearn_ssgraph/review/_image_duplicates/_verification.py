"""Verify a copy: register two signatures, and bound their largest local difference.

A mean difference would accept two pages of one form, or two frames of a fixed camera.
Tolerances are in gray levels, and cover JPEG quality 30.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..._kernels.registration import (
    Buffers,
    allocate_buffers,
    compute_peak_residual,
    register_batch,
    register_images,
    sample_overlap,
)
from ..._utils.typing import FloatArray, IntArray
from ._signature import (
    COARSE_SIDE,
    LUMA_SIDE,
    ImageSignature,
    compute_orientation_indices,
    is_transposed,
    orient_image,
)

# The standard deviation of the low-pass filter at each level, as a fraction of a side.
COARSE_SIGMA, FINE_SIGMAS, MAX_SIGMA = 0.05, (1 / 50, 1 / LUMA_SIDE), 0.1
N_COARSE_STEPS, N_FINE_STEPS = 6, 4
# The coarse level's limit is the first, plus the second over the shortest side.
MIN_COARSE_RMS, COARSE_RMS_PIXELS = 1.2, 60
MAX_CHROMA_DIFFERENCE = 8
# The tolerance for a filter of one pixel. Averaging over more pixels reduces the noise,
# but not below JPEG's quantization error of a block's mean.
MAX_PEAK, MIN_PEAK = 6, 3.5
# Resampling and compression disturb all edges. A peak far above that noise is an edit,
# such as one number on a page.
MIN_NOISE_PEAK, PEAK_PER_NOISE = 0.6, 8
# Of the standard deviation. Otherwise all images of low contrast would be copies.
MAX_RELATIVE_RMS, ROUNDING_RMS = 0.2, 0.05
# Smaller images agree by chance more often, so that limit shrinks with their side.
FULL_EVIDENCE_SIDE = 160
# Of the range of intensities. The classes of a label mask differ by one gray level.
MAX_RELATIVE_PEAK, ROUNDING_PEAK = 0.25, 1e-3
# In pixels of the smaller signature: the error of an edge's position in a cropped copy,
# and the offset below which two edges coincide.
MAX_OVERHANG, MAX_UNCROPPED_OFFSET = 1, 0.25
# The limit on the border is the first, plus the second times the interior's difference.
MIN_BORDER_DIFFERENCE, BORDER_PER_INTERIOR = 0.1, 16
# A speck covers up to 2 x 2 coarse cells. Contrast is a fraction of the highest one.
MAX_SPECK_CELLS, MIN_CELL_CONTRAST = 4, 0.02

_ORIENTATIONS = compute_orientation_indices(COARSE_SIDE)


def verify_candidates(
    query: ImageSignature, candidates: Sequence[ImageSignature], orientations: IntArray
) -> FloatArray:
    """Return each candidate's difference from `query`; up to 1, they are copies."""
    black = query.luma_range[0]
    levels = np.maximum([each.gray_level for each in candidates], query.gray_level)
    flat = np.array([each.coarse[0] for each in candidates]).reshape(len(levels), -1)
    oriented = np.take_along_axis(flat, _ORIENTATIONS[orientations], axis=1)
    firsts, seconds = (
        ((luma - black) / levels[:, None, None]).astype(np.float32)
        for luma in (query.coarse[0], oriented.reshape(-1, COARSE_SIDE, COARSE_SIDE))
    )
    transforms = np.tile([1.0, 0.0], (len(levels), 2, 1))
    errors, sigmas = np.empty((len(levels), 2)), np.full(2, COARSE_SIGMA)
    buffers = _allocate_grid(1.25 * sigmas)
    register_batch(firsts, seconds, transforms, sigmas, N_COARSE_STEPS, buffers, errors)
    differences = np.full(len(levels), np.inf)
    sides = np.minimum([each.shape for each in candidates], min(query.shape)).min(
        axis=1
    )
    max_rms = MIN_COARSE_RMS + COARSE_RMS_PIXELS / sides
    is_match = (errors[:, 0] <= max_rms) & (errors[:, 1] <= MIN_PEAK)
    for i in np.flatnonzero(is_match).tolist():
        pair = query, candidates[i], orientations[i], transforms[i]
        difference = _compare_luma(*pair)
        if difference <= 1 and _is_border_equal(*pair) and _is_chroma_equal(*pair):
            differences[i] = difference
    return differences


def _compare_luma(
    first: ImageSignature,
    second: ImageSignature,
    orientation: int,
    transform: FloatArray,
) -> float:
    """Refine `transform`, and return the peak residual as a fraction of its limit."""
    scale = first.luma_range[0], max(first.gray_level, second.gray_level)
    oriented = orient_image(second.decode_luma(*scale), orientation)
    lumas = first.decode_luma(*scale), np.ascontiguousarray(oriented)
    second_shape = second.shape[::-1] if is_transposed(orientation) else second.shape
    for sigmas, limit in _list_levels(first.shape, second_shape):
        buffers = _allocate_grid(sigmas)
        rms = register_images(*lumas, transform, sigmas, N_FINE_STEPS, buffers)
        peak = compute_peak_residual(buffers.terms)
        if rms == np.inf or peak > limit:
            return np.inf
    side = np.sqrt(np.minimum(first.shape, second_shape).prod())
    fraction = MAX_RELATIVE_RMS * min(side / FULL_EVIDENCE_SIDE, 1)
    max_rms = fraction * buffers.samples[0].std() + ROUNDING_RMS
    max_peak = min(
        MIN_NOISE_PEAK + PEAK_PER_NOISE * _estimate_noise(buffers),
        ROUNDING_PEAK + MAX_RELATIVE_PEAK * float(np.ptp(buffers.samples)),
    )
    return np.inf if rms > max_rms or peak > max_peak else peak / limit


@lru_cache(maxsize=256)
def _list_levels(*shapes: tuple[int, int]) -> list[tuple[FloatArray, float]]:
    """Return each level's filter widths and peak limit, for images of two `shapes`."""
    smaller, larger = np.sort(shapes, axis=0)
    # A reduced copy may be aliased, so its filter is up to two pixels wide.
    min_sigmas = np.minimum(larger / smaller, 2) / smaller
    levels = []
    for sigma in FINE_SIGMAS:
        sigmas = np.maximum(sigma, min_sigmas).clip(max=MAX_SIGMA)
        n_pixels = (sigmas * smaller).prod()
        levels.append((sigmas, min(max(MAX_PEAK / n_pixels**0.25, MIN_PEAK), MAX_PEAK)))
    return levels


def _estimate_noise(buffers: Buffers) -> float:
    """Return the mean absolute residual, weighted by the gradient's magnitude."""
    _, dy, _, dx, *_, residual = buffers.terms
    weights = np.sqrt(dy**2 + dx**2) + 1e-3
    return float((weights * abs(residual)).sum() / weights.sum())


def _is_border_equal(
    first: ImageSignature,
    second: ImageSignature,
    orientation: int,
    transform: FloatArray,
) -> bool:
    """Return whether the borders, which registration omits, differ at most by a crop.

    If each image extends beyond the other, the camera or the subject has moved.
    """
    scales, shifts = transform.T
    side = min(*first.luma.shape, *second.luma.shape)
    # The distance by which each edge of `first` lies outside `second`.
    offsets = side * ((scales - 1) / 2 + np.array([shifts, -shifts]))
    if _is_nearly_blank(first) or _is_nearly_blank(second):
        # Some crop aligns any two specks, or omits the only line of a page.
        if abs(offsets).max() > MAX_OVERHANG:
            return False
    elif abs(offsets).max() > MAX_UNCROPPED_OFFSET:
        return bool(min(offsets.max(), -offsets.min()) <= MAX_OVERHANG)
    differences = abs(first.coarse[0] - orient_image(second.coarse[0], orientation))
    differences /= max(first.gray_level, second.gray_level)
    limit = MIN_BORDER_DIFFERENCE + BORDER_PER_INTERIOR * differences[1:-1, 1:-1].max()
    return bool(differences.max() <= limit)


def _is_nearly_blank(signature: ImageSignature) -> bool:
    """Return whether too few inner cells have contrast to determine a crop."""
    luma = signature.coarse[0]
    deviations = abs(luma - np.median(luma))
    has_contrast = deviations[1:-1, 1:-1] > MIN_CELL_CONTRAST * deviations.max()
    return bool(has_contrast.sum() <= MAX_SPECK_CELLS)


def _is_chroma_equal(
    first: ImageSignature,
    second: ImageSignature,
    orientation: int,
    transform: FloatArray,
) -> bool:
    # JPEG subsamples the chroma, so a small image needs a wider filter.
    sigma = 4 / min(*first.shape, *second.shape)
    sigmas = np.full(2, min(max(sigma, COARSE_SIGMA), MAX_SIGMA))
    buffers = _allocate_grid(sigmas)
    limit = MAX_CHROMA_DIFFERENCE * max(first.gray_level, second.gray_level)
    planes = first.coarse[1:], orient_image(second.coarse[1:], orientation)
    for a, b in zip(*planes, strict=True):
        sample_overlap(a.copy(), b.copy(), transform, sigmas, buffers)
        if abs(buffers.samples[0] - buffers.samples[1]).max() > limit:
            return False
    return True


def _allocate_grid(spacings: FloatArray) -> Buffers:
    """Return buffers for samples about `spacings` apart, as fractions of each side."""
    return allocate_buffers(int(0.8 / spacings[0]), int(0.8 / spacings[1]), LUMA_SIDE)
