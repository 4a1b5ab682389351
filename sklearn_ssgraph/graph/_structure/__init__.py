"""Structural similarity: the RANSAC inlier count of dense SIFT correspondences.

`_features` extracts the local features, and `_ransac` scores an image pair.
`_verification` selects the pairs to score, and `_builder` makes a graph of their ranks.
"""

from ._builder import StructuralSimilarityGraph
from ._match import Match, match_images
