"""Run the descriptors' own steps on each file, decoded once for all of them."""

import io
import zlib
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.preprocessing import normalize

from .._io.images import EncodedImage, EstimatedRange, check_images
from .._utils.typing import Array, FloatArray
from ..descriptors import BaseDescriptor
from ..descriptors._extraction import RawFeatures

THUMBNAIL_SIDE = 96


class PendingImage(NamedTuple):
    """A thumbnail, and for each descriptor its partial result, as a batch of one."""

    thumbnail: bytes
    parts: Sequence[RawFeatures]


class ImageRecord(NamedTuple):
    """The cached data of one image."""

    compressed_vector: bytes
    thumbnail: bytes

    def decompress_vector(self) -> FloatArray:
        return np.frombuffer(zlib.decompress(self.compressed_vector), "<f4")


class RecordExtractor:
    """The stages from a file to its `ImageRecord`, in calling order.

    The vector concatenates the descriptors' features; `weights` are those of `View`.
    """

    def __init__(
        self,
        descriptors: Sequence[BaseDescriptor],
        pixel_range: EstimatedRange | None,
        weights: Sequence[float | None] = (),
    ) -> None:
        self.all_steps = [view.build_extraction_steps() for view in descriptors]
        self._pixel_range, self._weights = pixel_range, weights

    def load_models(self) -> None:
        """Load any pretrained model, so that its errors are not blamed on a file."""
        for steps in self.all_steps:
            steps.get_read_size()

    def decode_file(self, file: EncodedImage) -> PendingImage:
        """Return the thumbnail of `file`, and the input of each descriptor."""
        decoded: dict[Hashable, Array] = {}
        parts = [
            steps.read_batch(steps.check_images([file], False).share_decoding(decoded))
            for steps in self.all_steps
        ]
        images = check_images([file], pixel_range=self._pixel_range)
        [image] = images.share_decoding(decoded).read_pil_images(THUMBNAIL_SIDE)
        return PendingImage(_encode_jpeg(image), parts)

    def extract_raw_features(self, images: list[PendingImage]) -> list[PendingImage]:
        """Run the steps that need no vocabulary."""
        batches = [
            steps.extract_batch(np.concatenate([image.parts[j] for image in images]))
            for j, steps in enumerate(self.all_steps)
        ]
        return [
            PendingImage(image.thumbnail, [batch[i : i + 1] for batch in batches])
            for i, image in enumerate(images)
        ]

    def encode_records(self, images: list[PendingImage]) -> list[ImageRecord]:
        """Encode the output of `extract_raw_features`."""
        blocks = [
            steps.encode_features(join_raw_features([im.parts[j] for im in images]))
            for j, steps in enumerate(self.all_steps)
        ]
        if len(blocks) > 1:
            blocks = [
                normalize(block, "l1") if weight is None else weight * block
                for block, weight in zip(blocks, self._weights, strict=True)
            ]
        vectors = np.hstack(blocks or [np.empty((len(images), 0))]).astype("<f4")
        return [
            ImageRecord(zlib.compress(vector.tobytes(), 1), image.thumbnail)
            for image, vector in zip(images, vectors, strict=True)
        ]

    def extract_records(self, images: list[PendingImage]) -> list[ImageRecord]:
        """Run all stages after `decode_file`."""
        return self.encode_records(self.extract_raw_features(images))


def join_raw_features(batches: Sequence[RawFeatures]) -> RawFeatures:
    """Concatenate batches, which are all arrays or all lists."""
    if isinstance(batches[0], np.ndarray):
        return np.concatenate(batches)
    return [item for batch in batches for item in batch]


def _encode_jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=70, optimize=True)
    return file.getvalue()
