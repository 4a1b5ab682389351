"""Robust estimation of the intensity range that a collection occupies."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._utils.typing import Array, BoolArray

# Pixels are scaled in float32, whose range ends not far beyond this and its inverse.
MAX_INTENSITY = 1e30
# Each tail that is trimmed from an image has this fraction of its pixels. In a small
# image it has MIN_TRIMMED_PIXELS, but at most MAX_TRIMMED_FRACTION.
TRIMMED_FRACTION = 0.001
MIN_TRIMMED_PIXELS = 16
MAX_TRIMMED_FRACTION = 1 / 32
# Defects, such as hot pixels and columns, are at most this fraction of each tail.
MAX_DEFECT_FRACTION = 0.05
# The tuning constants of `_extend_limit`, in widths of the range that is extended: for
# structures thinner than 4 pixels, and for a possible fill value.
THIN_STRUCTURE_WIDTHS = 0.5
FILL_VALUE_WIDTHS = 2
# Values that denote either white or no data.
INTEGER_MAXIMA = 2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1
# A small subject extends an image's robust range by at most this many widths.
MAX_SUBJECT_WIDTHS = 3
# The fraction of a collection's images, at each end, that may be outliers.
OUTLIER_IMAGE_FRACTION = 0.1


class EstimatedRange(NamedTuple):
    """Black and white of a collection's images that are not 8-bit.

    Unlike a plain tuple, it leaves 8-bit images unchanged, and it clips no image
    for the descriptors that normalise contrast.
    """

    low: float
    high: float


class IntensityStatistic(NamedTuple):
    """The robust range of one image's valid pixels, and their full range."""

    low: float
    high: float
    minimum: float
    maximum: float


def is_8_bit(dtype: np.dtype) -> bool:
    """Return whether `dtype` implies the intensity range of its pixels."""
    return dtype.type in (np.uint8, np.bool_)


def measure_intensity(
    color: Array, alpha: Array | None, is_missing: BoolArray | None
) -> IntensityStatistic:
    """Return the range of `color` over all channels, without defects and no-data.

    The core range holds 90% of the values and the grey-level opening and closing by a
    4 × 4 block, which remove hot pixels and columns but keep a small subject. It is
    extended to the trimmed range, unless that is so far out that defects define it.
    `is_missing` is the result of `find_no_data`.
    """
    is_valid = _find_valid_samples(color, alpha, is_missing)
    # NumPy's vectorised sort is faster than its selection of several ranks.
    values = np.sort(color if is_valid is None else color[is_valid], axis=None)
    n_channels = color.shape[2]
    core_low, core_high = _trim_tails(values, n_channels, MAX_DEFECT_FRACTION)
    if min(color.shape[:2]) >= 4:
        if is_valid is not None:
            color = np.where(is_valid, color, values[len(values) // 2])
        darkest, brightest = _find_block_extremes(color, (1, 2))
        core_low, core_high = min(core_low, darkest), max(core_high, brightest)
    low, high = _trim_tails(values, n_channels, TRIMMED_FRACTION)
    tolerance = THIN_STRUCTURE_WIDTHS * (core_high - core_low)
    low = _extend_limit(core_low, min(low, core_low), tolerance)
    high = _extend_limit(core_high, max(high, core_high), tolerance)
    low, high = _exclude_fill_values(values, n_channels, low, high)
    return IntensityStatistic(low, high, float(values[0]), float(values[-1]))


def _find_valid_samples(
    color: Array, alpha: Array | None, is_missing: BoolArray | None
) -> BoolArray | None:
    """Return where `color` is visible and has data; None if everywhere or nowhere."""
    if is_missing is None and alpha is None:
        return None
    is_valid = np.ones(color.shape, bool) if is_missing is None else ~is_missing
    if alpha is not None:
        is_valid &= alpha > 0
    return is_valid if is_valid.any() else None


def _trim_tails(values: Array, n_channels: int, fraction: float) -> tuple[float, float]:
    """Return the range of the sorted `values`, without `fraction` at each end."""
    n_pixels = len(values) // n_channels
    min_trimmed = min(MIN_TRIMMED_PIXELS, MAX_TRIMMED_FRACTION * n_pixels)
    rank = n_channels * int(max(fraction * n_pixels, min_trimmed))
    return float(values[rank]), float(values[-1 - rank])


def _extend_limit(limit: float, target: float, tolerance: float) -> float:
    """Move `limit` towards `target` by a redescending function (Hampel's).

    The result is `target` up to a distance of `tolerance`, and returns continuously to
    `limit` at twice that. A constant range, whose `tolerance` is 0, rejects nothing.
    """
    distance = abs(target - limit)
    if distance <= tolerance or tolerance <= 0:
        return target
    return limit + math.copysign(max(2 * tolerance - distance, 0), target - limit)


def _exclude_fill_values(
    values: Array, n_channels: int, low: float, high: float
) -> tuple[float, float]:
    """Narrow a range that ends in a possible fill value, far from the other `values`.

    That is a `low` of at most 0, or a `high` in `INTEGER_MAXIMA`. Since it may be black
    or white instead, its pixels are not imputed.
    """
    start = np.searchsorted(values, values.dtype.type(low), "right") if low <= 0 else 0
    stop = np.count_nonzero(values < high) if high in INTEGER_MAXIMA else len(values)
    if start >= stop:
        return low, high
    inner = _trim_tails(values[start:stop], n_channels, TRIMMED_FRACTION)
    inner_low = inner[0] if start else low
    inner_high = inner[1] if stop < len(values) else high
    tolerance = FILL_VALUE_WIDTHS * (inner_high - inner_low)
    return (
        _extend_limit(inner_low, low, tolerance),
        _extend_limit(inner_high, high, tolerance),
    )


def _find_block_extremes(color: Array, shifts: tuple[int, ...]) -> tuple[float, float]:
    """Return the minimum of the dilation and the maximum of the erosion of `color`.

    The structuring element is a square of side ``1 + sum(shifts)``.
    """
    dilated = eroded = color
    for shift in np.repeat(shifts, 2):  # Once for each axis.
        dilated = np.maximum(dilated[:-shift], dilated[shift:]).swapaxes(0, 1)
        eroded = np.minimum(eroded[:-shift], eroded[shift:]).swapaxes(0, 1)
    return float(dilated.min()), float(eroded.max())


def compute_fences(
    color: Array, statistic: IntensityStatistic, default_width: float
) -> tuple[float, float]:
    """Return the limits at which to winsorize an image, so that hot pixels lose weight.

    These are Tukey's fences, two widths beyond the robust range. That range is first
    extended to any uniformly extreme 2 × 2 block: a small subject, and not a defect.
    """
    low, high, minimum, maximum = statistic
    width = high - low or default_width
    if (minimum < low - width or maximum > high + width) and min(color.shape[:2]) > 1:
        darkest, brightest = _find_block_extremes(color, (1,))
        low = min(low, max(darkest, low - MAX_SUBJECT_WIDTHS * width))
        high = max(high, min(brightest, high + MAX_SUBJECT_WIDTHS * width))
        width = max(width, high - low)
    return low - 2 * width, high + 2 * width


def combine_intensities(
    statistics: Iterable[IntensityStatistic | None],
) -> EstimatedRange | None:
    """Return the union of the images' robust ranges, or None if all are 8-bit.

    Outlier images, such as a saturated frame, extend the range of the others by at most
    its own width at each end (Tukey's fences).
    """
    rows = [statistic for statistic in statistics if statistic is not None]
    if not rows:
        return None
    columns = np.sort(rows, axis=0).clip(-MAX_INTENSITY / 2, MAX_INTENSITY / 2).T
    lows, highs, minima, maxima = columns.tolist()
    rank = min(math.ceil(OUTLIER_IMAGE_FRACTION * len(rows)), (len(rows) - 1) // 4)
    low, high = lows[rank], highs[-1 - rank]
    width = high - low
    candidates = [
        (max(lows[0], low - width), min(highs[-1], high + width)),
        # Nearly all pixels of nearly all images have one value, or all do.
        (minima[0], maxima[-1]),
        (min(low, 0.0), max(high, 0.0)),
    ]
    valid = (pair for pair in candidates if pair[1] - pair[0] > 1 / MAX_INTENSITY)
    return EstimatedRange(*next(valid, (0.0, 1.0)))
