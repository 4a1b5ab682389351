"""Neighbour lists as rows of packed int64 values; `_kernels.scan` gives the format."""

import numpy as np

from .._kernels.scan import HALF_ULP, INDEX_MASK, SENTINEL, PackedArray
from .._utils.typing import BoolArray, FloatArray, IntArray

MAX_SAMPLES = INDEX_MASK


def pack_neighbors(distances: FloatArray, indices: IntArray) -> PackedArray:
    """Pack non-negative float64 `distances` with sample `indices`."""
    return (distances.view(np.int64) + HALF_ULP) & ~INDEX_MASK | indices


def unpack_indices(packed: PackedArray) -> IntArray:
    """Return the sample indices in `packed`; SENTINEL gives 0."""
    return np.where(packed == SENTINEL, 0, packed & INDEX_MASK)


def unpack_distances(packed: PackedArray) -> FloatArray:
    """Return the distances in `packed`; SENTINEL gives infinity."""
    return (packed & ~INDEX_MASK).view(np.float64)


def rerank_neighbors(packed: PackedArray, distances: FloatArray) -> PackedArray:
    """Replace the distances in `packed` by `distances`, and sort each row."""
    repacked = pack_neighbors(distances, packed & INDEX_MASK)
    return np.sort(np.where(packed == SENTINEL, SENTINEL, repacked), axis=1)


def is_in_rows(packed: PackedArray, other: PackedArray) -> BoolArray:
    """Return whether each sample in `packed` occurs in the same row of `other`."""
    rows = np.arange(len(packed))[:, None] << 32
    keys = unpack_indices(packed) + rows
    other_keys = np.sort(unpack_indices(other) + rows, axis=None)
    return other_keys.take(other_keys.searchsorted(keys), mode="clip") == keys
