"""Transformers that map each image to a feature vector.

The names in ``__init__.pyi`` are imported on first use, so that `PretrainedEmbedding`
starts without numba.
"""

import lazy_loader

from . import _base  # One thread at a time imports scikit-learn, which has cycles.

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__all__ = [
    "ColorHistogram",
    "DenseSIFTBoF",
    "GistTransformer",
    "HOGTransformer",
    "KeypointBoF",
    "PHOGTransformer",
    "PretrainedEmbedding",
    "SelfSimilarityBoF",
    "TPLBPTransformer",
]
