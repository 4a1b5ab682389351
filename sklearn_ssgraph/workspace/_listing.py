"""The translation between a workspace's paths and its image ids, at one revision."""

import os
from collections.abc import Iterable

import numpy as np
from sklearn.utils import Bunch

from .._utils.typing import Array, FloatArray, IntArray, StrPath
from ._arguments import list_spellings


class Listing:
    """The columns of `Workspace.get_predictions`, indexed by image id.

    An image is *listed* if it is available and not excluded. The last entry of each
    column stands for the ids that have no row.
    """

    def __init__(self, predictions: Bunch) -> None:
        ids = predictions.image_id

        def index_by_id(values: Array, default: object) -> Array:
            column = np.full(ids.max(initial=-1) + 2, default, values.dtype)
            column[ids] = values
            return column

        self.paths = index_by_id(predictions.path, "")
        self.labels = index_by_id(predictions.label, "")
        self.is_available = index_by_id(predictions.is_available, False)
        is_excluded = index_by_id(predictions.source == "excluded", False)
        self.is_listed = self.is_available & ~is_excluded
        is_given = index_by_id(predictions.source == "given", False)
        self.is_labeled = self.is_listed & is_given

    def find_id(self, parameter: str, path: StrPath) -> int:
        """Return the id of the image at `path`, which need not be listed."""
        for spelling in filter(None, list_spellings(path)):
            if len(ids := np.flatnonzero(self.paths == spelling)):
                return int(ids[0])
        raise ValueError(
            f"{parameter}={os.fspath(path)!r} is not an image of the workspace. Pass a "
            "relative path, as in the results of get_predictions."
        )

    def clip_ids(self, ids: Iterable[int]) -> IntArray:
        """Return `ids` as valid indices of the columns."""
        return np.minimum(np.asarray(ids, np.intp), len(self.paths) - 1)

    def list_paths(self, ids: Iterable[int]) -> list[str]:
        """Return the paths of the listed images among `ids`, in order."""
        ids = self.clip_ids(ids)
        paths: list[str] = self.paths[ids[self.is_listed[ids]]].tolist()
        return paths

    def list_lowest(self, ids: IntArray, costs: FloatArray, n: int) -> list[str]:
        """Return the paths of the `n` listed images with the lowest `costs`."""
        rows = np.flatnonzero(self.is_listed[self.clip_ids(ids)])
        if n < len(rows):
            rows = rows[costs[rows] <= np.partition(costs[rows], n)[n]]
        return self.list_paths(ids[rows[np.argsort(costs[rows], kind="stable")[:n]]])
