"""A stored description of features, from which later images get comparable ones."""

import base64
import io
import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from .._io.digests import hash_file
from .._io.images import EstimatedRange
from .._io.models import resolve_model
from .._utils.typing import Array, FloatArray
from ..descriptors import BaseDescriptor, PretrainedEmbedding
from ._extraction import PendingImage
from ._features import CachingExtractor
from ._files import ImageFiles
from ._presets import FeatureSource, View, identify_features
from ._vocabulary import load_or_fit_vocabularies

# These depend on the machine or on the collection.
_UNSTORED_PARAMETERS = "device", "n_jobs", "pixel_range", "verbose"


class Recipe(NamedTuple):
    """All parameters of the descriptors, so that a changed default changes nothing."""

    views: list[View]  # Empty for an .npz file.
    content_hash: list[str]  # Of an .npz file, or of a model's directory.
    has_text_encoder: bool = False
    pixel_range: EstimatedRange | None = None
    vocabularies: tuple[Array | None, ...] = ()

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Pin a result of `resolve_features`, without learning from any image."""
        views, has_text_encoder = [], False
        for i, view in enumerate(identify_features(name).views):
            descriptor = view.build_descriptor()
            parameters = descriptor.get_params()
            if isinstance(descriptor, PretrainedEmbedding):
                has_text_encoder |= i == 0 and descriptor.has_text_encoder()
                if parameters["precision"] != "int8":  # Not every device has bfloat16.
                    parameters["precision"] = "float32"
            for unstored in _UNSTORED_PARAMETERS:
                parameters.pop(unstored, None)
            views.append(view._replace(parameters=parameters))
        return cls(views, hash_contents(name), has_text_encoder)

    @classmethod
    def from_json(cls, text: str) -> Self:
        views, content_hash, has_text_encoder, limits, vocabularies = (
            json.loads(text)[name] for name in cls._fields
        )
        return cls(
            [View(name, _restore_tuples(each), weight) for name, each, weight in views],
            content_hash,
            has_text_encoder,
            limits and EstimatedRange(*limits),
            tuple(each and _decode_array(each) for each in vocabularies),
        )

    def to_json(self) -> str:
        return json.dumps(self._asdict(), default=_encode_array)

    def build_source(self, name: str) -> FeatureSource:
        """Locate the models. Raise if a model's directory has changed."""
        if hash_contents(name) != self.content_hash:
            raise ValueError(
                f"The model in {name} is missing or has changed since it computed the "
                "workspace's features. Restore it, or pass it as features to compute "
                "them all again."
            )
        models = [
            resolve_model(parameters["model"], parameters["revision"])
            for _, parameters, _ in self.views
            if "model" in parameters
        ]
        return FeatureSource(name, self.views, models)

    def fit_files(self, files: ImageFiles) -> tuple[Self, dict[str, PendingImage]]:
        """Learn what is not known yet: the pixel range, and the vocabularies.

        Return the raw features that were computed for these too.
        """
        recipe = self._replace(
            pixel_range=self.pixel_range or files.estimate_pixel_range()
        )
        if recipe.vocabularies or not files.digests:
            return recipe, {}
        descriptors = recipe.build_descriptors()
        pending = load_or_fit_vocabularies(descriptors, files, recipe.pixel_range)
        vocabularies = (getattr(each, "vocabulary_", None) for each in descriptors)
        return recipe._replace(vocabularies=tuple(vocabularies)), pending

    def generate_vectors(
        self, name: str, files: ImageFiles, pending: dict[str, PendingImage]
    ) -> Generator[dict[str, FloatArray], None, None]:
        """Yield batches of the usable files' vectors, by digest."""
        source, descriptors = self.build_source(name), self.build_descriptors()
        extractor = CachingExtractor(files, descriptors, self.pixel_range, source)
        for records in extractor.generate_records(pending):
            yield {digest: each.decompress_vector() for digest, each in records.items()}

    def build_descriptors(self) -> list[BaseDescriptor]:
        descriptors = [view.build_descriptor() for view in self.views]
        for descriptor in descriptors:
            descriptor.set_params(pixel_range=self.pixel_range)
        for descriptor, vocabulary in zip(descriptors, self.vocabularies, strict=False):
            if vocabulary is not None:
                descriptor.vocabulary_ = vocabulary
        return descriptors


def hash_contents(name: str) -> list[str]:
    """Return the SHA-256 of an .npz file, or of the files of a model's directory."""
    if not (os.path.isabs(name) and os.path.exists(name)):
        return []
    files = [Path(name)]
    if os.path.isdir(name):
        files = sorted([*files[0].glob("*.json"), *files[0].glob("*.safetensors")])
    return [hash_file(str(file))[0].hex() for file in files]


def _restore_tuples(parameters: dict[str, object]) -> dict[str, object]:
    items = parameters.items()
    return {name: tuple(v) if isinstance(v, list) else v for name, v in items}


def _encode_array(array: Array) -> str:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return base64.b64encode(file.getvalue()).decode()


def _decode_array(text: str) -> Array:
    return np.load(io.BytesIO(base64.b64decode(text)))
