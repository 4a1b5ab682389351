"""Match the files of a directory to the rows of the image table."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .._io.digests import describe_read_error, format_status, hash_file
from .._io.directory import ImageDirectory
from .._utils.parallel import Workers, split_range
from ._database import ImageRow, ImageTable

Progress = Callable[[int, int], object]

_FILES_PER_TASK = 64


def ignore_progress(n_done: int, n_total: int) -> None:
    """Do nothing. This is the default `Progress`."""


class FileState(NamedTuple):
    """What a scan finds at a path: a digest, or else the reason to skip the file."""

    digest: str = ""
    status: str | None = None
    reason: str | None = None


def hash_directory(
    images: ImageDirectory, table: ImageTable, progress: Progress, verbose: bool
) -> dict[str, FileState]:
    """Return the state of each file by name. Only new and changed ones are read."""
    known = {row.path: row for row in table.rows if row.status}
    files, indices = {}, []
    for i, (name, path) in enumerate(zip(images.names, images.paths, strict=True)):
        try:
            if reason := images.skip_reasons.get(i):
                files[name] = FileState(reason=reason)
            elif (row := known.get(name)) and row.status == format_status(
                os.stat(path)
            ):
                files[name] = FileState(row.digest, row.status)
            else:
                indices.append(i)
        except OSError as error:
            files[name] = FileState(reason=describe_read_error(error))

    def hash_batch(batch: list[int]) -> dict[str, FileState]:
        return {images.names[i]: _read_state(images.paths[i]) for i in batch}

    batches = [indices[part] for part in split_range(len(indices), _FILES_PER_TASK)]
    stage = "Hashing" if len(batches) > 10 else None
    for results in Workers(None, verbose).map(hash_batch, batches, stage):
        files |= results
        progress(len(files), len(images.names))
    return files


def _read_state(path: str) -> FileState:
    try:
        digest, status = hash_file(path)
    except OSError as error:
        return FileState(reason=describe_read_error(error))
    return FileState(digest.hex(), status)


def match_files(
    rows: list[ImageRow],
    files: dict[str, FileState],
    is_copy: Callable[[ImageRow, str], bool],
) -> list[ImageRow]:
    """Return the rows that change or are new, given the `files` of the directory.

    A file continues the row with its path and bytes; or else one with its bytes, which
    has moved; or else one with its path, if ``is_copy(row, path)`` or if that row's
    file has never been readable.
    """
    matches: dict[str, ImageRow] = {}
    for row in rows:
        file = files.get(row.path)
        if file and row.state != "replaced" and file.digest in ("", row.digest):
            matches[row.path] = row
    matched_ids = {row.id for row in matches.values()}
    # The rows that were present last come first, and then the newest.
    others = [row for row in reversed(rows) if row.id not in matched_ids]
    others.sort(key=lambda row: (row.state != "present", row.state == "replaced"))

    def match_by(
        get_key: Callable[[str, str], object],
        accept: Callable[[ImageRow, str], bool] = lambda row, path: True,
    ) -> None:
        candidates = defaultdict(list)
        for row in reversed(others):
            if row.id not in matched_ids:
                candidates[get_key(row.path, row.digest)].append(row)
        for path in sorted(files.keys() - matches.keys()) if candidates else ():
            stack = candidates[get_key(path, digest := files[path].digest)]
            positions = reversed(range(len(stack) if digest else 0))
            if (i := next((i for i in positions if accept(stack[i], path)), -1)) >= 0:
                matches[path] = stack.pop(i)
                matched_ids.add(matches[path].id)

    # Identical files may have different labels, so their names break the tie.
    match_by(lambda path, digest: (path, digest))
    match_by(lambda path, digest: (posixpath.basename(path), digest))
    match_by(lambda path, digest: digest)
    match_by(lambda path, digest: path, is_copy)
    match_by(lambda path, digest: path, lambda row, path: not row.digest)

    unmatched = [row for row in others if row.id not in matched_ids]
    updated = [*_update_matches(matches, files), *_update_unmatched(unmatched, files)]
    new_paths = sorted(files.keys() - matches.keys())
    new_rows = {p: ImageRow(i, p, "", "") for i, p in enumerate(new_paths, len(rows))}
    changed = [row for row in updated if row != rows[row.id]]
    return [*changed, *_update_matches(new_rows, files)]


def _update_matches(
    matches: dict[str, ImageRow], files: dict[str, FileState]
) -> Iterator[ImageRow]:
    for path, row in matches.items():
        digest, status, reason = files[path]
        state = "skipped" if reason else "present"
        if (
            fields := (row.id, path, digest or row.digest, state, status, reason)
        ) != row:
            yield ImageRow(*fields)


def _update_unmatched(
    rows: Iterable[ImageRow], files: dict[str, FileState]
) -> Iterator[ImageRow]:
    for row in rows:
        is_replaced = row.state == "replaced" or row.path in files
        yield ImageRow(*row[:3], "replaced" if is_replaced else "missing")
