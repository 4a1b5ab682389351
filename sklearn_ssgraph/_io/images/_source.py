"""Image files, on disk or in memory."""

import io
import os
from dataclasses import dataclass, field
from typing import BinaryIO

from ..discovery import PLUGIN_EXTENSIONS, register_pillow_plugins

FilePath = str | bytes | os.PathLike


@dataclass(frozen=True)
class EncodedImage:
    """The bytes of an image file. `path` only names it in errors, and is not opened."""

    path: FilePath
    data: bytes = field(repr=False)


ImageSource = FilePath | EncodedImage


def open_source(source: ImageSource) -> BinaryIO:
    """Return a binary stream, so that decoders treat paths and bytes identically."""
    if get_path(source).lower().endswith(PLUGIN_EXTENSIONS):
        register_pillow_plugins()  # This may be a worker process, which listed nothing.
    if isinstance(source, EncodedImage):
        return io.BytesIO(source.data)
    return open(os.fsdecode(source), "rb")


def get_file_size(item: object) -> int:
    """Return the number of bytes of an `ImageSource`, and 0 for any other item."""
    if isinstance(item, EncodedImage):
        return len(item.data)
    return os.path.getsize(item) if isinstance(item, FilePath) else 0


def get_path(item: object) -> str:
    """Return the path of the file that `item` stems from, or an empty string."""
    is_encoded = isinstance(item, EncodedImage)
    path = getattr(item, "path" if is_encoded else "filename", item)
    return os.fsdecode(path) if isinstance(path, FilePath) else ""
