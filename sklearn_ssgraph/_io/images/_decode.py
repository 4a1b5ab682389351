"""Decode a file, a Pillow image or an array to pixels, with EXIF orientation applied.

Error messages omit their subject: `ImageCollection` prefixes the image's name.
"""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..._utils.typing import Array
from . import _limits
from ._pillow import (
    DEEP_MODES,
    is_deep_ppm,
    read_oriented_shape,
    read_pil_image,
    read_with_pillow,
)
from ._pixel_range import is_8_bit
from ._repair import (
    JPEG_SIGNATURE,
    PNG_SIGNATURE,
    append_jpeg_end_marker,
    remove_png_metadata,
)
from ._source import ImageSource, open_source
from ._tiff import is_deep_tiff, read_tiff

Result = TypeVar("Result")

# A JPEG keeps at least this many pixels on each axis. That is an eighth of a
# 12-megapixel photograph, and lets descriptors of default size share one decoding.
MIN_DECODED_SIDE = 320

_TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_8_BIT_SIGNATURES = JPEG_SIGNATURE, b"BM", b"GIF8", b"RIFF"
_PNG_BIT_DEPTH = slice(24, 25)
_ERROR_MESSAGES: dict[type[Exception], str] = {
    FileNotFoundError: "does not exist. Check the path and the working directory.",
    IsADirectoryError: "is a directory. List it with datasets.load_image_folder.",
    UnidentifiedImageError: "is in no format that Pillow supports. Convert it.",
}


def is_image_shape(shape: Sequence[float]) -> bool:
    """Return whether `shape` is that of a greyscale, RGB or RGBA image."""
    has_valid_axes = len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))
    return has_valid_axes and min(shape) > 0


def get_decoded_side(side: int) -> int:
    """Return the side that `decode_image` preserves; equal values give equal pixels."""
    return max(side, MIN_DECODED_SIDE)


def decode_image(item: object, side: int) -> Array:
    """Return finite pixels of shape (height, width, 1 to 4), at their stored bit depth.

    A large JPEG is downscaled, but keeps at least `side` pixels on each axis.
    """
    if isinstance(item, ImageSource):
        pixels = _run_decoder(partial(_read_file, item, get_decoded_side(side)))
    elif isinstance(item, Image.Image):
        pixels = _run_decoder(partial(read_pil_image, item))
    else:
        pixels = _check_array(item)
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"has dtype {pixels.dtype}. Convert it to integers or floats.")
    if not pixels.size:
        raise ValueError("has no pixels. Replace or remove it.")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError("has NaN or infinite pixels. Replace them with np.nan_to_num.")
    return pixels


def is_deep_image(item: object) -> bool:
    """Return whether `item` may decode to other than 8-bit pixels, by its header."""
    if isinstance(item, ImageSource):
        return _run_decoder(partial(_is_deep_file, item))
    if isinstance(item, Image.Image):
        return item.mode in DEEP_MODES
    return not (isinstance(item, np.ndarray) and is_8_bit(item.dtype))


def read_stored_shape(item: object, pixels: Array) -> tuple[int, int]:
    """Return the full (height, width) of `item`, which was decoded to `pixels`."""
    height, width = pixels.shape[:2]
    if isinstance(item, ImageSource) and min(height, width) >= MIN_DECODED_SIDE:
        return _run_decoder(partial(_read_jpeg_shape, item)) or (height, width)
    return height, width


def _run_decoder(decode: Callable[[], Result]) -> Result:
    """Call `decode` within the size limits, and convert its errors to ValueError."""
    try:
        return _limits.read_within_limits(decode)
    except (MemoryError, _limits.ImageTooLargeError):
        raise
    except Exception as error:  # The decoders raise many exception types.
        message = f"cannot be read: {str(error).rstrip('.')}. Replace or remove it."
        raise ValueError(_ERROR_MESSAGES.get(type(error), message)) from error


def _is_deep_file(source: ImageSource) -> bool:
    with open_source(source) as file:
        header = file.read(_PNG_BIT_DEPTH.stop)
        if header.startswith(_8_BIT_SIGNATURES):
            return False
        if header.startswith(PNG_SIGNATURE):
            return header[_PNG_BIT_DEPTH] == bytes([16])
        if header.startswith(_TIFF_SIGNATURES):
            return is_deep_tiff(file)
        with Image.open(file) as image:
            return image.mode in DEEP_MODES or is_deep_ppm(image)


def _read_jpeg_shape(source: ImageSource) -> tuple[int, int] | None:
    with open_source(source) as file:
        is_jpeg = file.read(len(JPEG_SIGNATURE)) == JPEG_SIGNATURE
        return read_oriented_shape(file) if is_jpeg else None


def _read_file(source: ImageSource, side: int) -> Array:
    with open_source(source) as file:
        header = file.read(len(PNG_SIGNATURE))
        if header.startswith(_TIFF_SIGNATURES):
            return read_tiff(file)
        try:
            return read_with_pillow(file, side)
        except (OSError, ValueError) as error:
            file.seek(0)
            if header.startswith(JPEG_SIGNATURE) and isinstance(error, OSError):
                repaired = append_jpeg_end_marker(file.read())
            elif header == PNG_SIGNATURE and isinstance(error, ValueError):
                repaired = remove_png_metadata(file.read())
            else:
                raise
    return read_with_pillow(io.BytesIO(repaired), side)


def _check_array(item: object) -> Array:
    try:
        pixels = np.asarray(item)
    except ValueError as error:
        raise ValueError("has rows of unequal length. Pass a 2-D array.") from error
    if not pixels.ndim:
        raise ValueError(f"is {item!r:.60}. Pass an array, a Pillow image or a path.")
    if is_image_shape(pixels.shape):
        _limits.check_image_size(*pixels.shape[:2])
        return np.atleast_3d(pixels)
    if pixels.ndim == 3 and is_image_shape(pixels.shape[::-1]):
        raise ValueError(
            f"has shape {pixels.shape}, with channels first. Move them to the last "
            "axis with np.moveaxis(images, -3, -1)."
        )
    raise ValueError(
        f"has shape {pixels.shape}. It must be (height, width) or (height, width, 3 or "
        "4), with at least one pixel."
    )
