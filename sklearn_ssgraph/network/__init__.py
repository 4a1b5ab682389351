"""Similarity networks: the structure of an unlabeled collection."""

from ._layout import compute_layout, embed_graph
from ._network import SimilarityNetwork

__all__ = ["SimilarityNetwork", "compute_layout"]
