"""A lazily decoded sequence of images."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self, TypeVar

import numpy as np
from PIL import Image

from ..._utils.parallel import Workers
from ..._utils.typing import Array, FloatArray, IntArray
from ._alpha import split_alpha
from ._decode import decode_image, get_decoded_side, is_deep_image, read_stored_shape
from ._intensity import normalize_pixels, to_pil_image
from ._limits import FULL_SIZE
from ._no_data import find_no_data
from ._pixel_range import (
    EstimatedRange,
    IntensityStatistic,
    combine_intensities,
    is_8_bit,
    measure_intensity,
)
from ._resize import resize_channel_mean
from ._source import ImageSource, get_file_size, get_path

Result = TypeVar("Result")

# Images per task, when the pixel range is estimated.
MAX_BATCH_SIZE = 256


class Thumbnail(NamedTuple):
    """A reduced image, and the properties of the full one."""

    planes: FloatArray  # (1 or 3, height, width); 1 is the white of the image's dtype.
    shape: tuple[int, int]  # (height, width), after any EXIF orientation.
    file_size: int  # In bytes; 0 for an image in memory.
    is_deep: bool  # Whether it is not 8-bit.


@dataclass(frozen=True, eq=False)
class ImageCollection:
    """Arrays, Pillow images or files, each with its index in the caller's input."""

    items: Array
    indices: IntArray
    pixel_range: tuple[float, float] | None
    # Whether the caller normalises contrast, and so accepts pixels of any range.
    is_scale_invariant: bool = False
    # The output of `decode_image` by index and side; see `share_decoding`.
    _decoded: dict[Hashable, Array] | None = None

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: slice | Array) -> Self:
        """Return the subset at `rows`, which pickles without the other images."""
        return replace(self, items=self.items[rows], indices=self.indices[rows])

    def measure_intensities(self) -> list[IntensityStatistic | None]:
        """Return each image's input to `combine_intensities`.

        It is None for an image that is 8-bit, or that has only no-data values.
        """

        def measure_item(_: int, item: object) -> IntensityStatistic | None:
            if not is_deep_image(item):
                return None
            color, alpha = split_alpha(decode_image(item, FULL_SIZE))
            if is_8_bit(color.dtype):
                return None
            is_missing = find_no_data(color)
            if is_missing is not None and is_missing.all():
                return None
            return measure_intensity(color, alpha, is_missing)

        return list(self._map_items(measure_item))

    def estimate_pixel_range(self, workers: Workers) -> EstimatedRange | None:
        """Return the robust range of the images that are not 8-bit, or None."""
        if is_8_bit(self.items.dtype):
            return None
        candidates = self
        if self.items.dtype == object:  # Only the workers open files.
            mask = [isinstance(x, ImageSource) or is_deep_image(x) for x in self.items]
            candidates = self.take(np.array(mask))
        batches = workers.split_batches(len(candidates), MAX_BATCH_SIZE)
        tasks = [candidates.take(batch) for batch in batches]
        statistics = workers.distribute(ImageCollection.measure_intensities, tasks)
        return combine_intensities(chain.from_iterable(statistics))

    def fit_pixel_range(self, workers: Workers) -> Self:
        """Return the collection with an estimated `pixel_range`, unless it has one."""
        pixel_range = self.pixel_range or self.estimate_pixel_range(workers)
        return replace(self, pixel_range=pixel_range)

    def read_gray(self, shape: tuple[int, int], mode: str = "stretch") -> FloatArray:
        """Return the mean of R, G and B, as float32 of shape (n, *shape).

        Black is 0 and white is 1. `mode` is one of `RESIZE_MODES`.
        """
        batch = np.empty((len(self), *shape), np.float32)
        for out, (pixels, max_value) in zip(batch, self.read(max(shape)), strict=True):
            resize_channel_mean(pixels, max_value, out, mode)
        return batch

    def read_rgb(self, shape: tuple[int, int], mode: str = "stretch") -> FloatArray:
        """Return the images as `read_gray` does, but in colour: (n, 3, *shape)."""
        batch = np.empty((len(self), 3, *shape), np.float32)
        for out, (pixels, max_value) in zip(batch, self.read(max(shape)), strict=True):
            for channel in range(3):
                plane = pixels[:, :, channel % pixels.shape[2], None]
                resize_channel_mean(plane, max_value, out[channel], mode)
        return batch

    def read_uncropped(
        self, get_shape: Callable[[int, int], tuple[int, int]], side: int
    ) -> Iterator[tuple[FloatArray, tuple[int, int]]]:
        """Yield each greyscale image, uncropped, with its shape before resizing.

        It is resized to ``get_shape(height, width)``, at most `side` on each axis.
        """
        for pixels, max_value in self.read(side):
            height, width = pixels.shape[:2]
            out = np.empty(get_shape(height, width), np.float32)
            resize_channel_mean(pixels, max_value, out, "stretch")
            yield out, (height, width)

    def read_pil_images(self, side: int = FULL_SIZE) -> list[Image.Image]:
        """Return the images in 8-bit RGB, with at most `side` pixels on each axis."""
        pil_images = []
        for pixels, max_value in self.read(side):
            pil_images.append(to_pil_image(pixels, max_value))
            pil_images[-1].thumbnail((side, side))
        return pil_images

    def read(self, side: int) -> Iterator[tuple[Array, int]]:
        """Yield `normalize_pixels` of each image, decoded for resizing to `side`."""

        def read_item(index: int, item: object) -> tuple[Array, int]:
            decoded = {} if self._decoded is None else self._decoded
            key = index, get_decoded_side(side)
            if key not in decoded:
                decoded[key] = decode_image(item, side)
            pixels = decoded[key]
            return normalize_pixels(pixels, self.pixel_range, self.is_scale_invariant)

        return self._map_items(read_item)

    def read_thumbnails(self, side: int) -> Iterator[Thumbnail]:
        """Yield each image, with each axis reduced to at most `side` pixels.

        Without a `pixel_range`, a result depends on its image alone, and is unclipped.
        """

        def read_item(_: int, item: object) -> Thumbnail:
            decoded = decode_image(item, side)
            pixels, max_value = normalize_pixels(decoded, self.pixel_range, True)
            height, width, n_channels = pixels.shape
            shape = n_channels, min(height, side), min(width, side)
            planes = np.empty(shape, np.float32)
            for i, out in enumerate(planes):
                resize_channel_mean(pixels[:, :, i, None], max_value, out, "stretch")
            stored_shape, is_deep = (
                read_stored_shape(item, decoded),
                not is_8_bit(decoded.dtype),
            )
            return Thumbnail(planes, stored_shape, get_file_size(item), is_deep)

        return self._map_items(read_item)

    def share_decoding(self, cache: dict[Hashable, Array]) -> Self:
        """Return a view that keeps decoded pixels in `cache`, with unchanged results.

        Views of the same input that share `cache` decode an image once per JPEG scale.
        """
        return replace(self, _decoded=cache)

    def _map_items(self, function: Callable[[int, object], Result]) -> Iterator[Result]:
        """Yield ``function(index, item)``; prefix errors with the index and path."""
        for index, item in zip(self.indices, self.items, strict=True):
            try:
                yield function(index, item)
            except ValueError as error:
                path = get_path(item)
                name = f"{index} ({path})" if path else index
                raise ValueError(f"The image at index {name} {error}") from error
