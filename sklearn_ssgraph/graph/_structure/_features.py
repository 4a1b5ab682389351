"""Dense SIFT features of a collection, and a pooled global descriptor per image."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ..._io.images import ImageCollection, stretch_contrast
from ..._kernels.matching import MAX_KEYPOINTS
from ..._kernels.sift import N_ORIENTATIONS
from ..._utils.parallel import Workers, split_range
from ..._utils.typing import BoolArray, FloatArray, IntArray
from ..._utils.validation import (
    check_integer,
    check_limit,
    raise_invalid_parameter,
    to_value_list,
)
from ...descriptors import SIFTGrid, get_sift_span

# The aspect ratio is clipped to this, so that the short side still holds descriptors.
MAX_ASPECT_RATIO = 4
MAX_SIDE = 4096
# The global descriptor pools orientations over POOLING_CELLS × POOLING_CELLS cells.
POOLING_CELLS = 8
DIGEST_SIZE = 8

# A point in the plane is the complex number x + iy.
ComplexArray = NDArray[np.complexfloating]

_get_grid = lru_cache(maxsize=1024)(SIFTGrid)


@dataclass(frozen=True, eq=False, slots=True)
class LocalFeatures:
    """One image's descriptors, stored as their shared bins, in 1/6 of the memory."""

    grid: SIFTGrid
    bins: IntArray  # uint16, in multiples of `quantization_step`.
    quantization_step: np.float32
    resize_factors: FloatArray  # Of x and y.

    def decode_descriptors(self) -> IntArray:
        """Return all descriptors. Their L2 norm is 512, or 0 without contrast."""
        return self.grid.assemble_descriptors(self.bins * self.quantization_step)

    def decode_keypoints(self) -> tuple[IntArray, ComplexArray]:
        """Return the non-zero descriptors, quantized to 7 bits, and their positions."""
        descriptors = self.decode_descriptors()
        is_nonzero = descriptors.view(np.uint64).any(axis=1)
        indices = np.flatnonzero(is_nonzero)[:MAX_KEYPOINTS]
        points = self.grid.keypoints[indices, ::-1].astype(np.float32, order="C")
        return descriptors[indices] >> 1, points.view(np.complex64)[:, 0]


@dataclass(frozen=True, eq=False)
class FeatureCollection:
    """The features of a collection, with one row per image in each array."""

    local_features: NDArray[np.object_]  # `LocalFeatures` instances.
    global_descriptors: FloatArray  # For the retrieval of candidate pairs.
    digests: IntArray  # The bytes of a hash of the local descriptors.

    def __len__(self) -> int:
        return len(self.local_features)

    def __getitem__(self, mask: BoolArray) -> FeatureCollection:
        return FeatureCollection(*(array[mask] for array in vars(self).values()))


class FeatureExtractor:
    """Dense SIFT extraction, with validated parameters.

    A large file is decoded at the lowest resolution that suffices for `decoded_side`
    pixels, by default twice `size`.
    """

    def __init__(
        self, size: object, step: int, bin_size: int, decoded_side: int | None = None
    ) -> None:
        self.step = check_integer("step", step, high=MAX_SIDE)
        self.bin_size = check_integer("bin_size", bin_size, high=MAX_SIDE)
        sides = to_value_list("size", size)
        if len(sides) > 2:
            raise_invalid_parameter("size", size, "an integer or (height, width)")
        self.min_side = get_sift_span(self.bin_size)
        reason = f", the minimum for bin_size={bin_size}"
        self.sides = [
            check_integer("size", side, self.min_side, reason, high=MAX_SIDE)
            for side in sides
        ]
        self.decoded_side = decoded_side or 2 * max(self.sides)

        # For a given area, a square has the most descriptors, up to rounding.
        height, width = (side - self.min_side + 1 for side in (self.sides * 2)[:2])
        cause = f"size={size!r} and step={step} give"
        if max(height, width) <= self.step:
            raise ValueError(
                f"{cause} 1 descriptor per image, but a similarity transform needs at "
                "least 2. Increase size or decrease step."
            )
        count = (height // self.step + 1) * (width // self.step + 1)
        hint = "Increase step."
        check_limit(cause, count, MAX_KEYPOINTS, "descriptors per image", hint)

    def extract(self, images: ImageCollection, workers: Workers) -> FeatureCollection:
        """Extract the features of all `images`, in parallel batches."""
        images = replace(images, is_scale_invariant=True)
        batches = split_range(len(images), min(16, len(images) // workers.n_threads))
        tasks = [images.take(batch) for batch in batches]
        results = workers.distribute(self._extract_batch, tasks, "Keypoints")
        columns = zip(*chain.from_iterable(results), strict=True)
        return FeatureCollection(*map(np.array, columns))

    def _extract_batch(
        self, images: ImageCollection
    ) -> list[tuple[LocalFeatures, FloatArray, IntArray]]:
        """Return each image's row of a `FeatureCollection`."""
        rows = []
        for gray, shape in images.read_uncropped(self._get_shape, self.decoded_side):
            grid = _get_grid(gray.shape, self.step, self.bin_size)
            bins = grid.compute_bins(stretch_contrast(gray[None])[0])
            quantization_step = np.float32(bins.max() / 65535 or 1)
            quantized = np.rint(bins / quantization_step).astype(np.uint16)
            resize_factors = np.divide(gray.shape, shape)[::-1]
            features = LocalFeatures(grid, quantized, quantization_step, resize_factors)
            descriptors = features.decode_descriptors()
            pooled = _pool_descriptors(descriptors, grid.keypoints)
            rows.append((features, pooled, _hash_descriptors(descriptors)))
        return rows

    def _get_shape(self, height: int, width: int) -> tuple[int, int]:
        """Return the shape to which an image of this shape is resized."""
        if len(self.sides) == 2:
            return self.sides[0], self.sides[1]
        side, min_side = self.sides[0], self.min_side
        max_ratio = min(sqrt(MAX_ASPECT_RATIO), side / min_side)
        ratio = min(max(sqrt(width / height), 1 / max_ratio), max_ratio)
        return max(round(side / ratio), min_side), max(round(side * ratio), min_side)


def _pool_descriptors(descriptors: IntArray, keypoints: FloatArray) -> FloatArray:
    """Average-pool the central 2 × 2 bins of the descriptors over a coarse grid."""
    n_rows = len(np.unique(keypoints[:, 0]))
    bins = descriptors.reshape(n_rows, -1, 4, 4, N_ORIENTATIONS)
    pooled = bins[:, :, 1:3, 1:3].sum(axis=(2, 3), dtype=np.float32)
    for axis in 0, 1:
        starts = np.arange(POOLING_CELLS) * pooled.shape[axis] // POOLING_CELLS
        sizes = np.maximum(np.diff(starts, append=pooled.shape[axis]), 1)
        pooled = np.add.reduceat(pooled, starts, axis)
        pooled /= np.expand_dims(sizes, (1 - axis, 2))
    return pooled.ravel()


def _hash_descriptors(descriptors: IntArray) -> IntArray:
    """Return a BLAKE2 digest, which is zero for blank images of any shape."""
    if not descriptors.any():
        return np.zeros(DIGEST_SIZE, np.uint8)
    digest = blake2b(descriptors.data, digest_size=DIGEST_SIZE).digest()
    return np.frombuffer(digest, np.uint8)
