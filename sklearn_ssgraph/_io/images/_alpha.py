"""Alpha compositing over a background that contrasts with the silhouette."""

from functools import reduce

import numpy as np

from ..._utils.typing import Array, FloatArray

# Grey levels, in order of preference.
BACKGROUNDS = 1.0, 0.0, 0.5
# A background hides the pixels whose grey level is within MIN_CONTRAST of its own.
MIN_CONTRAST = 0.15
MAX_HIDDEN_FRACTION = 0.2


def split_alpha(pixels: Array) -> tuple[Array, Array | None]:
    """Return the one or three colour channels, and the alpha channel or None."""
    if pixels.shape[2] in (2, 4):
        return pixels[..., :-1], pixels[..., -1:]
    return pixels, None


def composite_alpha(color: FloatArray, alpha: Array) -> FloatArray:
    """Composite `color`, in [0, 1], over white, or else over black or mid-grey."""
    opaque = _get_opaque_value(alpha)
    if alpha.min() == opaque:
        return color
    opacity = (alpha.astype(np.float32) / np.float32(opaque)).clip(0, 1)
    background = _select_background(color, opacity[..., 0])
    return color * opacity + background * (1 - opacity)


def _get_opaque_value(alpha: Array) -> float:
    """Return the alpha of an opaque pixel. A wide dtype may hold 12 bits, or 0-255."""
    if alpha.dtype == np.uint8:
        return 255
    maximum = max(alpha.max().item(), 1)
    return maximum if alpha.dtype.kind == "f" else 2 ** maximum.bit_length() - 1


def _select_background(color: FloatArray, opacity: FloatArray) -> float:
    """Return the first background that hides little of the silhouette's boundary."""
    padded = np.pad(opacity, 1, mode="edge")
    neighbors = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    eroded = reduce(np.minimum, neighbors, opacity)
    weights = opacity * (1 - eroded)
    is_boundary = weights > 0
    weights, gray = weights[is_boundary], color[is_boundary].mean(axis=1)
    hidden = [weights[abs(gray - level) < MIN_CONTRAST].sum() for level in BACKGROUNDS]
    tolerated = MAX_HIDDEN_FRACTION * weights.sum()
    return BACKGROUNDS[np.maximum(hidden, tolerated).argmin()]
