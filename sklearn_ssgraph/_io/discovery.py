"""Discover the image files under a directory, without opening them."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from .layout import Directory, infer_layout

# Pillow registers extensions for these formats, but cannot decode them as images.
_IGNORED_FORMATS = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "PALM", "PDF", "WMF"}
# Metadata directories of archivers and file systems that have no leading dot.
_WINDOWS_DIRECTORIES = "$RECYCLE.BIN", "System Volume Information"
_SYSTEM_DIRECTORIES = {"__MACOSX", "@eaDir", "lost+found", *_WINDOWS_DIRECTORIES}
_HEIF_EXTENSIONS = ".heic", ".heif", ".hif"
PLUGIN_EXTENSIONS = *_HEIF_EXTENSIONS, ".jxl"
_RAW_EXTENSIONS = ".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"
# The remedy for each format that Pillow decodes only with a plug-in, or not at all.
_FORMAT_HINTS = {
    **dict.fromkeys(_HEIF_EXTENSIONS, "pip install pillow-heif"),
    ".jxl": "pip install pillow-jxl-plugin",
    ".avif": "pip install --upgrade pillow",
    **dict.fromkeys(_RAW_EXTENSIONS, "export it as JPEG"),
}

# Compose accents, as keyboards do; some file systems store them decomposed.
normalize_unicode = partial(unicodedata.normalize, "NFC")


class ImageListing(NamedTuple):
    """The image files under `root`, and each subdirectory that cannot be listed.

    `paths` are absolute, and that of such a subdirectory ends with a separator.
    `skip_reasons` tells, by index, why an entry cannot be decoded.
    """

    root: Path
    paths: list[str]
    classes: list[str | None]
    skip_reasons: dict[int, str]
    extensions: tuple[str, ...]  # Those of all image formats, decodable or not.
    layout_description: str


def list_images(path: str | os.PathLike[str]) -> ImageListing:
    """List the images under `path`, with the classes that its layout gives them."""
    root = Path(path).expanduser().absolute()
    if not root.exists():
        raise FileNotFoundError(f"The directory {root} does not exist. Check the path.")
    if not root.is_dir():
        raise NotADirectoryError(f"{root} is a file. Pass the directory of the images.")
    formats = _list_formats()
    entries = list(_walk_directory(root, formats, set(root.resolve().parents)))
    if all(reason for _, _, reason in entries):
        skipped = (f"{entry} {reason}" for entry, _, reason in entries)
        hint = (
            "Check that its files are not hidden, and have extensions that Pillow "
            "supports, such as .jpg or .png."
        )
        raise ValueError(
            f"The directory {root} holds no images that can be read. "
            + next(skipped, hint)
        )
    layout = infer_layout({directory for _, directory, _ in entries})
    return ImageListing(
        root,
        [entry for entry, _, _ in entries],
        [None if e.endswith(os.sep) else layout.classes[d] for e, d, _ in entries],
        {i: reason for i, (_, _, reason) in enumerate(entries) if reason},
        tuple(formats),
        layout.description,
    )


def get_file_signature(
    path: str | os.PathLike[str],
) -> tuple[tuple[str, int, int], ...]:
    """Return the name, size and mtime of a file, or of each file in a directory."""
    files = sorted(Path(path).iterdir()) if os.path.isdir(path) else [Path(path)]
    stats = {file.name: file.stat() for file in files if file.is_file()}
    return tuple((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items())


def register_pillow_plugins() -> None:
    """Add the installed HEIF and JPEG XL decoders to Pillow's process-wide registry."""
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    with suppress(ImportError):
        import pillow_jxl  # noqa: F401


def _list_formats() -> dict[str, str]:
    """Return each image extension, with the reason to skip such a file, or ""."""
    register_pillow_plugins()
    formats = Image.registered_extensions()
    reasons = {e: f"is a {e[1:].upper()} file: {h}" for e, h in _FORMAT_HINTS.items()}
    return reasons | {e: "" for e in formats if formats[e] not in _IGNORED_FORMATS}


def _walk_directory(
    path: Path, formats: dict[str, str], parents: set[Path], directory: Directory = ()
) -> Iterator[tuple[str, Directory, str]]:
    """Yield each entry's path, parent directory and reason to be skipped, or "".

    Symbolic links are followed, except to `parents`.
    """
    resolved = path.resolve()
    if resolved in parents:
        return
    try:
        entries = list(os.scandir(path))
    except OSError as error:
        reason = f"cannot be listed: {error.strerror}."
        yield os.path.join(path, ""), directory[:-1], reason
        return
    for entry in sorted(entries, key=lambda e: (normalize_unicode(e.name), e.name)):
        if entry.name.startswith(".") or entry.name in _SYSTEM_DIRECTORIES:
            continue
        # Without search permission on `path`, only the entry itself has its type.
        is_link = entry.is_symlink()
        if os.path.isdir(entry) if is_link else entry.is_dir(follow_symlinks=False):
            child = (*directory, normalize_unicode(entry.name))
            yield from _walk_directory(
                Path(entry), formats, parents | {resolved}, child
            )
        elif (extension := entry.name[entry.name.rfind(".") :].lower()) in formats:
            yield entry.path, directory, formats[extension]
