"""The display of a spanning tree: a radial layout, refined by stress majorization."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL.Image import Image
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra
from scipy.spatial.distance import cdist

from .._utils.typing import CSRArray, FloatArray, ImagesLike, IntArray
from .._utils.validation import check_real
from ..network import SimilarityNetwork
from ._common import BaseDisplay, OptionalAxes, check_network, read_thumbnails

# Stress majorization takes O(n²) time, so larger trees keep the radial layout.
MAX_REFINED_NODES = 1500


@dataclass(eq=False, repr=False)
class TreeDisplay(BaseDisplay):
    """The spanning tree, coloured by group, with non-overlapping thumbnails.

    Use :meth:`from_estimator` to create one.

    Parameters
    ----------
    points : ndarray of shape (n_samples, 2)
        The position of each sample, in units of a thumbnail's side.
    edges : ndarray of shape (n_edges, 2)
        The endpoints of the tree's edges.
    groups : ndarray of shape (n_samples,)
        The group of each sample, which determines its colour.
    pictures : dict of int to Pillow image
        The thumbnails, by sample index.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes and the figure of the plot.
    edges_ : matplotlib LineCollection
        The tree's edges.
    images_ : list of matplotlib AxesImage
        The thumbnails.

    Examples
    --------
    >>> from sklearn_ssgraph import SimilarityNetwork, datasets, plotting
    >>> images = datasets.make_turntable(1, n_objects=1, n_views=12).images
    >>> network = SimilarityNetwork().fit(images)
    >>> plotting.TreeDisplay.from_estimator(network, images).edges.shape
    (11, 2)
    """

    points: FloatArray
    edges: IntArray
    groups: IntArray
    pictures: dict[int, Image]

    @classmethod
    def from_estimator(
        cls,
        network: SimilarityNetwork,
        images: ImagesLike | None = None,
        *,
        zoom: float = 0.045,
        ax: OptionalAxes = None,
    ) -> Self:
        """Draw a network's tree.

        Parameters
        ----------
        network : SimilarityNetwork
            A fitted network.
        images : array-like of n_samples images, default=None
            The images that `network` was fitted on. With None, only markers are drawn.
        zoom : float, default=0.045
            Width of a thumbnail, as a fraction of the width of the plot.
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : TreeDisplay
            The display, after plotting.
        """
        check_network(network)
        check_real("zoom", zoom, 0, 1)
        points = _compute_tree_layout(network.tree_)
        points /= zoom * np.ptp(points[:, 0])
        edges = np.column_stack(network.tree_.nonzero())
        thumbnails: dict[int, Image] = {}
        if images is not None:
            indices = _select_non_overlapping(points, edges)
            selected = read_thumbnails(network, images, np.array(indices), 128)
            thumbnails = dict(zip(indices, selected, strict=True))
        return cls(points, edges, network.groups_, thumbnails).plot(ax)

    def plot(self, ax: OptionalAxes = None) -> Self:
        """Draw the tree.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        display : TreeDisplay
            The display, after plotting.
        """
        low, high = self.points.min(axis=0) - 0.6, self.points.max(axis=0) + 0.6
        ax = self._set_axes(ax, 12 * (high - low) / (high - low).max() + 0.2)
        from matplotlib import colormaps
        from matplotlib.collections import LineCollection

        # Use the ten dark colours of tab20 before their light variants.
        colors = colormaps["tab20"](2 * self.groups % 20 + self.groups // 10 % 2)
        tree = LineCollection([*self.points[self.edges]], colors="0.55", linewidths=0.8)
        self.edges_ = ax.add_collection(tree)
        x, y = self.points.T
        ax.scatter(x, y, s=14, c=colors, linewidths=0, zorder=2)
        self.images_ = []
        for i, image in self.pictures.items():
            self._add_thumbnail(image, self.points[i], 1, colors[i])
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        return self


def _select_non_overlapping(points: FloatArray, edges: IntArray) -> list[int]:
    """Select thumbnails greedily, by ascending degree: leaves occlude fewest edges."""
    selected = []
    remaining = np.bincount(edges.ravel(), minlength=len(points)).argsort(kind="stable")
    while len(remaining):
        selected.append(int(remaining[0]))
        distances = abs(points[remaining] - points[remaining[0]]).max(axis=1)
        remaining = remaining[distances > 1.15]
    return selected


def _compute_tree_layout(tree: CSRArray) -> FloatArray:
    """Return the (x, y) of each node, such that edges have a length of about 1."""
    edges, n_nodes = tree.tocoo(), tree.shape[0]
    # A forest becomes one tree, by an edge from node 0 to each other component.
    _, components = connected_components(tree, directed=False)
    roots = np.unique(components, return_index=True)[1][1:]
    endpoints = np.hstack([[edges.row, edges.col], [np.zeros_like(roots), roots]])
    weights = np.ones(n_nodes - 1)
    tree = sparse.csr_array((weights, endpoints.astype(np.int32)), (n_nodes, n_nodes))
    points = _compute_radial_layout(tree)
    if n_nodes <= MAX_REFINED_NODES:
        points = _minimize_stress(points, dijkstra(tree, directed=False))
    z = points.view(complex)  # Centre the points, and rotate the principal axis onto x.
    z -= z.mean()
    return (z * np.exp(-0.5j * np.angle((z**2).sum()))).view(float)


def _traverse_tree(tree: CSRArray, root: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the breadth-first order, and each node's parent and subtree size."""
    order, parents = breadth_first_order(tree, root, directed=False)
    sizes = np.ones(len(order))
    for node in order[:0:-1]:
        sizes[parents[node]] += sizes[node]
    return order, parents, sizes


def _compute_radial_layout(tree: CSRArray) -> FloatArray:
    """Give each subtree a sector proportional to its size, so that no edges cross."""
    n_nodes = tree.shape[0]
    _, _, sizes = _traverse_tree(tree, 0)
    centroid = int(np.where(2 * sizes > n_nodes, sizes, n_nodes + 1).argmin())
    order, parents, sizes = _traverse_tree(tree, centroid)
    points = np.zeros(n_nodes, complex)
    next_sector = np.zeros(n_nodes)  # The start of the sector of a node's next child.
    for node in order[1:]:
        parent = parents[node]
        start = next_sector[parent]
        next_sector[parent] += sizes[node]
        next_sector[node] = start + 0.5
        direction = np.exp(2j * np.pi * (start + sizes[node] / 2) / n_nodes)
        points[node] = points[parent] + direction
    return np.column_stack([points.real, points.imag])


def _minimize_stress(points: FloatArray, hops: FloatArray) -> FloatArray:
    """Fit the distances between `points` to `hops`, by damped stress majorization."""
    np.fill_diagonal(hops, np.inf)
    weights = hops**-2
    totals = weights.sum(axis=1, keepdims=True)
    ratios = np.empty_like(hops)  # weights * hops / distances
    for _ in range(150):
        cdist(points, points, out=ratios)
        ratios += 1e-6
        np.reciprocal(np.multiply(ratios, hops, out=ratios), out=ratios)
        repulsion = ratios.sum(axis=1, keepdims=True) * points - ratios @ points
        points = (points + 3 * (weights @ points + repulsion) / totals) / 4
    return points
