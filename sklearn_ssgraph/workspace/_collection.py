"""Keep a workspace's image table, signatures and imported labels up to date."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from .._io.cache import Cache
from .._io.class_lists import Descriptions
from .._io.digests import format_status, hash_file, read_verified_bytes
from .._io.directory import ImageDirectory
from .._io.label_tables import read_labels
from .._utils.typing import StrPath
from ._database import Database, ImageRow, ImageTable
from ._files import FileList, ImageFiles
from ._imports import (
    ImportRow,
    map_former_paths,
    select_descriptions,
    select_layout_rows,
    select_table_rows,
)
from ._runs import notify_user
from ._scan import FileState, Progress, hash_directory, ignore_progress, match_files
from ._signatures import compute_stored_signatures, is_stored_copy

_SIGNATURES_PER_WRITE = 256


def describe_directory(directory: Path, file: Path) -> dict[str, str | None]:
    """Return the setting "directory": its absolute path, and that from the file."""
    relative = None
    with suppress(ValueError):  # They are on different Windows drives.
        relative = os.path.relpath(directory, file.parent).replace(os.sep, "/")
    return {"absolute": str(directory), "relative": relative}


class Collection:
    """The image directory of a workspace."""

    def __init__(
        self, database: Database, cache_directory: Path | None, verbose: bool
    ) -> None:
        self._database, self._store = database, database.store
        self.cache_directory, self.verbose = cache_directory, verbose
        self.notify = partial(notify_user, verbose=verbose)
        self.is_scanned, self.is_available = False, True
        self._signed_ids: set[int] = set()  # Those that have been tried.
        setting = self._store.get_setting("directory")
        self.directory = Path(setting["absolute"])
        if not self.directory.is_dir() and setting["relative"]:  # Both may have moved.
            moved = (self._store.file.parent / setting["relative"]).resolve()
            self.directory = moved if moved.is_dir() else self.directory

    def scan_directory(self, progress: Progress, is_explicit: bool = False) -> None:
        """Record the added, moved, changed and missing files, and import labels.

        An absent or empty directory, as of an unmounted drive, changes nothing. Nor
        does a new one with other images. Both raise if the directory `is_explicit`.
        """
        # Files are read outside the transaction, so another scan forces a repetition.
        while True:
            table = self._database.get_images()
            try:
                images = ImageDirectory(self.directory)
            except (OSError, ValueError) as error:
                if is_explicit:
                    raise
                if self.is_available:
                    self.notify(f"{error} The workspace keeps the images that it had.")
                self.is_scanned, self.is_available = True, False
                return
            files = hash_directory(images, table, progress, self.verbose)
            try:
                is_moved = self._check_directory(table.rows, files)
            except ValueError:
                if is_explicit:
                    raise
                self.directory = Path(self._store.get_setting("directory")["absolute"])
                continue
            if self._store_changes(table, images, files, is_moved):
                self.is_scanned, self.is_available = True, True
                return

    def move_directory(self, directory: Path) -> None:
        """Use `directory` from now on. Raise unless it has the workspace's images."""
        if str(directory) != self._store.get_setting("directory")["absolute"]:
            self.directory = directory
            self.scan_directory(ignore_progress, is_explicit=True)

    def import_table(
        self,
        table: StrPath | None,
        path_columns: str | Sequence[str],
        label_column: str | None,
        descriptions: Descriptions,
    ) -> None:
        """Import the rows and classes that are new or have changed since an import."""
        images = ImageDirectory(self.directory)
        with self._database.begin() as decisions:
            rows = self._database.get_images().rows
            images.add_former_names(map_former_paths(rows, decisions))
        labels = read_labels(
            table,
            images,
            self.notify,
            path_columns=path_columns,
            label_column=label_column,
            class_names=descriptions,
        )
        by_path = {images.names[i]: labels[i] for i in labels} if table else {}
        with self._database.begin(write=True) as decisions:
            rows = self._database.get_images().rows
            self._import_labels(
                select_table_rows(by_path, rows, decisions),
                select_descriptions(descriptions, decisions),
            )

    def is_unchanged(self, row: ImageRow) -> bool:
        """Return whether `row` still describes the file at its path."""
        path = os.path.join(self.directory, row.path)
        if row.state == "missing":
            return not os.path.lexists(path)
        try:
            is_same_status = row.status == format_status(os.stat(path))
            return is_same_status or hash_file(path)[0].hex() == row.digest
        except OSError:
            return row.state == "skipped"

    def read_image(self, row: ImageRow) -> bytes:
        return read_verified_bytes(str(self.directory / row.path), row.digest)

    @contextmanager
    def open_files(self, rows: Sequence[ImageRow]) -> Iterator[ImageFiles]:
        """Yield the files of `rows`, which are indexed by their position in it."""
        names = [row.path for row in rows]
        paths = [os.path.join(self.directory, name) for name in names]
        digests = {i: row.digest for i, row in enumerate(rows)}
        with closing(Cache(self.cache_directory, self.notify)) as cache:
            files = FileList(self.directory, paths, names, {})
            yield ImageFiles(files, digests, cache, self.verbose)

    def store_signatures(
        self, image_ids: Iterable[int], progress: Progress | None = None
    ) -> None:
        """Store what recognises these images after a recompression or a resize."""
        untried = set(image_ids) - self._signed_ids
        query = (
            "SELECT images.* FROM json_each(?) JOIN images ON images.id = value "
            "WHERE value NOT IN (SELECT image_id FROM signatures)"
        )
        ids = json.dumps(list(untried))
        rows = list(map(ImageRow._make, self._store.execute(query, ids)))
        absent = {row.id for row in rows if row.state != "present"}
        rows = [row for row in rows if row.id not in absent]
        for start in range(0, len(rows), _SIGNATURES_PER_WRITE):
            self._sign_images(rows[start : start + _SIGNATURES_PER_WRITE])
            if progress:
                progress(start, len(rows))
        self._signed_ids |= untried - absent

    def _sign_images(self, rows: list[ImageRow]) -> None:
        with self.open_files(rows) as files:
            signatures = compute_stored_signatures(files)
        values = [(r.id, signatures[r.digest]) for r in rows if r.digest in signatures]
        statement = "INSERT OR IGNORE INTO signatures VALUES (?, ?)"
        self._store.execute_many(statement, values)

    def _is_copy(self, files: dict[str, FileState], row: ImageRow, path: str) -> bool:
        query = "SELECT data FROM signatures WHERE image_id = ?"
        stored = self._store.execute(query, row.id)
        file = os.path.join(self.directory, path)
        return bool(stored) and is_stored_copy(stored[0][0], file, files[path].digest)

    def _check_directory(
        self, rows: list[ImageRow], files: dict[str, FileState]
    ) -> bool:
        """Return whether `directory` has moved. Raise if it has other contents."""
        stored = self._store.get_setting("directory")["absolute"]
        if str(self.directory) == stored:
            return False
        expected = {row.digest for row in rows if row.state == "present"}
        n_found = len(expected & {file.digest for file in files.values()})
        if expected and 2 * n_found <= len(expected):
            raise ValueError(
                f"The workspace {self._store.file} belongs to {stored}, and "
                f"{self.directory} has only {n_found:,} of its {len(expected):,} "
                "images. Pass that directory, or another workspace file. To label new "
                "images with this one, use predict."
            )
        return True

    def _store_changes(
        self,
        table: ImageTable,
        images: ImageDirectory,
        files: dict[str, FileState],
        is_moved: bool,
    ) -> bool:
        """Return False, and store nothing, if another scan has changed `table`."""
        store = self._store
        changes = match_files(table.rows, files, partial(self._is_copy, files))
        old_rows = [table.rows[row.id] for row in changes if row.id < len(table.rows)]
        is_essential = len(old_rows) < len(changes) or any(
            old._replace(status=new.status) != new
            for old, new in zip(old_rows, changes, strict=False)
        )
        if not (changes or is_moved):
            return True
        layout_labels = self._read_layout(images) if is_essential else {}
        # A read-only workspace stays usable, as long as its images are the same.
        errors = () if is_essential else (OSError,)
        with suppress(*errors), self._database.begin(write=True) as decisions:
            if store.get_setting("images_revision") != table.revision:
                return False
            # Deleting first lets two files exchange their paths.
            store.execute_many(
                "DELETE FROM images WHERE id = ?", [[row.id] for row in old_rows]
            )
            store.execute_many("INSERT INTO images VALUES (?, ?, ?, ?, ?, ?)", changes)
            store.increment_setting("images_revision")
            store.set_setting(
                "directory", describe_directory(self.directory, store.file)
            )
            if initial := store.get_setting("initial_import"):
                store.set_setting("initial_import", None)
                entries = select_table_rows(initial["labels"], changes, decisions)
                entries += select_layout_rows(layout_labels, changes, decisions)
                self._import_labels(entries, initial["descriptions"])
            else:
                self._import_labels(
                    select_layout_rows(layout_labels, changes, decisions)
                )
        return True

    def _read_layout(self, images: ImageDirectory) -> dict[str, str]:
        """Return the labels by path, if the subdirectories gave labels at creation."""
        if not self._store.get_setting("layout"):
            return {}
        try:
            labels = read_labels(None, images, lambda notice: None)
        except ValueError as error:
            self.notify(f"No label is imported from the subdirectories: {error}")
            return {}
        return {images.names[i]: label for i, label in labels.items()}

    def _import_labels(
        self, entries: list[ImportRow], descriptions: Descriptions | None = None
    ) -> None:
        if entries or descriptions:
            self._database.append_action(
                "import", images=entries, descriptions=descriptions or {}
            )
