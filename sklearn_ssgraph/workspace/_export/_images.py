"""Copy images, and convert those that the loaders would skip or fail on."""

import io
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, cast

import tifffile
from PIL import Image

from ..._io.digests import describe_read_error, read_verified_bytes
from ..._io.images import FULL_SIZE, EncodedImage, decode_image, is_8_bit
from ..._utils.parallel import Workers
from ..._utils.typing import Array
from .._scan import Progress
from ._snapshot import Snapshot

# The extensions that torchvision's ImageFolder reads, by Pillow's name for the format.
# `datasets` reads all of them too.
LOADER_EXTENSIONS = {
    "JPEG": (".jpg", ".jpeg"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "PPM": (".ppm", ".pgm"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
}
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


class CopiedImage(NamedTuple):
    """A file's path relative to the export, and whether its format was changed."""

    path: str
    is_converted: bool


def copy_images(
    snapshot: Snapshot,
    paths: Sequence[str],
    stems: Sequence[str],
    root: Path,
    progress: Progress,
) -> list[CopiedImage]:
    """Write each of `paths` to its stem under `root`, with its format's extension."""

    def copy_image(index: int) -> CopiedImage:
        path = paths[index]
        data = _read_image(snapshot, path)
        extension = _find_loader_extension(path, data)
        if is_converted := extension is None:
            extension, data = _convert_image(path, data)
        target = f"{stems[index]}{extension}"
        with (root / target).open("xb") as file:
            file.write(data)
        return CopiedImage(target, is_converted)

    for directory in {stem.rpartition("/")[0] for stem in stems}:
        (root / directory).mkdir(parents=True)
    images = []
    results = Workers(None).map(copy_image, range(len(paths)))
    # Closing the generator joins the threads, before the caller can delete `root`.
    with closing(cast(Generator[CopiedImage, None, None], results)):
        for image in results:
            images.append(image)
            progress(len(images), len(paths))
    return images


def _read_image(snapshot: Snapshot, path: str) -> bytes:
    """Return the content that the labels of `snapshot` belong to."""
    try:
        file = snapshot.directory / path
        return read_verified_bytes(str(file), snapshot.digests[path])
    except OSError as error:
        reason = describe_read_error(error)
        raise OSError(f"The image {path} {reason} Nothing was exported.") from error


def _find_loader_extension(path: str, data: bytes) -> str | None:
    """Return the extension under which the loaders read `data`, or None."""
    with (
        suppress(OSError, ValueError, Image.DecompressionBombError),
        Image.open(io.BytesIO(data), formats=list(LOADER_EXTENSIONS)) as image,
    ):
        image_format = "JPEG" if image.format == "MPO" else str(image.format)
        if image_format == "JPEG" and _lacks_end_marker(data):
            return None
        extensions = LOADER_EXTENSIONS[image_format]
        extension = PurePosixPath(path).suffix.lower()
        return extension if extension in extensions else extensions[0]
    return None


def _lacks_end_marker(data: bytes) -> bool:
    return data.rfind(_END_OF_IMAGE) < data.rfind(_START_OF_SCAN)


def _convert_image(path: str, data: bytes) -> tuple[str, bytes]:
    try:
        pixels = decode_image(EncodedImage(path, data), FULL_SIZE)
    except ValueError as error:
        raise ValueError(f"The image {path} {error} Nothing was exported.") from error
    return _encode_losslessly(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)


def _encode_losslessly(pixels: Array) -> tuple[str, bytes]:
    """Return the extension and content of a PNG or, for deeper pixels, a TIFF."""
    file = io.BytesIO()
    if is_8_bit(pixels.dtype):
        Image.fromarray(pixels).save(file, "PNG", compress_level=1)
        return ".png", file.getvalue()
    is_color = pixels.ndim == 3 and pixels.shape[2] > 2
    photometric = "rgb" if is_color else "minisblack"
    tifffile.imwrite(file, pixels, photometric=photometric, planarconfig="contig")
    return ".tif", file.getvalue()
