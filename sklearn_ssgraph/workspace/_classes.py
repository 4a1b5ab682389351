"""The text vectors of named classes, and the cost of the features that they imply."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from .._io.cache import Cache, compute_key
from .._io.class_lists import Descriptions
from .._utils.parallel import Workers
from .._utils.typing import FloatArray
from ..descriptors import PretrainedEmbedding
from ..propagation._auto._class_names import build_texts
from ._presets import FeatureSource

# The CPU time of the features "best" for one image, in int8 on one Zen 3 core.
SECONDS_PER_IMAGE = 0.43


class NamedClasses(NamedTuple):
    """Class names and, if the features have a text encoder, a vector for each."""

    names: list[str]
    text_vectors: FloatArray | None = None


def encode_classes(
    classes: Descriptions, source: FeatureSource, cache: Cache
) -> NamedClasses:
    """Embed the classes with the first view, whose features are the first columns."""
    if not (classes and source.models):
        return NamedClasses(list(classes))
    texts = build_texts(classes)
    embedding = source.views[0].build_descriptor()
    if not (
        isinstance(embedding, PretrainedEmbedding) and embedding.has_text_encoder()
    ):
        return NamedClasses(list(classes))
    return NamedClasses(list(classes), encode_texts(texts, source, cache))


def encode_texts(
    texts: Sequence[str], source: FeatureSource, cache: Cache
) -> FloatArray:
    """Return the cached unit vectors of `texts`, from the model of the first view."""
    embedding = PretrainedEmbedding(**source.views[0].build_descriptor().get_params())
    key = compute_key("text", embedding.get_params(), source.models[0], texts)
    if (entry := cache.get(key)) is None:
        entry = embedding.encode_text(texts).astype("<f4").tobytes()
        cache.put({key: entry})
    return np.frombuffer(entry, "<f4").reshape(len(texts), -1)


def estimate_best_minutes(n_images: int) -> int:
    """Return the time that the features "best" take on this machine's CPU."""
    return ceil(n_images * SECONDS_PER_IMAGE / Workers(None).n_threads / 60)


def describe_best_cost(n_images: int, n_download_bytes: int) -> str:
    """Return one line with the download size and the time of the features "best"."""
    n_threads, minutes = Workers(None).n_threads, estimate_best_minutes(n_images)
    size = f"{n_download_bytes / 1e9:.1f} GB"
    if n_download_bytes < 10**9:
        size = f"{n_download_bytes / 1e6:.0f} MB"
    download = f"a download of {size}, then " if n_download_bytes else ""
    return (
        f"Class names imply --features best: {download}about {minutes:,} min for "
        f"{n_images:,} images on {n_threads} CPU core(s), unless they are cached."
    )
