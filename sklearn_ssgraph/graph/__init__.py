"""Graph builders: transformers from features to a sparse neighbour graph.

`__all__` lists the public names. The other exports serve the packages above this one.
"""

from ._base import BaseGraph, clip_n_neighbors
from ._combined import CombinedGraph
from ._duplicates import group_for_contraction, group_near_duplicates
from ._features import check_features
from ._knn import ContextDistance, KNNGraph
from ._limits import check_size
from ._rank import RankKNNGraph
from ._state import FeatureView, GraphState, get_bridges
from ._structure import Match, StructuralSimilarityGraph, match_images
from ._views import BaseMultiView, hash_views, run_descriptors

__all__ = [
    "CombinedGraph",
    "ContextDistance",
    "KNNGraph",
    "Match",
    "RankKNNGraph",
    "StructuralSimilarityGraph",
    "match_images",
]
