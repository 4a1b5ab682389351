"""The workspace file: its SQLite schema, transactions and errors.

``docs/workspace.rst`` describes the format. A change to it increases `FORMAT_VERSION`,
and needs a migration and a new sample file in ``tests/workspace/samples``.
"""

import json
import os
import sqlite3
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .._utils.interrupts import defer_interrupts

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SSGR", "big")
LOCK_TIMEOUT_SECONDS = 60

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE TABLE images (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, digest TEXT NOT NULL,
    state TEXT NOT NULL, status TEXT, reason TEXT
);
CREATE UNIQUE INDEX current_paths ON images (path) WHERE state != 'replaced';
CREATE TABLE signatures (image_id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE feature_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, recipe TEXT
);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY, feature_set INTEGER NOT NULL, keys BLOB NOT NULL,
    data BLOB NOT NULL
);
CREATE TABLE text_vectors (
    feature_set INTEGER, text TEXT, data BLOB NOT NULL, PRIMARY KEY (feature_set, text)
);
CREATE TABLE frozen_labels (audit_id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE random_draws (image_id INTEGER PRIMARY KEY);
CREATE TABLE request_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE estimates (n_labeled INTEGER PRIMARY KEY, accuracy, low, high);
"""
# SQLite's magic string, user_version and application_id.
_HEADER = struct.Struct(">16s44xi4xi")
_REMEDIES = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space, and try again.",
    sqlite3.SQLITE_IOERR: "Check that the disk is connected and not full.",
    sqlite3.SQLITE_BUSY: "Another program has locked it. Close that, and try again.",
    sqlite3.SQLITE_READONLY: "Check that it is not moved, and that it is writable.",
    sqlite3.SQLITE_CANTOPEN: "Check that its directory is writable, and not full.",
    sqlite3.SQLITE_CORRUPT: "The file is damaged. Restore it from a backup.",
}
# One for all stores, since closing any descriptor of a file, as `_check_header` does,
# releases the POSIX locks that another thread's transaction holds.
_LOCK = threading.RLock()


class Store:
    """A connection that all threads share.

    It uses a rollback journal. With a write-ahead log, a killed process would leave
    acknowledged decisions in a second file, which a copy of the workspace would lack.
    """

    def __init__(self, file: Path) -> None:
        self.file, self._is_closed = file, False
        with _LOCK, self._translate_errors():
            _check_header(file)
            self._connection = sqlite3.connect(
                f"{file.as_uri()}?mode=rw",
                LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._connection.execute("PRAGMA synchronous = EXTRA")

    @classmethod
    def create(cls, file: Path, features: str, settings: Mapping[str, Any]) -> "Store":
        """Write a new file in one call, so that it never lacks its schema."""
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_SCHEMA)
            rows = [(name, json.dumps(value)) for name, value in settings.items()]
            database.executemany("INSERT INTO settings VALUES (?, ?)", rows)
            database.execute("INSERT INTO feature_sets (name) VALUES (?)", [features])
            database.commit()
            content = database.serialize()
        stream = file.open("xb")
        try:
            with stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            file.unlink()
            raise OSError(f"{file} cannot be written: {error.strerror}.") from error
        return cls(file)

    def close(self) -> None:
        with _LOCK:
            self._is_closed = True
            self._connection.close()

    @contextmanager
    def begin(self, *, write: bool = False) -> Iterator[bool]:
        """Run the block in a transaction. Yield False if it joins an enclosing one."""
        with _LOCK:
            is_nested = not self._is_closed and self._connection.in_transaction
        if is_nested:
            with self._translate_errors():
                yield False
            return
        # A KeyboardInterrupt in `contextlib` would leave the transaction open, and
        # later decisions would join it, and never be committed.
        with defer_interrupts(), _LOCK, self._translate_errors():
            if self._is_closed:
                raise ValueError(f"{self.file} is closed. Call Workspace.open again.")
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                _check_version(self.file, self.execute("PRAGMA user_version")[0][0])
                yield True
                if not self._connection.in_transaction:
                    raise OSError(
                        f"The workspace {self.file} cannot be written, so this call "
                        f"has saved nothing. {_REMEDIES[sqlite3.SQLITE_IOERR]}"
                    )

    def execute(self, statement: str, *parameters: object) -> list[Any]:
        """Return all rows of a statement."""
        with self.begin(write=not statement.startswith("SELECT")):
            return self._connection.execute(statement, parameters).fetchall()

    def execute_many(self, statement: str, rows: list[Any]) -> None:
        with self.begin(write=True):
            self._connection.executemany(statement, rows)

    def read_blob(self, table: str, row_id: int) -> bytes:
        """Return the column "data" of a row, with one copy fewer than a query."""
        with (
            self.begin(),
            self._connection.blobopen(table, "data", row_id, readonly=True) as blob,
        ):
            return blob.read()

    def get_setting(self, name: str) -> Any:
        """Return the value of a setting, or None."""
        rows = self.execute("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_setting(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def increment_setting(self, name: str) -> None:
        with self.begin(write=True):
            self.set_setting(name, self.get_setting(name) + 1)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code not in _REMEDIES:
                raise
            raise OSError(
                f"The workspace {self.file} cannot be read or written: {error}. "
                f"{_REMEDIES[code]} This call has saved nothing, and has changed no "
                "earlier decision."
            ) from error


def _check_header(file: Path) -> None:
    """Validate the file without SQLite, which might repair another program's."""
    if not file.exists():
        raise FileNotFoundError(
            f"The workspace {file} does not exist. Check the path, or create it."
        )
    header = b""
    if file.is_file():
        with file.open("rb") as stream:
            header = stream.read(_HEADER.size)
    magic, version, application_id = _HEADER.unpack(header.ljust(_HEADER.size))
    if (magic, application_id) != (b"SQLite format 3\0", APPLICATION_ID):
        raise ValueError(
            f"{file} is not a workspace, and is left unchanged. Pass a file from "
            "Workspace.create, 'ssgraph serve' or 'ssgraph label --workspace'."
        )
    _check_version(file, version)


def _check_version(file: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{file} has format version {version}, from a newer release; this one "
            f"reads up to {FORMAT_VERSION}. It is left unchanged. Upgrade "
            "sklearn-ssgraph to open it."
        )
