"""The contents of a workspace file, kept in step with what any process writes."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array, BoolArray, IntArray
from ._log import Action, Decisions, Log
from ._store import Store

# A vector's key: its image, and the start of the digest of the bytes that gave it. The
# digest is 0 for a vector from an .npz file.
KEY_DTYPE = np.dtype([("image_id", "<i8"), ("digest", "<u8")])
_FIRST_SET = "SELECT min(id) FROM feature_sets"


class ImageRow(NamedTuple):
    """One content that the directory has or had. Rows are never deleted."""

    id: int
    path: str
    digest: str  # SHA-256; empty if the file has never been readable.
    # "present", "skipped", "missing", or "replaced" by other content at its path.
    state: str
    status: str | None = None  # Of the file, as long as it implies `digest`.
    reason: str | None = None  # Why it is skipped.


class ImageTable:
    """The rows of one revision, in the order of their ids, which count from 0."""

    def __init__(self, rows: list[ImageRow], revision: int) -> None:
        self.rows, self.revision = rows, revision

    @cached_property
    def paths(self) -> Array:
        return np.array([row.path for row in self.rows], object)

    @cached_property
    def is_present(self) -> BoolArray:
        return np.array([row.state == "present" for row in self.rows], bool)

    @cached_property
    def absent_rows(self) -> list[ImageRow]:
        return [row for row in self.rows if row.state != "present"]

    @cached_property
    def current_ids(self) -> IntArray:
        """The ids of all but the replaced images, sorted by path."""
        ids = (row.id for row in self.rows if row.state != "replaced")
        return np.array(sorted(ids, key=self.paths.__getitem__), np.intp)

    @cached_property
    def keys(self) -> Array:
        keys = np.zeros(len(self.rows), KEY_DTYPE)
        keys["image_id"] = np.arange(len(keys))
        prefixes = "".join(row.digest[:16] or "0" * 16 for row in self.rows)
        keys["digest"] = np.frombuffer(bytes.fromhex(prefixes), "<u8")
        return keys

    def is_current_key(self, keys: Array) -> BoolArray:
        """Return whether each key belongs to the bytes that its image has now."""
        digests = keys["digest"]
        return (digests == 0) | (digests == self.keys["digest"][keys["image_id"]])

    def hash_images(self, image_ids: IntArray) -> str:
        """Return a hash that changes with the images and contents, but not paths."""
        return hashlib.sha256(self.keys[image_ids].tobytes()).hexdigest()


class Database:
    """A `Store`, with its log and images in memory.

    Read `log` and `decisions` only within `begin`, and keep no reference to them.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.log = store, Log()
        self.seed: int = store.get_setting("seed")
        self._images = ImageTable([], revision=0)
        self._available_hash: tuple[object, str] = None, ""
        self._vector_mask: tuple[object, BoolArray] = None, np.empty(0, bool)

    @contextmanager
    def begin(self, *, write: bool = False) -> Iterator[Decisions]:
        """Run the block in a transaction. Its own actions show in the next one."""
        with self.store.begin(write=write) as is_outermost:
            if is_outermost:
                query = "SELECT * FROM log WHERE id > ? ORDER BY id"
                for *row, arguments in self.store.execute(query, self.log.last_id):
                    self.log.append_action(Action._make([*row, json.loads(arguments)]))
            yield self.log.decisions

    def append_action(self, kind: str, **arguments: object) -> int:
        """Write an action, and return its id."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with self.store.begin(write=True):
            values = time, kind, json.dumps(arguments, separators=(",", ":"))
            self.store.execute("INSERT INTO log VALUES (NULL, ?, ?, ?)", *values)
            return self.store.execute("SELECT last_insert_rowid()")[0][0]

    def get_revision(self) -> int:
        """Return a number that grows with each decision, scan and stored vector."""
        with self.begin():
            return self.log.last_id + sum(self._get_revisions())

    def get_images(self) -> ImageTable:
        with self.store.begin():
            revision = self.store.get_setting("images_revision")
            if revision != self._images.revision:
                rows = self.store.execute("SELECT * FROM images ORDER BY id")
                self._images = ImageTable(list(map(ImageRow._make, rows)), revision)
            return self._images

    def find_image(self, path: str) -> ImageRow | None:
        """Look up one path by the index, without loading the table."""
        query = "SELECT * FROM images WHERE path = ? AND state != 'replaced'"
        return next(map(ImageRow._make, self.store.execute(query, path)), None)

    def get_image(self, image_id: int) -> ImageRow:
        query = "SELECT * FROM images WHERE id = ?"
        if not (rows := self.store.execute(query, image_id)):
            raise ValueError(f"image_id={image_id} is not an image of the workspace.")
        return ImageRow._make(rows[0])

    def get_vector_mask(self, feature_set: int | None = None) -> BoolArray:
        """Return whether each image has a vector; by default, of the set in use."""
        with self.store.begin():
            feature_set = feature_set or self.store.execute(_FIRST_SET)[0][0]
            if (key := (feature_set, self._get_revisions())) != self._vector_mask[0]:
                images = self.get_images()
                query = "SELECT keys FROM vectors WHERE feature_set = ?"
                blocks = (data for (data,) in self.store.execute(query, feature_set))
                keys = np.frombuffer(b"".join(blocks), KEY_DTYPE)
                mask = np.zeros(len(images.rows), bool)
                mask[keys["image_id"][images.is_current_key(keys)]] = True
                self._vector_mask = key, mask
            return self._vector_mask[1]

    def get_available_mask(self) -> BoolArray:
        """Return whether each image is present, and has a vector."""
        with self.store.begin():
            return self.get_images().is_present & self.get_vector_mask()

    def hash_available_images(self) -> str:
        """Return a hash that changes if an image is added, changed or missing."""
        with self.store.begin():
            if (key := self._get_revisions()) != self._available_hash[0]:
                ids = np.flatnonzero(self.get_available_mask())
                self._available_hash = key, self.get_images().hash_images(ids)
            return self._available_hash[1]

    def record_random_draws(self, image_ids: list[int]) -> None:
        """Mark images whose labels are a uniform sample of the unlabeled ones."""
        query = "SELECT 1 FROM random_draws WHERE image_id = ?"
        if rows := [[i] for i in image_ids if not self.store.execute(query, i)]:
            self.store.execute_many("REPLACE INTO random_draws VALUES (?)", rows)

    def _get_revisions(self) -> list[int]:
        return [self.store.get_setting(f"{n}_revision") for n in ("images", "features")]
