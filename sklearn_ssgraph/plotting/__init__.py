"""Displays of predictions, networks and matches. They require the extra ``plot``."""

from ._match import MatchDisplay
from ._predictions import PredictionsDisplay
from ._thumbnails import NeighborsDisplay, PathDisplay
from ._tree import TreeDisplay

__all__ = [
    "MatchDisplay",
    "NeighborsDisplay",
    "PathDisplay",
    "PredictionsDisplay",
    "TreeDisplay",
]
