"""Resolve a data set's `source`: download and extract archives, into a cache."""

import gzip
import hashlib
import os
import shutil
import tarfile
import zlib
from functools import partial
from pathlib import Path

from platformdirs import user_cache_dir

from .._io.atomic import create_directory_once
from .._io.discovery import get_file_signature
from .._utils.typing import StrPath
from .._utils.validation import raise_invalid_parameter

Location = StrPath | None  # None selects the default.


def check_path(name: str, value: object) -> None:
    """Raise unless `value` is a string or a path-like object."""
    if not isinstance(value, str | os.PathLike):
        raise_invalid_parameter(name, value, "a path, as a str or a pathlib.Path")


def get_cache_directory(name: str, key: object, data_home: Location) -> Path:
    """Return the directory in `data_home` for `name` and the hash of `key`."""
    root = Path(data_home or user_cache_dir("sklearn_ssgraph")).expanduser().absolute()
    return root / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"


def resolve_source(
    name: str, default: tuple[str, str], source: Location, data_home: Location
) -> Path:
    """Return `source` if it is a directory, or else its extracted contents.

    `default`, a URL and its checksum, applies if `source` is None.
    """
    for parameter, value in {"source": source, "data_home": data_home}.items():
        if value is not None:
            check_path(parameter, value)
    location, checksum = default if source is None else (os.fspath(source), None)
    if location.startswith(("http://", "https://")):
        fetch = partial(_download_archive, location, checksum)
        directory = get_cache_directory(name, location, data_home)
        return create_directory_once(directory, fetch)
    path = Path(location).expanduser().resolve()
    if path.is_dir():
        return path
    if not path.exists():
        raise FileNotFoundError(
            f"source={location!r} does not exist. Pass a directory, archive or URL."
        )
    directory = get_cache_directory(name, (path, get_file_signature(path)), data_home)
    return create_directory_once(directory, partial(_extract_archive, path, location))


def _download_archive(url: str, checksum: str | None, directory: Path) -> None:
    """Download to the temporary parent of `directory`, and extract into `directory`."""
    import pooch

    try:
        archive = pooch.retrieve(url, checksum, "archive", directory.parent)
    except (OSError, ValueError) as error:
        raise OSError(
            f"The download of {url} failed: {error} Retry, or download the file "
            "manually and pass its path as source=."
        ) from error
    _extract_archive(archive, url, directory)


def _extract_archive(archive: StrPath, location: str, directory: Path) -> None:
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                _extract_member(tar, member, directory)
            # tarfile treats a corrupt header as the end of the archive, and gzip
            # verifies its checksum only at EOF, so the trailer is read and checked.
            tar.fileobj.seek(tar.offset)
            trailer = tar.fileobj.read(1 << 26)
            if len(trailer) < 1024 or trailer.strip(b"\0"):
                raise tarfile.ReadError
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise OSError(
            f"{location} is corrupt, or is not a tar archive. Download it again, or "
            "extract it manually and pass the directory as source=."
        ) from error


def _extract_member(
    tar: tarfile.TarFile, member: tarfile.TarInfo, directory: Path
) -> None:
    """Write a member's content as a regular file; create no link, device or mode.

    ``extractall(filter="data")`` is as safe, but requires Python 3.11.4.
    """
    path = (directory / member.name.lstrip("/")).resolve()
    if not path.is_relative_to(directory.resolve()):
        raise tarfile.ReadError(f"{member.name!r} is outside the archive's root")
    try:
        source = tar.extractfile(member)  # For a link, the member that it refers to.
    except (KeyError, RecursionError) as error:
        raise tarfile.ReadError(f"{member.name!r} links to no member") from error
    if source is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
