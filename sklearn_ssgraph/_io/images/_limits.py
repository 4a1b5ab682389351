"""Image size limits, and their interaction with Pillow's decompression-bomb guard."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import TypeVar

from PIL import Image

from ..._utils.global_state import RefCountedContext

Result = TypeVar("Result")

MAX_PIXELS = 300_000_000
MAX_SIDE = 200_000
MAX_SIZE = 2048  # The side of a resized image.
# A side length above that of any image, which disables decoding at a reduced scale.
FULL_SIZE = 1 << 24
_TOO_LARGE_MESSAGE = (
    f"has more than {MAX_PIXELS:,} pixels, or more than {MAX_SIDE:,} along a side. "
    "Downscale it, or split it into tiles."
)
# Pillow warns above this, and rejects twice as much, such as a 200-megapixel photo.
_DEFAULT_PILLOW_LIMIT = 2**30 // 4 // 3
_BOMB_ERRORS = Image.DecompressionBombError, Image.DecompressionBombWarning


class ImageTooLargeError(ValueError):
    """An image exceeds a size limit."""


def check_image_size(width: int, height: int) -> None:
    """Reject an image that exceeds `MAX_PIXELS` or `MAX_SIDE`."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ImageTooLargeError(_TOO_LARGE_MESSAGE)


def read_within_limits(read: Callable[[], Result]) -> Result:
    """Call `read`; only if Pillow's guard rejects the image, retry with `MAX_PIXELS`.

    Pillow has no per-call limit, and its plug-ins check the process-wide one. So during
    such a retry, other threads see the higher limit too.
    """
    with suppress(*_BOMB_ERRORS):
        return read()
    with _relax_pillow_limit:
        try:
            return read()
        except _BOMB_ERRORS as error:
            if (Image.MAX_IMAGE_PIXELS or MAX_PIXELS) >= MAX_PIXELS:
                raise ImageTooLargeError(_TOO_LARGE_MESSAGE) from error
            raise ImageTooLargeError(
                "has more pixels than PIL.Image.MAX_IMAGE_PIXELS, which was set to "
                f"{Image.MAX_IMAGE_PIXELS:,}. If you trust the file, increase that."
            ) from error


def load_within_limits(image: Image.Image) -> None:
    """Load `image`. The AVIF decoder has half of Pillow's limit, and no bomb error."""
    is_large = image.width * image.height > _DEFAULT_PILLOW_LIMIT // 2
    with _relax_pillow_limit if is_large and image.format == "AVIF" else nullcontext():
        image.load()


@RefCountedContext
def _relax_pillow_limit() -> Iterator[None]:
    """Set Pillow's limit to `MAX_PIXELS`, unless the user has changed it."""
    is_default = Image.MAX_IMAGE_PIXELS == _DEFAULT_PILLOW_LIMIT
    if is_default:
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    yield
    if is_default:
        Image.MAX_IMAGE_PIXELS = _DEFAULT_PILLOW_LIMIT
