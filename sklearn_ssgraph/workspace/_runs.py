"""Memoise a whole run. This module imports nothing numerical unless it must compute.

An *analysis* is cached by its feature matrix and labels, or by the files that it
compares. A *manifest*, cached by all inputs of the run, names the analyses and the
thumbnails. A run in which a file fails stores no manifest, so the next run tries that
file again.
"""

import json
import os
import sys
import zlib
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from .._io.cache import Cache, compute_code_key, compute_key
from .._io.class_lists import Descriptions
from .._io.digests import compute_digests
from .._io.directory import ImageDirectory
from .._io.discovery import get_file_signature
from .._io.models import count_download_bytes
from .._utils.warnings import warn
from ._presets import FeatureSource, identify_features

if TYPE_CHECKING:
    from ._classes import NamedClasses
    from ._features import FeatureMatrix
    from ._files import ImageFiles

# Part of the localStorage keys under which pages of that version stored corrections.
STORAGE_VERSION = "0.1.0"

Fields = dict[str, Any]  # Keyword arguments of a result type.


class _Manifest(NamedTuple):
    file_indices: list[int]
    thumbnail_prefix: str
    analysis_keys: list[str]


def notify_user(message: str, verbose: bool) -> None:
    """Print `message` to stderr if `verbose`, and otherwise issue it as a warning."""
    if not verbose:
        warn(message)
    elif sys.stderr:
        print(message, file=sys.stderr)


def load_or_compute_run(
    images: ImageDirectory,
    labels: dict[int, str] | None,
    features: str,
    cache_directory: str | os.PathLike[str] | None,
    verbose: bool,
    classes: Descriptions | None = None,
    show_cost: bool = False,
    top: int = 1,
    keep_features: bool = False,
) -> Fields:
    """Return the fields of a `LabelingResult` or, without `labels`, an exploration.

    With `show_cost`, the cost of the features "best" is printed before it is incurred.
    `keep_features` adds the field "feature_matrix", which no manifest names.
    """
    if verbose:
        notify_user(f"Found {len(images.paths):,} images. Features: {features}", True)
    cache = Cache(cache_directory, lambda message: notify_user(message, verbose))
    if show_cost and count_download_bytes():  # The key of a run may need the weights.
        print_best_cost(images)
        show_cost = False
    with closing(cache):
        source = identify_features(features)
        run = _Run(images, labels, source, cache, verbose, classes or {}, top)
        if keep_features or (fields := run.load_fields()) is None:
            if show_cost:
                print_best_cost(images)
            fields = run.compute_fields(keep_features)
    names, reasons = images.names, images.skip_reasons
    skipped = sorted(reasons)
    if labels is not None:  # A label must outlive a failure to read its image.
        kept_labels = {names[i]: labels[i] for i in skipped if i in labels}
        fields["skipped_file_labels"] = kept_labels
    return fields | {
        "paths": [names[i] for i in fields["file_indices"]],
        "skipped_files": {names[i]: reasons[i] for i in skipped},
        "features": shorten_feature_name(features),
        "run_key": run.run_key,
    }


def shorten_feature_name(name: str) -> str:
    """Return a result of `resolve_features` without the directory of a path."""
    return os.path.basename(name) if os.path.isabs(name) else name


def print_best_cost(images: ImageDirectory) -> None:
    """Print the download size and the expected time of the features "best"."""
    from ._classes import describe_best_cost

    notify_user(describe_best_cost(len(images.paths), count_download_bytes()), True)


class _Run:
    """The inputs of a run, and the two ways to obtain its fields."""

    def __init__(
        self,
        images: ImageDirectory,
        labels: dict[int, str] | None,
        source: FeatureSource,
        cache: Cache,
        verbose: bool,
        classes: Descriptions,
        top: int,
    ) -> None:
        self._images, self._labels, self._source = images, labels, source
        self._cache, self._verbose, self._classes = cache, verbose, classes
        self._top, self._digests = top, compute_digests(images, cache)
        is_path = os.path.isabs(source.name)
        signature = get_file_signature(source.name) if is_path else ()
        given = None if labels is None else sorted(labels.items())
        inputs = images.names, self._digests, images.skip_reasons, source.name
        # Pages of version 0.1.0 stored verdicts under this key; keep its inputs.
        self.run_key = compute_key(
            *inputs, signature, given, *classes.items(), version=STORAGE_VERSION
        )
        self._manifest_key = compute_key(
            self.run_key,
            top,
            source,
            source.resolve_precisions(),
            images.root.resolve(),
            compute_code_key(),
        )

    def load_fields(self) -> Fields | None:
        """Return the fields, if the manifest and all that it names are cached."""
        if (entry := self._cache.get(self._manifest_key)) is None:
            return None
        indices, prefix, analysis_keys = _Manifest(**_decode_json(entry))
        keys = [prefix + self._digests[i] for i in indices]
        if (values := self._cache.get_all([*analysis_keys, *keys])) is None:
            return None
        omitted = self._digests.keys() - indices
        self._images.skip_reasons |= dict.fromkeys(
            omitted, self._source.omission_reason
        )
        n_analyses = len(analysis_keys)
        return _combine_fields(values[:n_analyses], indices, values[n_analyses:])

    def compute_fields(self, keep_features: bool) -> Fields:
        """Extract the features and analyse them, as far as these are not cached."""
        from ._classes import encode_classes
        from ._features import compute_features
        from ._files import ImageFiles

        usable = dict(self._digests)  # `files` removes each file that it skips.
        files = ImageFiles(self._images, usable, self._cache, self._verbose)
        # First, so that an invalid description fails before any image is embedded.
        named = encode_classes(self._classes, self._source, self._cache)
        while True:
            matrix = compute_features(files, self._source, named.text_vectors is None)
            analyses = _load_or_find_copies(files) if self._labels is None else {}
            if len(usable) == len(matrix.X):  # Otherwise a file has changed in between.
                break
        analyses |= self._load_or_analyze(matrix, usable, named)
        self._store_manifest(matrix, usable, list(analyses))
        # The JSON round trip makes a computed result equal to a cached one.
        fields = _combine_fields(analyses.values(), list(usable), matrix.thumbnails)
        return fields | {"feature_matrix": matrix.X} if keep_features else fields

    def _load_or_analyze(
        self, matrix: "FeatureMatrix", usable: dict[int, str], named: "NamedClasses"
    ) -> dict[str, bytes]:
        """Return the analysis of the features, under its key."""
        from ._analysis import analyze_samples
        from ._copies import add_conflicting_files

        given, digests = self._labels, list(usable.values())
        labels = None if given is None else [given.get(i, "") for i in usable]
        inputs = matrix.key, labels, digests, self._classes, self._top
        key = compute_key("analysis", *inputs, compute_code_key())
        if (analysis := self._cache.get(key)) is None:
            if self._verbose:
                notify_user("Building the graph…", True)
            fields: Fields = analyze_samples(matrix.X, labels, named, self._top)
            fields["n_identical_images"] = matrix.n_identical_images
            if labels is not None:
                fields["label_issue_indices"] = add_conflicting_files(
                    fields["label_issue_indices"], digests, fields["given_classes"]
                )
            self._cache.put({key: (analysis := _encode_json(fields))})
        return {key: analysis}

    def _store_manifest(
        self, matrix: "FeatureMatrix", usable: dict[int, str], analysis_keys: list[str]
    ) -> None:
        """Store the missing thumbnails and, unless a file has failed, the manifest."""
        # A run that exceeds the size limit has evicted its own first thumbnails.
        keys = [matrix.thumbnail_prefix + digest for digest in usable.values()]
        cached = self._cache.get_many(keys)
        pairs = zip(keys, matrix.thumbnails, strict=True)
        entries = {key: thumbnail for key, thumbnail in pairs if key not in cached}
        reasons = {self._images.skip_reasons[i] for i in self._digests.keys() - usable}
        if reasons <= {self._source.omission_reason}:
            manifest = _Manifest(list(usable), matrix.thumbnail_prefix, analysis_keys)
            entries[self._manifest_key] = _encode_json(manifest._asdict())
        self._cache.put(entries)


def _load_or_find_copies(files: "ImageFiles") -> dict[str, bytes]:
    """Return the analysis of the files' pixels, under its key."""
    from ._copies import describe_copies

    def compute_analysis_key() -> str:
        return compute_key("copies", compute_code_key(), list(files.digests.values()))

    if (analysis := files.cache.get(compute_analysis_key())) is None:
        analysis = _encode_json(describe_copies(files))  # This may skip files.
        files.cache.put({compute_analysis_key(): analysis})
    return {compute_analysis_key(): analysis}


def _combine_fields(
    analyses: Iterable[bytes], file_indices: list[int], thumbnails: list[bytes]
) -> Fields:
    fields: Fields = {"file_indices": file_indices, "thumbnails": thumbnails}
    for analysis in analyses:
        fields |= _decode_json(analysis)
    return fields


def _encode_json(fields: Fields) -> bytes:
    return zlib.compress(json.dumps(fields).encode(), 1)


def _decode_json(entry: bytes) -> Fields:
    return json.loads(zlib.decompress(entry))
