"""The signature of an image: all that is needed to verify a copy of it."""

import struct
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

import numpy as np

from ..._io.images import ImageCollection, Thumbnail, resize_channel_mean
from ..._utils.typing import Array, FloatArray, IntArray

LUMA_SIDE, COARSE_SIDE = 128, 16
N_ORIENTATIONS = 8
# JPEG's, so that the larger error of its chroma stays out of the luma.
RGB_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]],
    np.float32,
)
# Increase it with any change to the meaning or the layout of the bytes.
FORMAT_VERSION = 1
# The version, height, width, file size, gray level, and the range of the luma.
_HEADER = struct.Struct("<B3Q3d")
_COARSE_SHAPE = 3, COARSE_SIDE, COARSE_SIDE


@dataclass(frozen=True, eq=False, slots=True)
class ImageSignature:
    """Two thumbnails of one image, at most 20 kB, which depend on no other image."""

    shape: tuple[int, int]  # The (height, width) of the image.
    file_size: int  # In bytes; 0 for an image in memory.
    gray_level: float  # The unit of all tolerances: 1 / 255 for an 8-bit image.
    luma_range: tuple[float, float]  # The intensities of 0 and 255 in `luma`.
    coarse: FloatArray  # Y, Cb and Cr, of `_COARSE_SHAPE`.
    luma: IntArray  # uint8, with at most `LUMA_SIDE` pixels on each axis.

    def to_bytes(self) -> bytes:
        """Return the input of `from_bytes`, which is the same on all platforms."""
        fields = *self.shape, self.file_size, self.gray_level, *self.luma_range
        header = _HEADER.pack(FORMAT_VERSION, *fields)
        return header + self.coarse.astype("<f4").tobytes() + self.luma.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Restore a signature. Raise ValueError for another format or length."""
        try:
            version, height, width, size, level, low, high = _HEADER.unpack_from(data)
            coarse = np.ndarray(_COARSE_SHAPE, "<f4", data, _HEADER.size)
            luma = np.frombuffer(data, np.uint8, offset=_HEADER.size + coarse.nbytes)
            luma = luma.reshape(min(height, LUMA_SIDE), min(width, LUMA_SIDE))
        except (struct.error, TypeError, ValueError):
            version = None
        if version != FORMAT_VERSION:
            raise ValueError(
                f"data, of {len(data)} bytes, is not an image signature of format "
                f"{FORMAT_VERSION}. Compute the signature again."
            )
        return cls((height, width), size, level, (low, high), coarse, luma)

    def compute_digest(self) -> bytes:
        """Return a hash that two images share if their thumbnails are identical."""
        return sha256(self.coarse.tobytes() + self.luma.tobytes()).digest()

    def decode_luma(self, black: float, gray_level: float) -> FloatArray:
        """Return the luma in float32, as multiples of `gray_level` above `black`."""
        low, high = self.luma_range
        step, start = (high - low) / 255 / gray_level, (low - black) / gray_level
        luma = self.luma.astype(np.float32)
        luma *= step
        luma += start
        return luma


def compute_signatures(images: ImageCollection) -> list[ImageSignature]:
    """Decode each image, a large JPEG at a reduced scale, and return its signature."""
    return list(map(_compute_signature, images.read_thumbnails(LUMA_SIDE)))


def _compute_signature(thumbnail: Thumbnail) -> ImageSignature:
    planes = thumbnail.planes
    if len(planes) == 3:
        planes = np.einsum("ij,jyx->iyx", RGB_TO_YCBCR, planes)
    coarse = np.zeros(_COARSE_SHAPE, np.float32)
    for plane, out in zip(planes, coarse, strict=False):
        resize_channel_mean(plane[..., None], 1, out, "stretch")
    low, high = float(planes[0].min()), float(planes[0].max())
    luma = np.rint((planes[0] - low) / (high - low or 1) * 255).astype(np.uint8)
    # A deep image may use a small part of its dtype's range, or exceed it. The lower
    # bound is above the rounding error of float32.
    extent = max(high - low, 1e-3 * abs(high), 1e-30)
    white = min(max(extent, 1), 2 * extent) if thumbnail.is_deep else 1
    return ImageSignature(
        thumbnail.shape, thumbnail.file_size, white / 255, (low, high), coarse, luma
    )


def orient_image(pixels: Array, orientation: int) -> Array:
    """Return a view under one of the `N_ORIENTATIONS` rotations and reflections."""
    if is_transposed(orientation):
        pixels = pixels.swapaxes(-1, -2)
    return pixels[..., :: -1 if orientation & 1 else 1, :: -1 if orientation & 2 else 1]


def is_transposed(orientation: int) -> bool:
    """Return whether `orientation` exchanges the height and the width."""
    return bool(orientation & 4)


def compute_orientation_indices(side: int) -> IntArray:
    """Return, for each orientation, the permutation of a flattened square image."""
    indices = np.arange(side * side).reshape(side, side)
    return np.array([orient_image(indices, i).ravel() for i in range(N_ORIENTATIONS)])
