"""Intensity scaling and contrast stretching.

Error messages omit their subject: `ImageCollection` prefixes the image's name.
"""

import numpy as np
from PIL import Image

from ..._utils.typing import Array, FloatArray
from ._alpha import composite_alpha, split_alpha
from ._no_data import find_no_data, impute_no_data
from ._pixel_range import (
    MAX_INTENSITY,
    EstimatedRange,
    IntensityStatistic,
    compute_fences,
    is_8_bit,
    measure_intensity,
)

# Interpolation causes ringing: pixels may exceed the range of their dtype by this
# fraction of it.
OVERSHOOT = 0.1
# Smaller relative differences are float32 rounding; a 16-bit step is 1.5e-5.
TOLERANCE = 1e-6


def normalize_pixels(
    pixels: Array, pixel_range: tuple[float, float] | None, is_scale_invariant: bool
) -> tuple[Array, int]:
    """Return opaque greyscale or RGB pixels, and the `max_value` that denotes white.

    The pixels are uint8 in [0, 255], or float32 in [0, 1]. If the caller
    `is_scale_invariant`, they may exceed an estimated range or that of their dtype.
    """
    color, alpha = split_alpha(pixels)
    dtype_range = 0, _get_nominal_maximum(color.dtype)
    if pixel_range is not None and not isinstance(pixel_range, EstimatedRange):
        # Rounding to float32 may widen the range.
        scaled = _scale_pixels(color, pixel_range, pixel_range).clip(0, 1)
    elif color.dtype == np.uint8 and alpha is None:
        return color, 255
    elif is_8_bit(color.dtype):
        scaled = _scale_pixels(color, dtype_range, dtype_range)
    else:
        black, white = pixel_range or dtype_range
        limits: tuple[float, float] = black, white
        is_missing = find_no_data(color)
        if is_scale_invariant:
            statistic = measure_intensity(color, alpha, is_missing)
            limits = compute_fences(color, statistic, white - black)
        elif pixel_range is None:
            statistic = measure_intensity(color, alpha, is_missing)
            _check_nominal_range(statistic, color.dtype)
        color = impute_no_data(color, is_missing)
        scaled = _scale_pixels(color, (black, white), limits)
        if not is_scale_invariant:
            scaled.clip(0, 1, out=scaled)
    return scaled if alpha is None else composite_alpha(scaled, alpha), 1


def _get_nominal_maximum(dtype: np.dtype) -> int:
    """Return white, for pixels of `dtype` whose range was neither given nor fitted."""
    if dtype.kind in "bf":
        return 1
    return 65535 if dtype.type is np.uint16 else 255


def _check_nominal_range(statistic: IntensityStatistic, dtype: np.dtype) -> None:
    white = _get_nominal_maximum(dtype)
    margin = (OVERSHOOT + TOLERANCE) * white
    if statistic.low < -margin or statistic.high > white + margin:
        raise ValueError(
            f"has {dtype.name} pixels from {statistic.low:g} to {statistic.high:g}, "
            f"outside the default range of 0 to {white}. Call fit on such images to "
            "learn their range, or pass pixel_range=(black, white)."
        )


def _scale_pixels(
    color: Array, pixel_range: tuple[float, float], limits: tuple[float, float]
) -> FloatArray:
    """Clip `color` to `limits`, and map `pixel_range` to [0, 1], in float32."""
    black, white = pixel_range
    # The squares of the scaled pixels must not overflow.
    bound = min((white - black) / TOLERANCE**2, MAX_INTENSITY)
    low, high = (min(max(limit, black - bound), white + bound) for limit in limits)
    # Subtract in a dtype that represents the pixels exactly.
    scaled = color.astype(np.result_type(color.dtype, np.float32))
    scaled.clip(low, high, out=scaled)
    scaled -= black
    scaled /= white - black
    return scaled.astype(np.float32, copy=False)


def to_pil_image(pixels: Array, max_value: int) -> Image.Image:
    """Convert the output of `normalize_pixels` to an 8-bit RGB image."""
    if max_value == 1:
        pixels = np.rint(255 * pixels).astype(np.uint8)
    rgb = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    return Image.fromarray(np.ascontiguousarray(rgb))


def stretch_contrast(batch: FloatArray) -> FloatArray:
    """Min-max normalise each image to [0, 1]. A constant image becomes 0."""
    axes = tuple(range(1, batch.ndim))
    low = batch.min(axes, keepdims=True)
    high = batch.max(axes, keepdims=True)
    stretched = batch - low
    stretched /= np.where(high - low > TOLERANCE * abs(high), high - low, np.inf)
    return stretched
