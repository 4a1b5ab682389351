"""Anti-aliased bilinear resizing, as two separable passes."""

from functools import lru_cache

import numpy as np
from PIL import Image

from ..._utils.typing import Array, FloatArray, IntArray

RESIZE_MODES = "stretch", "pad", "crop"


def resize_channel_mean(
    pixels: Array, max_value: float, out: FloatArray, mode: str
) -> None:
    """Fill `out` with the mean of the channels of `pixels`, divided by `max_value`.

    `mode`, one of `RESIZE_MODES`, applies if the aspect ratios differ.
    """
    # At the top, numba would delay a pretrained model's first result by a fifth.
    from ..._kernels import as_readonly
    from ..._kernels.pixels import resample_and_transpose

    if mode == "pad":
        shape = _get_inscribed_shape(pixels.shape[:2], out.shape)
        resized = np.empty(shape, np.float32)
        resize_channel_mean(pixels, max_value, resized, "stretch")
        out[:] = _pad_centered(resized, out.shape)
        return
    height, width, n_channels = pixels.shape
    if pixels.shape == (*out.shape, 1):
        out[:] = pixels[..., 0]
    else:
        y_step, x_step = height / out.shape[0], width / out.shape[1]
        if mode == "crop":
            y_step = x_step = min(y_step, x_step)
        columns = np.empty((width, out.shape[0]), np.float32)
        rows = np.ascontiguousarray(pixels).reshape(height, -1)
        for source, step, target in (rows, y_step, columns), (columns, x_step, out):
            starts, weights = _compute_taps(len(source), target.shape[1], step)
            buffer = np.empty(source.shape[1], np.float32)
            resample_and_transpose(as_readonly(source), starts, weights, buffer, target)
    out /= max_value * n_channels
    if pixels.dtype == np.uint8:  # Remove rounding errors; floats may exceed [0, 1].
        out.clip(0, 1, out=out)


def pad_pil_image(image: Image.Image, side: int) -> Image.Image:
    """Resize `image` to fit a square, with bicubic interpolation, and pad it."""
    shape = _get_inscribed_shape(image.size[::-1], (side, side))
    resized = image.resize(shape[::-1], Image.Resampling.BICUBIC)
    return Image.fromarray(_pad_centered(np.asarray(resized), (side, side)))


def _get_inscribed_shape(
    shape: tuple[int, ...], bounds: tuple[int, ...]
) -> tuple[int, int]:
    """Return the largest shape within `bounds` that has the aspect ratio of `shape`."""
    scale = min(bounds[0] / shape[0], bounds[1] / shape[1])
    return max(round(scale * shape[0]), 1), max(round(scale * shape[1]), 1)


def _pad_centered(pixels: Array, shape: tuple[int, ...]) -> Array:
    """Pad `pixels` to `shape` with the median of its border, the likely background."""
    height, width = pixels.shape[:2]
    if (height, width) == shape:
        return pixels
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    padded = np.full(shape + pixels.shape[2:], np.median(border, 0), pixels.dtype)
    top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
    padded[top : top + height, left : left + width] = pixels
    return padded


@lru_cache(maxsize=256)
def _compute_taps(n_in: int, n_out: int, step: float) -> tuple[IntArray, FloatArray]:
    """Return each output pixel's first input index, and its filter weights.

    Output pixels are `step` apart and centred. The triangle filter widens with `step`
    to prevent aliasing.
    """
    centers = (n_in - 1) / 2 + step * (np.arange(n_out) - (n_out - 1) / 2)
    radius = max(step, 1)
    n_taps = min(int(np.ceil(2 * radius)), n_in)
    starts = (np.floor(centers - radius).astype(np.intp) + 1).clip(0, n_in - n_taps)
    offsets = starts[:, None] + np.arange(n_taps) - centers[:, None]
    weights = np.maximum(radius - np.abs(offsets), 0)
    return starts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
