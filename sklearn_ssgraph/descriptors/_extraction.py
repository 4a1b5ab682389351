"""Run one or more descriptors over a collection in batches, decoding images once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from .._io.images import ImageCollection
from .._utils.parallel import Workers, raise_if_cancelled, split_range
from .._utils.typing import Array, FloatArray, ImagesLike, IntArray, Matrix
from .._utils.validation import materialize, to_sparse_interface

# The (y, x) keypoints of one image, and their uint8 local descriptors.
LocalFeatures: TypeAlias = tuple[Array, IntArray]
# Features before encoding, with one item per image.
RawFeatures: TypeAlias = Array | list[LocalFeatures]


class ExtractionSteps(NamedTuple):
    """A descriptor's steps, in calling order; `BaseDescriptor` documents each."""

    name: str
    check_images: Callable[[ImagesLike, bool], ImageCollection]
    store_pixel_range: Callable[[tuple[float, float] | None], None]
    select_training_indices: Callable[[int], IntArray]
    get_read_size: Callable[[], int]
    get_max_batch_size: Callable[[], int]
    read_batch: Callable[[ImageCollection], Array]
    extract_batch: Callable[[Array], RawFeatures]
    fit_codebook: Callable[[RawFeatures, Workers], None]
    encode_features: Callable[[RawFeatures], Matrix]


class Descriptor(Protocol):
    """The interface of `BaseDescriptor` that `extract_features` uses."""

    def build_extraction_steps(self) -> ExtractionSteps: ...


def extract_features(
    descriptors: Sequence[Descriptor],
    X: ImagesLike,
    workers: Workers,
    *,
    fit: bool,
    transform: bool = True,
) -> list[Matrix]:
    """Fit the descriptors, apply them, or both, with the results of separate calls."""
    X = materialize(X)
    all_steps = [descriptor.build_extraction_steps() for descriptor in descriptors]
    inputs = [steps.check_images(X, fit) for steps in all_steps]
    if fit:
        inputs = _fit_pixel_ranges(inputs, workers)
        for steps, images in zip(all_steps, inputs, strict=True):
            steps.store_pixel_range(images.pixel_range)
    n_images = len(inputs[0])
    outputs = [_RowCollector(n_images) for _ in all_steps]
    map_batches = partial(_map_batches, all_steps, inputs, workers)
    training_sets = [
        steps.select_training_indices(n_images) if fit else np.arange(0)
        for steps in all_steps
    ]

    # The training images' raw features stay in memory until a codebook can encode them.
    training_indices = np.unique(np.concatenate(training_sets))
    pending = list(map_batches(training_indices, encode=False))
    for i, steps in enumerate(all_steps):
        raw_batches = [results[i] for _, results in pending]
        if len(training_sets[i]):
            per_image = [item for batch in raw_batches for item in batch]
            positions = training_indices.searchsorted(training_sets[i])
            steps.fit_codebook([per_image[j] for j in positions], workers)
        if transform:
            encoded = workers.map(steps.encode_features, raw_batches)
            for (indices, _), features in zip(pending, encoded, strict=True):
                outputs[i].set_rows(indices, features)
    del pending
    if not transform:
        return []
    remaining = np.delete(np.arange(n_images), training_indices)
    for indices, results in map_batches(remaining, encode=True):
        for output, features in zip(outputs, results, strict=True):
            output.set_rows(indices, features)
    return [output.to_matrix() for output in outputs]


def _fit_pixel_ranges(
    inputs: list[ImageCollection], workers: Workers
) -> list[ImageCollection]:
    """Give one estimated range to those views of a collection that have none."""
    unscaled = [images for images in inputs if images.pixel_range is None]
    estimate = unscaled[0].estimate_pixel_range(workers) if unscaled else None
    return [
        replace(images, pixel_range=images.pixel_range or estimate) for images in inputs
    ]


def _map_batches(
    all_steps: list[ExtractionSteps],
    inputs: list[ImageCollection],
    workers: Workers,
    indices: IntArray,
    *,
    encode: bool,
) -> Iterator[tuple[IntArray, list[RawFeatures | Matrix]]]:
    """Yield each batch of the sorted `indices`, with every descriptor's features."""
    max_batch_size = min(steps.get_max_batch_size() for steps in all_steps)
    batch_size = min(max_batch_size, len(indices) // workers.n_threads)
    batches = [indices[part] for part in split_range(len(indices), batch_size)]
    # Consecutive indices become a slice, which avoids a copy of the images.
    keys = [slice(b[0], b[-1] + 1) if np.ptp(b) < len(b) else b for b in batches]
    tasks = [[images.take(key) for images in inputs] for key in keys]
    name = all_steps[0].name if len(all_steps) == 1 else "Descriptors"
    stage = (name if encode else "Vocabulary") if tasks else None
    process = partial(_process_batch, all_steps, encode)
    return zip(batches, workers.distribute(process, tasks, stage), strict=True)


def _process_batch(
    all_steps: list[ExtractionSteps],
    encode: bool,
    inputs: list[ImageCollection],
) -> list[RawFeatures | Matrix]:
    results = []
    batches = _read_batches(all_steps, inputs)
    for steps, batch in zip(all_steps, batches, strict=True):
        raise_if_cancelled()
        raw_features = steps.extract_batch(batch)
        results.append(steps.encode_features(raw_features) if encode else raw_features)
    return results


def _read_batches(
    all_steps: list[ExtractionSteps], inputs: list[ImageCollection]
) -> list[Array]:
    """Read the same images for each descriptor, decoding once per JPEG scale."""
    readers = [steps.read_batch for steps in all_steps]
    if len(readers) == 1 or inputs[0].items.dtype != object:
        return [read(images) for read, images in zip(readers, inputs, strict=True)]
    batches: list[list[Array]] = [[] for _ in readers]
    for part in split_range(len(inputs[0]), 1):  # One full-size image at a time.
        cache: dict[Hashable, Array] = {}
        for read, images, batch in zip(readers, inputs, batches, strict=True):
            batch.append(read(images.take(part).share_decoding(cache)))
    return list(map(np.concatenate, batches))


class _RowCollector:
    """Assemble a float32 matrix, dense or CSR, from rows that arrive in any order."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self.dense: FloatArray | None = None
        self.sparse_blocks: list[tuple[IntArray, Matrix]] = []

    def set_rows(self, indices: IntArray, features: Matrix) -> None:
        if sparse.issparse(features):
            self.sparse_blocks.append((indices, features))
            return
        if self.dense is None:
            self.dense = np.empty((self.n_rows, features.shape[1]), np.float32)
        self.dense[indices] = features

    def to_matrix(self) -> Matrix:
        if self.dense is not None:
            return self.dense
        indices, blocks = zip(*self.sparse_blocks, strict=True)
        order = np.concatenate(indices).argsort()
        return to_sparse_interface(sparse.vstack(blocks, "csr")[order])
