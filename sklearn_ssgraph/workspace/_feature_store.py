"""The stored vectors of a workspace, and their resumable extraction."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._io.class_lists import Descriptions
from .._io.directory import ImageDirectory
from .._io.feature_files import read_feature_file
from .._utils.parallel import split_range
from .._utils.typing import Array, FloatArray, IntArray
from ..propagation._auto._class_names import build_texts
from ._classes import encode_texts
from ._collection import Collection
from ._database import KEY_DTYPE, Database, ImageRow, ImageTable
from ._presets import describe_omission
from ._recipes import Recipe, hash_contents
from ._scan import Progress

# A block is written at this size or age, so a kill loses little and locks are brief.
MAX_BLOCK_BYTES, MAX_BLOCK_SECONDS = 2**21, 2


class FeatureSet(NamedTuple):
    """A row of the table "feature_sets". The recipe is None before any extraction."""

    id: int
    name: str
    recipe: Recipe | None

    @property
    def is_file(self) -> bool:
        return self.name.lower().endswith(".npz")

    @property
    def has_text_encoder(self) -> bool:
        return bool(self.recipe and self.recipe.has_text_encoder)


class FeatureStore:
    """The feature set in use, and any newer one, which replaces it once complete."""

    def __init__(self, database: Database, collection: Collection) -> None:
        self._database, self._store = database, database.store
        self._collection, self._lock = collection, threading.RLock()
        # By feature set. A failure is not stored, so each process tries again.
        self._failures: dict[int, dict[ImageRow, str]] = defaultdict(dict)

    def get_sets(self) -> list[FeatureSet]:
        """Return the set in use, and then any that is to replace it."""
        rows = self._store.execute("SELECT * FROM feature_sets ORDER BY id")
        return [
            FeatureSet(id, name, recipe and Recipe.from_json(recipe))
            for id, name, recipe in rows
        ]

    def request_set(self, name: str) -> None:
        """Make `name` the set to compute next, unless it is a stored one."""
        content_hash = hash_contents(name)
        with self._store.begin(write=True):
            sets = self.get_sets()
            matches = [
                each.id
                for each in sets
                if each.name == name
                and (each.recipe is None or each.recipe.content_hash == content_hash)
            ]
            if matches == [sets[-1].id]:
                return
            is_in_use = matches or self._database.get_vector_mask().any()
            self._delete_sets(sets[1:] if is_in_use else sets)
            if not matches:
                self._store.execute("INSERT INTO feature_sets (name) VALUES (?)", name)

    def list_pending_ids(
        self, feature_set: FeatureSet
    ) -> tuple[IntArray, dict[int, str]]:
        """Return the present images without a vector: those to try, and the failed."""
        with self._store.begin():
            table = self._database.get_images()
            has_vector = self._database.get_vector_mask(feature_set.id)
        ids = np.flatnonzero(table.is_present & ~has_vector)
        if feature_set.is_file and feature_set.recipe:
            return ids[:0], dict.fromkeys(
                ids.tolist(), describe_omission(feature_set.name)
            )
        if not self._collection.is_available:
            reason = f"has no features, and {self._collection.directory} is missing."
            return ids[:0], dict.fromkeys(ids.tolist(), reason)
        reasons = {
            row.id: reason
            for row, reason in list(self._failures[feature_set.id].items())
            if table.rows[row.id] == row and not has_vector[row.id]
        }
        return ids[~np.isin(ids, list(reasons))], reasons

    def update_sets(self, progress: Progress) -> None:
        """Compute the missing vectors of the newest set, and then switch to it.

        An older set gets no more, since its model may be too slow, or gone.
        """
        with self._lock:
            feature_set = self.get_sets()[-1]
            try:
                self._complete_set(feature_set, progress)
            except (ValueError, OSError, ImportError):
                self._withdraw_set(feature_set)
                raise

    def load_vectors(self, table: ImageTable, image_ids: IntArray) -> FloatArray:
        """Return the vectors in use of these images. Call it in a transaction."""
        positions = np.full(len(table.rows), -1)
        positions[image_ids] = np.arange(len(image_ids))
        query = "SELECT id, keys FROM vectors WHERE feature_set = ? ORDER BY id"
        X = np.empty((len(image_ids), 0), np.float32)
        for block_id, data in self._store.execute(query, self.get_sets()[0].id):
            keys = np.frombuffer(data, KEY_DTYPE)
            rows = positions[keys["image_id"]]
            is_used = (rows >= 0) & table.is_current_key(keys)
            vectors = np.frombuffer(self._store.read_blob("vectors", block_id), "<f4")
            vectors = vectors.reshape(len(keys), -1)
            if not X.shape[1]:
                X = np.empty((len(X), vectors.shape[1]), np.float32)
            X[rows[is_used]] = vectors if is_used.all() else vectors[is_used]
        return X

    def load_text_vectors(
        self, feature_set: FeatureSet, descriptions: Descriptions
    ) -> FloatArray:
        """Return a vector for each named class. New ones are computed and stored."""
        texts = {
            name: build_texts({name: descriptions[name]})[0] for name in descriptions
        }
        query = "SELECT text, data FROM text_vectors WHERE feature_set = ?"
        stored = dict(self._store.execute(query, feature_set.id))
        missing = [text for text in dict.fromkeys(texts.values()) if text not in stored]
        if missing:
            vectors = self.encode_texts(feature_set, missing)
            stored |= zip(missing, map(bytes, vectors), strict=True)
            rows = [(feature_set.id, text, stored[text]) for text in missing]
            self._store.execute_many("REPLACE INTO text_vectors VALUES (?, ?, ?)", rows)
        return np.array([np.frombuffer(stored[text], "<f4") for text in texts.values()])

    def encode_texts(self, feature_set: FeatureSet, texts: Sequence[str]) -> FloatArray:
        """Return the unit vectors of `texts`, from the first view's text encoder."""
        if not (feature_set.recipe and feature_set.has_text_encoder):
            raise ValueError(
                f"The features {feature_set.name!r} have no text encoder. Call "
                "set_features('best')."
            )
        source = feature_set.recipe.build_source(feature_set.name)
        with self._collection.open_files([]) as files:
            return encode_texts(texts, source, files.cache)

    def _complete_set(self, feature_set: FeatureSet, progress: Progress) -> None:
        if not self._collection.is_available:
            return
        ids, _ = self.list_pending_ids(feature_set)
        if len(ids) and feature_set.is_file:
            self._import_file(feature_set)
        elif len(ids):
            self._extract_vectors(feature_set, ids, progress)
            if self._discard_stale_failures(feature_set):
                self._collection.scan_directory(progress)
                return
        if (sets := self.get_sets())[0].id != feature_set.id == sets[-1].id:
            with self._store.begin(write=True):
                if not self._database.get_vector_mask(feature_set.id).any():
                    raise ValueError(
                        f"features={feature_set.name!r} gives no image a vector, so "
                        f"{sets[0].name!r} stay in use. Check the images."
                    )
                self._delete_sets([s for s in self.get_sets() if s.id < feature_set.id])

    def _discard_stale_failures(self, feature_set: FeatureSet) -> bool:
        """Return whether any file has failed since it is changed, moved or absent."""
        failures = self._failures[feature_set.id]
        stale = [row for row in failures if not self._collection.is_unchanged(row)]
        for row in stale:
            del failures[row]
        return bool(stale)

    def _withdraw_set(self, feature_set: FeatureSet) -> None:
        """Delete a requested set that has failed before its first vector."""
        with self._store.begin():
            is_empty = not self._database.get_vector_mask(feature_set.id).any()
            is_requested = feature_set.id != self.get_sets()[0].id
        if is_empty and is_requested:
            self._delete_sets([feature_set])

    def _delete_sets(self, sets: list[FeatureSet]) -> None:
        with self._store.begin(write=True):
            for id, _, _ in sets:
                self._store.execute("DELETE FROM feature_sets WHERE id = ?", id)
                self._store.execute("DELETE FROM vectors WHERE feature_set = ?", id)
                self._store.execute(
                    "DELETE FROM text_vectors WHERE feature_set = ?", id
                )
            self._store.increment_setting("features_revision")

    def _import_file(self, feature_set: FeatureSet) -> None:
        recipe = Recipe.from_name(feature_set.name)
        images = ImageDirectory(self._collection.directory)
        rows, X = read_feature_file(Path(feature_set.name), images)
        table = self._database.get_images()
        ids = {row.path: row.id for row in table.rows if row.state == "present"}
        pairs = [(ids[n], r) for i, r in rows.items() if (n := images.names[i]) in ids]
        keys, indices = np.zeros(len(pairs), KEY_DTYPE), [row for _, row in pairs]
        keys["image_id"] = [image_id for image_id, _ in pairs]
        with self._store.begin(write=True):
            if self._replace_recipe(feature_set, recipe):
                for part in split_range(len(keys), MAX_BLOCK_BYTES // 4 // X.shape[1]):
                    self._store_block(feature_set, keys[part], X[indices[part]])

    def _extract_vectors(
        self, feature_set: FeatureSet, ids: IntArray, progress: Progress
    ) -> None:
        table = self._database.get_images()
        # In the order of their digests, the images so far are a random sample.
        rows = sorted((table.rows[i] for i in ids), key=lambda row: row.digest)
        ids_by_digest = defaultdict(list)
        for row in rows:
            ids_by_digest[row.digest].append(row.id)
        progress(0, len(rows))
        with self._collection.open_files(rows) as files:
            recipe = feature_set.recipe or Recipe.from_name(feature_set.name)
            recipe, pending = recipe.fit_files(files)
            if not self._replace_recipe(feature_set, recipe):
                for current in self.get_sets():  # Another process was faster.
                    if current.id == feature_set.id:
                        self._extract_vectors(current, ids, progress)
                return
            batches = recipe.generate_vectors(feature_set.name, files, pending)
            block: dict[int, FloatArray] = {}
            n_done, deadline = 0, time.monotonic() + MAX_BLOCK_SECONDS

            def flush_block() -> bool:
                keys, vectors = table.keys[list(block)], np.array(list(block.values()))
                block.clear()
                return not len(keys) or self._store_block(feature_set, keys, vectors)

            try:
                with closing(batches):
                    for batch in batches:
                        for digest, vector in batch.items():
                            block |= dict.fromkeys(ids_by_digest[digest], vector)
                            n_done += len(ids_by_digest[digest])
                        n_bytes = sum(vector.nbytes for vector in block.values())
                        if n_bytes > MAX_BLOCK_BYTES or time.monotonic() > deadline:
                            if not flush_block():
                                return
                            deadline = time.monotonic() + MAX_BLOCK_SECONDS
                        progress(n_done, len(rows))
            finally:
                flush_block()
                reasons = files.images.skip_reasons.items()
                self._failures[feature_set.id] |= {rows[i]: text for i, text in reasons}

    def _replace_recipe(self, feature_set: FeatureSet, recipe: Recipe) -> bool:
        """Compare and swap: return False if the stored recipe is not the known one."""
        old = feature_set.recipe and feature_set.recipe.to_json()
        new = recipe.to_json()
        with self._store.begin(write=new != old):
            query = "SELECT recipe FROM feature_sets WHERE id = ?"
            if self._store.execute(query, feature_set.id) != [(old,)]:
                return False
            if new != old:  # So retrying a corrupt image needs no write access.
                statement = "UPDATE feature_sets SET recipe = ? WHERE id = ?"
                self._store.execute(statement, new, feature_set.id)
                self._store.increment_setting("features_revision")
            return True

    def _store_block(self, feature_set: FeatureSet, keys: Array, X: Array) -> bool:
        """Return False, and store nothing, if the set has been deleted."""
        with self._store.begin(write=True):
            query = "SELECT 1 FROM feature_sets WHERE id = ?"
            if exists := bool(self._store.execute(query, feature_set.id)):
                values = feature_set.id, keys.tobytes(), X.astype("<f4").tobytes()
                self._store.execute(
                    "INSERT INTO vectors VALUES (NULL, ?, ?, ?)", *values
                )
                self._store.increment_setting("features_revision")
            return exists
