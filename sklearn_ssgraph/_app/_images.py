"""Decode a workspace's images with the project's reader, and encode them for a page."""

import io
from contextlib import suppress
from functools import cached_property, lru_cache

from .._io.images import (
    EncodedImage,
    EstimatedRange,
    IntensityStatistic,
    check_images,
    combine_intensities,
)
from .._utils.validation import check_option
from ..workspace import Workspace

# The longer side in pixels, and the JPEG quality, of each size.
SIZES = {"thumbnail": (320, 80), "preview": (1600, 90), "full": (8192, 95)}
# A smaller image is shown enlarged, where JPEG artifacts would hide its details.
MAX_LOSSLESS_PIXELS = 128**2
N_CACHED_THUMBNAILS = 2000
N_PIXEL_RANGE_SAMPLES = 64


class ImageRenderer:
    """No byte of a user's file reaches the page: it gets a new JPEG or PNG."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._render_cached = lru_cache(N_CACHED_THUMBNAILS)(self._render_uncached)

    def render_image(self, image_id: int, size: str) -> tuple[bytes, str]:
        """Return the content and the media type of an image, in one of `SIZES`."""
        check_option("size", size, tuple(SIZES))
        render = self._render_cached if size == "thumbnail" else self._render_uncached
        return render(image_id, size)

    def _render_uncached(self, image_id: int, size: str) -> tuple[bytes, str]:
        file = self._read_file(*self._workspace.get_paths([image_id]))
        pixel_range = None
        if statistic := _measure_intensity(file):
            pixel_range = (
                self._workspace.get_pixel_range()
                or self._sampled_pixel_range
                or combine_intensities([statistic])
            )
        side, quality = SIZES[size]
        [image] = check_images([file], pixel_range=pixel_range).read_pil_images(side)
        format = "png" if image.width * image.height <= MAX_LOSSLESS_PIXELS else "jpeg"
        image.save(output := io.BytesIO(), format, quality=quality)
        return output.getvalue(), f"image/{format}"

    @cached_property
    def _sampled_pixel_range(self) -> EstimatedRange | None:
        """One scale for all deep images, where the features have not estimated one."""
        digests, statistics = self._workspace.get_digests(), []
        for path in sorted(digests, key=digests.__getitem__)[:N_PIXEL_RANGE_SAMPLES]:
            with suppress(ValueError, OSError):
                statistics.append(_measure_intensity(self._read_file(path)))
        return combine_intensities(statistics)

    def _read_file(self, path: str) -> EncodedImage:
        return EncodedImage(path, self._workspace.read_image(path))


def _measure_intensity(file: EncodedImage) -> IntensityStatistic | None:
    """Return None for an 8-bit image, of which only the header is read."""
    return check_images([file]).measure_intensities()[0]
