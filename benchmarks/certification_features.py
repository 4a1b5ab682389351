"""The baseline's features: DINOv2-small, run as its model card shows."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator

from sklearn_ssgraph._io.models import DINOV2, PINNED_COMMITS

from .data import load_collection, load_embeddings

BATCH_SIZE = 8


class TransformersEmbedding(BaseEstimator):
    """The pooled output in float32, after the model's own resizing and centre crop."""

    def __init__(self, checkpoint: str = DINOV2) -> None:
        self.checkpoint = checkpoint

    def resolve_parameters(self) -> dict[str, str]:
        return {}

    def transform(self, paths: Sequence[str]) -> np.ndarray:
        import torch

        processor, model = _load_model(self.checkpoint)
        blocks = []
        for start in range(0, len(paths), BATCH_SIZE):
            batch = paths[start : start + BATCH_SIZE]
            images = [Image.open(path).convert("RGB") for path in batch]
            with torch.inference_mode():
                outputs = model(**processor(images=images, return_tensors="pt"))
            blocks.append(outputs.pooler_output.numpy())
        return np.vstack(blocks)


@cache
def _load_model(checkpoint: str) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    revision = PINNED_COMMITS[checkpoint]
    processor = AutoImageProcessor.from_pretrained(checkpoint, revision=revision)
    return processor, AutoModel.from_pretrained(checkpoint, revision=revision).eval()


def load_baseline_features(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of a collection, computed once, and y."""
    collection = load_collection(name)
    return load_embeddings(collection.paths, TransformersEmbedding()), collection.target
