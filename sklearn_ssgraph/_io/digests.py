"""Content hashes of a directory's image files, cached by file status."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress

from .cache import Cache, compute_key
from .directory import ImageDirectory

# Digests are cached in batches, so that an interrupt loses at most one batch.
_DIGESTS_PER_WRITE = 1000
# The resolution of FAT's timestamps: a second edit within it may not change them.
_TIMESTAMP_RESOLUTION_SECONDS = 2


def compute_digests(images: ImageDirectory, cache: Cache) -> dict[int, str]:
    """Return the SHA-256 of each readable file, from `cache` if it is unchanged."""
    keys = {}
    for i, path in enumerate(images.paths):
        if i not in images.skip_reasons:
            try:
                keys[i] = compute_status_key(path)
            except OSError as error:
                images.skip_reasons[i] = describe_read_error(error)
    cached = cache.get_many(keys.values())
    digests, new_entries = {}, {}
    for i, key in keys.items():
        try:
            if not (digest := cached.get(key)):
                digest, stable_status = hash_file(images.paths[i])
                if stable_status:
                    new_entries[compute_key(images.paths[i], stable_status)] = digest
            digests[i] = digest.hex()
        except OSError as error:
            images.skip_reasons[i] = describe_read_error(error)
        if len(new_entries) == _DIGESTS_PER_WRITE:
            cache.put(new_entries)
            new_entries = {}
    cache.put(new_entries)
    return digests


def invalidate_digests(paths: Iterable[str], cache: Cache) -> None:
    """Make the next run hash `paths`, in case an edit has preserved their status."""
    entries = {}
    for path in paths:
        with suppress(OSError):
            entries[compute_status_key(path)] = b""
    cache.put(entries)


def read_verified_bytes(path: str, digest: str) -> bytes:
    """Return the content of `path`. Raise OSError unless its SHA-256 is `digest`."""
    with open(path, "rb") as file:
        data = file.read()
    if hashlib.sha256(data).hexdigest() != digest:
        raise OSError(0, "It was modified during the run. Run again")
    return data


def describe_read_error(error: OSError) -> str:
    """Return the reason to skip a file, to follow its name."""
    return f"cannot be read: {error.strerror}."


def compute_status_key(path: str) -> str:
    """Return a cache key that changes when the file is modified or replaced."""
    return compute_key(path, format_status(os.stat(path)))


def format_status(status: os.stat_result) -> str:
    """Return the size and the timestamps of a regular file, or raise OSError."""
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "It is not a regular file")
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def hash_file(path: str) -> tuple[bytes, str | None]:
    """Return the digest, and the formatted status if no other content can have it."""
    start_time, status = time.time(), os.stat(path)
    text = format_status(status)
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    age = min(abs(start_time - status.st_mtime), abs(start_time - status.st_ctime))
    is_stable = age > _TIMESTAMP_RESOLUTION_SECONDS
    return digest, text if is_stable and text == format_status(os.stat(path)) else None
