"""Displays of rows of thumbnails: a sample's neighbours, and a path."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from .._utils.typing import ImagesLike, IntArray
from .._utils.validation import check_integer
from ..network import SimilarityNetwork
from ._common import (
    BaseDisplay,
    OptionalAxes,
    check_network,
    check_samples,
    read_thumbnails,
)

THUMBNAIL_SIDE = 192
HIGHLIGHT_COLOR, DEFAULT_COLOR = "tab:orange", "0.75"


def compute_row_height(images: list[Image]) -> float:
    return max(0.9 * image.height / max(image.size) for image in images) + 0.1


@dataclass(eq=False, repr=False)
class NeighborsDisplay(BaseDisplay):
    """Query images and their nearest neighbours, one row per query.

    Use :meth:`from_estimator` to create one.

    Parameters
    ----------
    rows : list of lists of Pillow images
        Each query image, followed by its neighbours.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.
    images_ : list of matplotlib AxesImage
        The thumbnails, row by row.

    Examples
    --------
    >>> from sklearn_ssgraph import SimilarityNetwork, datasets, plotting
    >>> images = datasets.make_turntable(1, n_objects=1, n_views=12).images
    >>> network = SimilarityNetwork().fit(images)
    >>> display = plotting.NeighborsDisplay.from_estimator(network, images, [0, 6], n=3)
    >>> len(display.images_)
    8
    """

    rows: list[list[Image]]

    @classmethod
    def from_estimator(
        cls,
        network: SimilarityNetwork,
        images: ImagesLike,
        samples: ArrayLike,
        *,
        n: int = 5,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw the nearest neighbours of `samples` in a network.

        Parameters
        ----------
        network : SimilarityNetwork
            A fitted network.
        images : array-like of n_samples images
            The images that `network` was fitted on.
        samples : int or array-like of int
            The indices of the query images.
        n : int, default=5
            Number of neighbours of each sample.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : NeighborsDisplay
            The display, after plotting.
        """
        check_network(network)
        indices = check_samples(samples, len(network.groups_))
        lists = [np.r_[i, network.neighbors(i, n)] for i in indices]
        rows = [read_thumbnails(network, images, row, THUMBNAIL_SIDE) for row in lists]
        return cls(rows).plot(ax)

    def plot(self, ax: OptionalAxes = None) -> Self:
        """Draw the rows.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : NeighborsDisplay
            The display, after plotting.
        """
        row_height = max(map(compute_row_height, self.rows))
        width = max(map(len, self.rows)) + 0.25
        height = row_height * len(self.rows)
        top = row_height / 2
        ax = self._set_axes(ax, (1.3 * width, 1.3 * height + 0.3))
        self.images_ = []
        for i, row in enumerate(self.rows):
            y = -i * row_height
            for j, image in enumerate(row):
                x, color = (j + 0.25, DEFAULT_COLOR) if j else (0, HIGHLIGHT_COLOR)
                self._add_thumbnail(image, (x, y), 0.9, color)
        for x, text in (0, "image"), (width / 2 + 0.125, "nearest neighbours"):
            ax.text(x, top, text, ha="center", va="bottom")
        ax.set(xlim=(-0.5, width - 0.5), ylim=(top - height, top + 0.2))
        return self


@dataclass(eq=False, repr=False)
class PathDisplay(BaseDisplay):
    """The images on the path from a source to a sink, in reading order.

    Use :meth:`from_estimator` to create one.

    Parameters
    ----------
    path : ndarray of indices
        The samples on the path.
    pictures : list of Pillow images
        The thumbnail of each sample on the path.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.
    images_ : list of matplotlib AxesImage
        The thumbnails.

    Examples
    --------
    >>> from sklearn_ssgraph import SimilarityNetwork, datasets, plotting
    >>> images = datasets.make_turntable(1, n_objects=1, n_views=12).images
    >>> network = SimilarityNetwork().fit(images)
    >>> display = plotting.PathDisplay.from_estimator(network, images, 0, 3)
    >>> display.path[[0, -1]]
    array([0, 3])
    """

    path: IntArray
    pictures: list[Image]

    @classmethod
    def from_estimator(
        cls,
        network: SimilarityNetwork,
        images: ImagesLike,
        source: int,
        sink: int,
        *,
        method: str = "shortest",
        n_columns: int = 10,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw a network's path between two samples.

        Parameters
        ----------
        network : SimilarityNetwork
            A fitted network.
        images : array-like of n_samples images
            The images that `network` was fitted on.
        source, sink : int
            The indices of the two samples.
        method : {"shortest", "tree"}, default="shortest"
            As in :meth:`sklearn_ssgraph.SimilarityNetwork.path`.
        n_columns : int, default=10
            Number of thumbnails per row.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : PathDisplay
            The display, after plotting.
        """
        check_network(network)
        path = network.path(source, sink, method)
        display = cls(path, read_thumbnails(network, images, path, THUMBNAIL_SIDE))
        return display.plot(ax, n_columns=n_columns)

    def plot(self, ax: OptionalAxes = None, *, n_columns: int = 10) -> Self:
        """Draw the path.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.
        n_columns : int, default=10
            Number of thumbnails per row.

        Returns
        -------
        display : PathDisplay
            The display, after plotting.
        """
        n_columns = check_integer("n_columns", n_columns)
        n_images, row_height = len(self.path), compute_row_height(self.pictures)
        width = 1.1 * min(n_images, n_columns)
        height, top = row_height * -(-n_images // n_columns), row_height / 2
        ax = self._set_axes(ax, (width, height + 0.1))
        self.images_ = []
        for i, image in enumerate(self.pictures):
            x, y = 1.1 * (i % n_columns), -row_height * (i // n_columns)
            color = HIGHLIGHT_COLOR if i in (0, n_images - 1) else DEFAULT_COLOR
            self._add_thumbnail(image, (x, y), 0.9, color)
            if i < n_images - 1:
                ax.plot(x + 0.55, y, ">", color="0.4", markersize=4)
        ax.set(xlim=(-0.5, width - 0.45), ylim=(top - height, top))
        return self
