"""Decode with Pillow, at the stored bit depth and with EXIF orientation applied."""

import threading
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageFile, ImageOps

from ..._utils.typing import Array
from . import _limits

DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
# The Pillow modes that convert to an array directly.
ARRAY_MODES = ("1", "L", "RGB", "RGBA", *DEEP_MODES)
# Pillow keeps the high bytes of a 16-bit PNG with several channels. A second pass, in
# this raw mode, has the low bytes in these channels.
_LOW_BYTE_PASSES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
}
# libjpeg-turbo's fast Huffman decoder is disabled near the end of each block of input.
_JPEG_BLOCK_SIZE = 2**22
_MAX_GRAY_VALUES = {"L;2": 3, "L;4": 15}

# Pillow loads lazily, and the caller may list one image twice.
_load_lock = threading.Lock()


def read_with_pillow(file: BinaryIO, side: int, frame: int = 0) -> Array:
    """Decode `frame`; a JPEG at the smallest DCT scale with `side` pixels per axis."""
    with Image.open(file) as image:
        if frame:
            image.seek(frame)
        _limits.check_image_size(*image.size)
        if image.format in ("JPEG", "MPO"):  # HEIF's draft mode selects a thumbnail.
            image.draft(None, (side, side))
            image.decodermaxblock = _JPEG_BLOCK_SIZE
        if is_deep_ppm(image):
            return _read_deep_ppm(file, image)
        color_key = _get_color_key(image)
        low_byte_pass = _LOW_BYTE_PASSES.get(_get_raw_mode(image))
        pixels = _load_pixels(image)
        if image.format == "JPEG2000" and pixels.shape[2] > 1 and not pixels.all():
            _check_jpeg2000_depth(file)
    if low_byte_pass:
        raw_mode, channels = low_byte_pass
        with Image.open(file) as image:
            image.tile = [
                tile._replace(args=(raw_mode, *_to_tuple(tile.args)[1:]))
                for tile in image.tile
            ]
            pixels = pixels.astype(np.uint16) << 8 | _load_pixels(image)[..., channels]
    return _apply_color_key(pixels, color_key)


def read_oriented_shape(file: BinaryIO) -> tuple[int, int]:
    """Return (height, width) after the EXIF orientation, from the header alone."""
    with Image.open(file) as image:
        with suppress(Exception):  # Corrupt metadata is ignored, as in `_load_pixels`.
            if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                return image.width, image.height
        return image.height, image.width


def read_pil_image(image: Image.Image) -> Array:
    """Return the pixels of the caller's `image`, which is loaded but not modified."""
    with _load_lock:
        if isinstance(image, ImageFile.ImageFile) and image.tile and image.fp is None:
            raise ValueError("its file was closed before it was loaded; pass its path")
        _limits.check_image_size(*image.size)
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            raise ValueError(
                "it is a multi-page TIFF; pass its path if the other pages are "
                "thumbnails, or else a copy() of one page"
            )
        _limits.load_within_limits(image)
        image = image.copy()
    pixels = _load_pixels(image)
    color_key = _get_color_key(image)
    if color_key is not None and np.max(color_key) > 255 and pixels.dtype == np.uint8:
        color_key = np.right_shift(color_key, 8)  # As Pillow did to the pixels.
    return _apply_color_key(pixels, color_key)


def is_deep_ppm(image: ImageFile.ImageFile) -> bool:
    """Return whether `image` is a binary RGB PPM that Pillow would reduce to 8 bits."""
    if image.format != "PPM" or image.mode != "RGB":
        return False
    codec, _, _, args = image.tile[0]
    return codec == "ppm" and int(_to_tuple(args)[1]) > 255


def _read_deep_ppm(file: BinaryIO, image: ImageFile.ImageFile) -> Array:
    """Return the samples, scaled to 16 bits as Pillow scales those of a PGM."""
    _, _, offset, args = image.tile[0]
    n_samples = 3 * image.width * image.height
    file.seek(offset)
    data = file.read(2 * n_samples)
    if len(data) < 2 * n_samples:
        raise OSError("image file is truncated")
    samples = np.frombuffer(data, ">u2").reshape(image.height, image.width, 3)
    scaled = np.rint(np.arange(2**16) * 65535.0 / int(_to_tuple(args)[1]))
    return scaled.clip(0, 65535).astype(np.uint16)[samples]


def _check_jpeg2000_depth(file: BinaryIO) -> None:
    """Reject deep colour, in which Pillow's rounding to 8 bits wraps white to 0."""
    file.seek(0)
    # The codestream starts with the markers SOC and SIZ, and then gives the precision.
    segment = file.read().partition(b"\xff\x4f\xff\x51")[2]
    if (n_bits := segment[38] % 128 + 1) > 8:
        raise ValueError(
            f"it is a {n_bits}-bit colour JPEG 2000, whose white Pillow reads as "
            "black; convert it to TIFF or PNG with another decoder, such as OpenCV's"
        )


def _load_pixels(image: Image.Image) -> Array:
    """Return the pixels of `image`, which is transposed in place by its EXIF tag."""
    _limits.load_within_limits(image)
    try:
        ImageOps.exif_transpose(image, in_place=True)
    except Exception as error:  # Ignore corrupt metadata, as image viewers do.
        if isinstance(error, MemoryError):
            raise
    if image.mode == "La":  # Older versions of Pillow convert this to no other mode.
        image = image.convert("LA")
    if image.mode not in ARRAY_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.atleast_3d(np.asarray(image))
    is_16_bit_pgm = image.format == "PPM" and image.mode == "I"
    return pixels.astype(np.uint16) if is_16_bit_pgm else pixels


def _get_raw_mode(image: Image.Image) -> str:
    """Return a PNG's sample format, which Pillow discards when it loads `image`."""
    tiles = getattr(image, "tile", []) if image.format == "PNG" else []
    return _to_tuple(tiles[0].args)[0] if tiles else ""


def _to_tuple(decoder_args: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return decoder_args if isinstance(decoder_args, tuple) else (decoder_args or "",)


def _get_color_key(image: Image.Image) -> ArrayLike | None:
    """Return the one grey or RGB value that denotes transparency, if there is one."""
    key = image.info.get("transparency")
    if key is None or image.mode not in ("1", "L", "I;16", "RGB"):
        return None
    # Some versions of Pillow scale 2- and 4-bit pixels to 8 bits, but not the key.
    max_value = _MAX_GRAY_VALUES.get(_get_raw_mode(image))
    return key * (255 // max_value) if max_value and key <= max_value else key


def _apply_color_key(pixels: Array, color_key: ArrayLike | None) -> Array:
    """Append an alpha channel, which is zero where the colour is `color_key`."""
    if color_key is None:
        return pixels
    if pixels.dtype == bool:
        return np.dstack([pixels, pixels != bool(color_key)])
    is_opaque = (pixels != color_key).any(axis=2).astype(pixels.dtype)
    return np.dstack([pixels, is_opaque * np.iinfo(pixels.dtype).max])
