"""A persistent LRU cache, whose keys are hashes of all inputs of a value."""

import hashlib
import os
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

from platformdirs import user_cache_dir

from .. import __version__

LIMIT_VARIABLE = "SSGRAPH_CACHE_LIMIT_MB"
DEFAULT_LIMIT_MB = 1000
# Eviction sorts all keys, so it frees more than one write needs.
_FRACTION_AFTER_EVICTION = 0.9
# Failures are counted per operation, so that reads continue on a full disk.
_MAX_FAILURES = 2

# A file with another schema of ours is discarded. Increase the number to invalidate
# all values, such as after a change to the image reader or a model's graph.
_VALUES, _USAGE = "ssgraph_values_3", "ssgraph_usage_3"
# `used_at` has its own table, so that updating it rewrites no page of a value.
_SCHEMA = {
    f"CREATE TABLE {_VALUES} (key TEXT PRIMARY KEY, checksum, value)",
    f"CREATE TABLE {_USAGE} (key TEXT PRIMARY KEY, used_at) WITHOUT ROWID",
}
_FIRST_SCHEMA = "CREATE TABLE work (key TEXT PRIMARY KEY, sum, value)"


def compute_key(*parts: object, version: str = __version__) -> str:
    """Hash the repr of `parts`, with the version of the code that processes them."""
    return hashlib.sha256(ascii((version, parts)).encode()).hexdigest()[:32]


@cache
def compute_code_key() -> str:
    """Hash the package's source files, which can differ under one `__version__`."""
    paths = sorted(Path(__file__).parents[1].rglob("[!.]*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


class Cache:
    """Bytes by key, in one SQLite file of at most `max_bytes`.

    The least recently used entries are evicted, and a corrupt entry is a cache miss.
    If the file is unusable, `notify` gets one message, and operations become no-ops.
    """

    def __init__(
        self, directory: str | os.PathLike[str] | None, notify: Callable[[str], None]
    ) -> None:
        directory = os.path.expanduser(directory or user_cache_dir("sklearn_ssgraph"))
        self.path = Path(directory, "cache.sqlite")
        self.max_bytes = _read_size_limit()
        self._notify = notify
        self._connection: sqlite3.Connection | None = None
        self._failure_counts: Counter[str] = Counter()
        # The time of each hit since the last write, which records them.
        self._hit_times: dict[str, int] = {}

    def get(self, key: str) -> bytes | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Collection[str]) -> dict[str, bytes]:
        """Return the value of each key that has one, in one transaction."""
        values: dict[str, bytes] = {}

        def select_values(connection: sqlite3.Connection) -> None:
            query = f"SELECT checksum, value FROM {_VALUES} WHERE key = ?"
            for key in keys:
                checksum, value = connection.execute(query, [key]).fetchone() or (0, 0)
                if isinstance(value, bytes) and _compute_crc(key, value) == checksum:
                    values[key] = value

        self._run_transaction("BEGIN", select_values)
        self._hit_times |= dict.fromkeys(values, time.time_ns())
        return values

    def get_all(self, keys: Collection[str]) -> list[bytes] | None:
        """Return the values in the order of `keys`, or None if any is missing."""
        values = self.get_many(keys)
        return [values[key] for key in keys] if len(values) == len(set(keys)) else None

    def put(self, values: Mapping[str, bytes]) -> None:
        """Store the values in order, as long as they total at most half the limit."""
        # SQLite's own limit for one value is 10⁹ bytes.
        max_length = min(self.max_bytes, 10**9) // 2
        totals = accumulate(map(len, values.values()))
        pairs = zip(values.items(), totals, strict=True)
        values = dict(item for item, total in pairs if total <= max_length)
        if values:
            self._run_transaction("BEGIN IMMEDIATE", partial(self._write, values))

    def close(self) -> None:
        """Record the hits, and close the file."""
        if self._hit_times:
            self._run_transaction("BEGIN IMMEDIATE", partial(self._write, {}))
        self._disconnect()

    def get_size(self) -> int:
        """Return the size of the file in bytes, without opening or creating it."""
        return self.path.stat().st_size if self.path.is_file() else 0

    def clear(self) -> None:
        """Delete the file. Raise `FileExistsError` if another program owns it."""
        if self.path.is_file():
            self._disconnect()
            with (
                suppress(sqlite3.DatabaseError),  # A corrupt cache is deleted too.
                closing(sqlite3.connect(self.path)) as connection,
            ):
                self._read_schema(connection)
            self._delete_files()

    def _write(
        self, values: Mapping[str, bytes], connection: sqlite3.Connection
    ) -> None:
        rows = ((key, _compute_crc(key, value), value) for key, value in values.items())
        connection.executemany(f"REPLACE INTO {_VALUES} VALUES (?, ?, ?)", rows)
        use_times = self._hit_times | dict.fromkeys(values, time.time_ns())
        statement = f"REPLACE INTO {_USAGE} VALUES (?, ?)"
        connection.executemany(statement, sorted(use_times.items()))
        self._hit_times = {}
        if _count_used_bytes(connection) > self.max_bytes:
            _evict_entries(connection, _FRACTION_AFTER_EVICTION * self.max_bytes)

    def _run_transaction(
        self, begin: str, operation: Callable[[sqlite3.Connection], None]
    ) -> None:
        while self.max_bytes and self._failure_counts[begin] < _MAX_FAILURES:
            try:
                with self._connect() as connection:
                    connection.execute(begin)
                    return operation(connection)
            except (sqlite3.Error, OSError) as error:
                self._handle_failure(begin, error)

    def _handle_failure(self, begin: str, error: Exception) -> None:
        """Delete the file if it is corrupt, and count the failure."""
        self._disconnect()
        if type(error) is sqlite3.DatabaseError:  # Its subclasses are not corruption.
            with suppress(OSError):
                self._delete_files()
        was_reported = _MAX_FAILURES in self._failure_counts.values()
        self._failure_counts[begin] += 1
        if self._failure_counts[begin] == _MAX_FAILURES and not was_reported:
            self._notify(f"Continuing without the cache {self.path}: {error}")

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # Owner-only permissions, since it stores thumbnails of private images.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
            self._connection = sqlite3.connect(self.path, timeout=30)
            self._connection.execute("PRAGMA synchronous = OFF")
            schema = self._read_schema(self._connection)
            if schema - _SCHEMA:
                self._disconnect()
                self._delete_files()
                return self._connect()
            if schema != _SCHEMA:
                # Truncate the file at each commit, so that eviction frees disk space.
                self._connection.execute("PRAGMA auto_vacuum = FULL")
                for statement in sorted(_SCHEMA):
                    statement = statement.replace("TABLE", "TABLE IF NOT EXISTS")
                    self._connection.execute(statement)
        return self._connection

    def _read_schema(self, connection: sqlite3.Connection) -> set[str]:
        """Return the tables' definitions, unless they are all another program's."""
        query = "SELECT sql FROM sqlite_master WHERE type = 'table'"
        schema = {sql for (sql,) in connection.execute(query)}
        if schema and not any(" ssgraph_" in s or s == _FIRST_SCHEMA for s in schema):
            raise FileExistsError(
                f"{self.path} is the database of another program. Choose another cache "
                "directory."
            )
        return schema

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _delete_files(self) -> None:
        for path in self.path, Path(f"{self.path}-journal"):
            path.unlink(missing_ok=True)


def _read_size_limit() -> int:
    """Return the size limit in bytes, from the environment."""
    text = os.environ.get(LIMIT_VARIABLE, "").strip() or str(DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise ValueError(
            f"{LIMIT_VARIABLE}={text!r} must be a whole number of megabytes, such as "
            f"{DEFAULT_LIMIT_MB}, or 0 to disable the cache."
        )
    return int(text) * 10**6


def _compute_crc(key: str, value: bytes) -> int:
    """Include the key, since a corrupt index can point to another key's value."""
    return zlib.crc32(value, zlib.crc32(key.encode()))


def _count_used_bytes(connection: sqlite3.Connection) -> int:
    """Return the size that the file will have after the transaction."""
    page_count, free_count, page_size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (page_count - free_count) * page_size


def _evict_entries(connection: sqlite3.Connection, max_bytes: float) -> None:
    """Delete the least recently used entries until `max_bytes` are in use."""
    keys = connection.execute(f"SELECT key FROM {_USAGE} ORDER BY used_at").fetchall()
    for key in keys:
        if _count_used_bytes(connection) <= max_bytes:
            break
        for table in _VALUES, _USAGE:
            connection.execute(f"DELETE FROM {table} WHERE key = ?", key)
