"""Build a directory's feature matrix, from descriptors or from an .npz file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._io.cache import compute_code_key, compute_key
from .._io.directory import ImageDirectory
from .._io.feature_files import read_feature_file
from .._io.images import EstimatedRange
from .._neighbors import MAX_EXACT_PCA_FEATURES, compute_principal_components
from .._utils.parallel import Workers, split_range
from .._utils.typing import Array
from ..descriptors import BaseDescriptor
from ._extraction import ImageRecord, PendingImage, RecordExtractor
from ._files import BATCH_SIZE, ImageFiles
from ._presets import FeatureSource
from ._vocabulary import load_or_fit_vocabularies

# With fewer images, the graph is fast to build at any number of features.
MIN_PCA_SAMPLES = 500
_RECORDS_PER_READ = 1000


class FeatureMatrix(NamedTuple):
    """A row of `X` and a thumbnail for each usable file. `key` hashes `X`'s inputs."""

    X: Array
    key: str
    n_identical_images: int
    thumbnails: list[bytes]
    thumbnail_prefix: str  # A thumbnail's cache key is this, then its file's digest.


def compute_features(
    files: ImageFiles, source: FeatureSource, allow_pca: bool = True
) -> FeatureMatrix:
    """Return the features of the usable files, and skip the other files.

    Without `allow_pca`, the columns stay in the space of the model's text vectors.
    """
    if not source.views:
        return _read_features(files, source)
    # First, since a model may be unavailable.
    views = [view.build_descriptor() for view in source.views]
    pixel_range = files.estimate_pixel_range()
    files.check_usable_count()
    views = [view.set_params(pixel_range=pixel_range) for view in views]
    pending = load_or_fit_vocabularies(views, files, pixel_range)
    extractor = CachingExtractor(files, views, pixel_range, source, allow_pca)
    return extractor.load_reduced_matrix() or extractor.compute_matrix(pending)


def _read_features(files: ImageFiles, source: FeatureSource) -> FeatureMatrix:
    assert isinstance(files.images, ImageDirectory)
    rows, vectors = read_feature_file(Path(source.name), files.images)
    for i in files.digests.keys() - rows.keys():
        files.skip_file(i, source.omission_reason)
    extractor = CachingExtractor(files, [], files.estimate_pixel_range(), source)
    thumbnails = [record.thumbnail for record in extractor.compute_records({})]
    selected_rows = [rows[i] for i in files.digests]
    X, key = vectors[selected_rows], compute_key(source, selected_rows)
    n_identical = count_repeated(row.tobytes() for row in X)
    return FeatureMatrix(X, key, n_identical, thumbnails, extractor.thumbnail_prefix)


def load_thumbnails(
    files: ImageFiles, pixel_range: EstimatedRange | None
) -> list[bytes]:
    """Return a JPEG for each of `files.digests`, or b"" if it cannot be decoded."""
    prefix = _compute_thumbnail_prefix(pixel_range)
    keys = {i: prefix + digest for i, digest in files.digests.items()}
    thumbnails = files.cache.get_many(keys.values())
    missing = {i: files.digests[i] for i, key in keys.items() if key not in thumbnails}
    files = files._replace(digests=missing)
    extractor = CachingExtractor(files, [], pixel_range, FeatureSource("thumbnails"))
    for records in extractor.generate_records({}):
        thumbnails |= {prefix + d: record.thumbnail for d, record in records.items()}
    return [thumbnails.get(key, b"") for key in keys.values()]


def _compute_thumbnail_prefix(pixel_range: EstimatedRange | None) -> str:
    return compute_key("thumbnail", pixel_range)


def count_repeated(vectors: Iterable[bytes]) -> int:
    """Count the vectors that equal another one."""
    return sum(count for count in Counter(vectors).values() if count > 1)


class CachingExtractor:
    """Features and thumbnails, cached under the hash of all settings and the digest."""

    def __init__(
        self,
        files: ImageFiles,
        views: Sequence[BaseDescriptor],
        pixel_range: EstimatedRange | None,
        source: FeatureSource,
        allow_pca: bool = True,
    ) -> None:
        self._files, self._allow_pca = files, allow_pca
        weights = [view.weight for view in source.views]
        self._extractor = RecordExtractor(views, pixel_range, weights)
        settings = [(type(view).__name__, view.get_params()) for view in views]
        vocabularies = [bytes(getattr(view, "vocabulary_", b"")) for view in views]
        self._vector_prefix = compute_key(
            "vector", settings, weights, vocabularies, source.models
        )
        self.thumbnail_prefix = _compute_thumbnail_prefix(pixel_range)

    def load_reduced_matrix(self) -> FeatureMatrix | None:
        """Return the cached result of PCA, which needs none of the cached vectors."""
        cache, digests = self._files.cache, self._files.digests.values()
        if (entry := cache.get(key := self._compute_matrix_key())) is None:
            return None
        keys = [self.thumbnail_prefix + digest for digest in digests]
        if (thumbnails := cache.get_all(keys)) is None:
            return None
        header, _, values = entry.partition(b"\n")
        X = np.frombuffer(values, "<f4").reshape(len(digests), -1)
        return FeatureMatrix(X, key, int(header), thumbnails, self.thumbnail_prefix)

    def compute_matrix(self, pending: dict[str, PendingImage]) -> FeatureMatrix:
        """Stack the vectors. Long ones are reduced by PCA, cached for other labels."""
        n_files = len(self._files.digests)
        records = self.compute_records(pending)
        if len(records) < n_files and (matrix := self.load_reduced_matrix()):
            return matrix
        key = self._compute_matrix_key()
        n_identical = count_repeated(record.compressed_vector for record in records)
        dtype = np.dtype(("<f4", records[0].decompress_vector().shape))
        X = np.fromiter(
            map(ImageRecord.decompress_vector, records), dtype, len(records)
        )
        is_large = X.shape[1] > MAX_EXACT_PCA_FEATURES and len(X) >= MIN_PCA_SAMPLES
        if self._allow_pca and is_large:
            X = compute_principal_components(X, Workers(None)).astype("<f4")
            self._files.cache.put({key: b"%d\n" % n_identical + X.tobytes()})
        thumbnails = [record.thumbnail for record in records]
        return FeatureMatrix(X, key, n_identical, thumbnails, self.thumbnail_prefix)

    def compute_records(self, pending: dict[str, PendingImage]) -> list[ImageRecord]:
        """Return each usable file's record."""
        records: dict[str, ImageRecord] = {}
        for batch in self.generate_records(pending):
            records |= batch
        self._files.check_usable_count()
        return [records[digest] for digest in self._files.digests.values()]

    def generate_records(
        self, pending: dict[str, PendingImage]
    ) -> Iterator[dict[str, ImageRecord]]:
        """Yield batches of records by digest: cached, from `pending`, or extracted."""
        files, extractor = self._files, self._extractor
        digests, missing = [d for d in files.digests.values() if d not in pending], []
        for part in split_range(len(digests), _RECORDS_PER_READ):
            records = self._load_records(digests[part])
            missing += [digest for digest in digests[part] if digest not in records]
            yield records
        if missing:
            extractor.load_models()
        stages = extractor.decode_file, extractor.extract_records
        extracted = files.map_batches(missing, *stages, "Extracting")
        for batch in chain(self._encode_pending(pending), extracted):
            entries: dict[str, bytes] = {}
            for digest, record in batch.items():
                entries |= zip(self._get_record_keys(digest), record, strict=True)
            files.cache.put(entries)
            yield batch

    def _encode_pending(
        self, pending: dict[str, PendingImage]
    ) -> Iterator[dict[str, ImageRecord]]:
        digests, images = list(pending), list(pending.values())
        pending.clear()  # Release the raw features once they are encoded.
        parts = split_range(len(digests), BATCH_SIZE)
        batches = [images[part] for part in parts]
        encoded = Workers(None).map(self._extractor.encode_records, batches)
        for part, records in zip(parts, encoded, strict=True):
            yield dict(zip(digests[part], records, strict=True))

    def _load_records(self, digests: list[str]) -> dict[str, ImageRecord]:
        keys = {digest: self._get_record_keys(digest) for digest in digests}
        entries = self._files.cache.get_many(list(chain(*keys.values())))
        return {
            digest: ImageRecord(entries[vector_key], entries[thumbnail_key])
            for digest, (vector_key, thumbnail_key) in keys.items()
            if vector_key in entries and thumbnail_key in entries
        }

    def _get_record_keys(self, digest: str) -> tuple[str, str]:
        return self._vector_prefix + digest, self.thumbnail_prefix + digest

    def _compute_matrix_key(self) -> str:
        digests = list(self._files.digests.values())
        return compute_key(
            self._vector_prefix, digests, self._allow_pca, compute_code_key()
        )
