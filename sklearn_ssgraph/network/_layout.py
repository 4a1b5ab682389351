"""A 2-D layout of a whole collection, by t-SNE on the edges of a fitted graph."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from .._utils.sparse import rank_within_groups
from .._utils.typing import FloatArray, Seed
from .._utils.validation import check_generator
from ..graph import GraphState
from ..propagation import GroupGraph, check_model, get_steps
from ._network import SimilarityNetwork

N_SIGNALS, N_DIFFUSION_STEPS = 32, 30
# The standard deviations of the initial coordinates, and of the noise that breaks ties.
INITIAL_SCALE, JITTER_SCALE = 1e-4, 1e-6
# About half of openTSNE's default iterations, and coarser approximations of the
# repulsion. From a diffusion map, these preserve the neighbourhoods equally well.
TSNE_PARAMETERS = {
    "early_exaggeration_iter": 100,
    "n_iter": 250,
    "theta": 0.8,
    "ints_in_interval": 2,
}
# A disc of duplicates that held all the samples would have this radius.
MAX_DISC_RADIUS = 0.2
CELLS_PER_SPACING = 4
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def compute_layout(model: BaseEstimator, *, random_state: Seed = 0) -> FloatArray:
    """Compute 2-D coordinates of the training samples, by t-SNE on the fitted graph.

    The graph's edges are the input affinities, so there is no second neighbour search.
    Similar samples end up close; the sizes of clusters and the gaps between them mean
    little. Duplicates fill a small disc, so that each can be seen. Read more in
    :doc:`/networks`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, graph builder or `SimilarityNetwork`, or a pipeline that
        ends in one.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the initial coordinates.

    Returns
    -------
    coordinates : ndarray of shape (n_samples, 2)
        Centred on 0, and within about [-1, 1].

    References
    ----------
    P. G. Poličar, M. Stražar and B. Zupan, "openTSNE: A Modular Python Library for
    t-SNE Dimensionality Reduction and Embedding", 2024.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ssgraph import KNNGraph
    >>> from sklearn_ssgraph.network import compute_layout
    >>> X = [[0], [20], [1], [21], [3], [23]]
    >>> coordinates = compute_layout(KNNGraph(k=2).fit(X))
    >>> distances = np.linalg.norm(coordinates - coordinates[0], axis=1)
    >>> sorted(distances.argsort()[:3].tolist())
    [0, 2, 4]
    """
    rng = check_generator(random_state)
    if isinstance(network := get_steps(model)[-1], SimilarityNetwork):
        check_is_fitted(network, "coordinates_")
        model = network.graph_
    return embed_graph(check_model(model).graph, rng)


def embed_graph(graph: GraphState, rng: np.random.Generator) -> FloatArray:
    """Return the result of `compute_layout`, which needs none of ``graph.views``."""
    nodes = GroupGraph(graph)
    coordinates: FloatArray = np.zeros((len(nodes.degrees), 2))
    if len(coordinates) > 1:
        coordinates = _initialize_coordinates(nodes, rng)
    if len(coordinates) > 2 and nodes.degrees.any():
        coordinates = _optimize_coordinates(nodes, coordinates)
    coordinates -= coordinates.mean(axis=0)
    coordinates /= abs(coordinates).max() or 1
    return _separate_coincident_points(coordinates[nodes.groups])


def _initialize_coordinates(nodes: GroupGraph, rng: np.random.Generator) -> FloatArray:
    """Approximate a diffusion map, as the principal components of diffused noise.

    Unlike an eigenmap, it needs no connected graph, and bridges do not dominate it.
    """
    signals = rng.standard_normal((len(nodes.degrees), N_SIGNALS))
    signals = normalize(nodes.diffuse(signals, N_DIFFUSION_STEPS))
    signals -= signals.mean(axis=0)
    components = signals @ np.linalg.eigh(signals.T @ signals)[1][:, :-3:-1]
    components *= INITIAL_SCALE / (components[:, 0].std() or 1)
    return np.asarray(components + rng.normal(0, JITTER_SCALE, components.shape))


def _optimize_coordinates(
    nodes: GroupGraph, initial_coordinates: FloatArray
) -> FloatArray:
    try:
        from openTSNE import TSNE
        from openTSNE.affinity import PrecomputedAffinities
    except ImportError as error:
        raise ImportError(
            "compute_layout requires openTSNE. Run `pip install openTSNE`, which needs "
            "a C++ compiler on Linux other than x86-64."
        ) from error

    transition = normalize(nodes.adjacency.astype(np.float64), "l1")
    affinities = PrecomputedAffinities(transition + transition.T)
    # On a busy machine, OpenMP's spinning makes two threads many times slower than one.
    tsne = TSNE(n_jobs=1, **TSNE_PARAMETERS)
    return np.array(tsne.fit(affinities=affinities, initialization=initial_coordinates))


def _separate_coincident_points(points: FloatArray) -> FloatArray:
    """Arrange the points of each cell of a fine grid on Vogel's spiral.

    Duplicates coincide, and so do nodes that have the same neighbours.
    """
    spacing = MAX_DISC_RADIUS / len(points) ** 0.5
    cells = np.round(CELLS_PER_SPACING * points / spacing).astype(np.int64)
    cell_indices = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    ranks = rank_within_groups(cell_indices) - 1
    directions = np.column_stack([f(GOLDEN_ANGLE * ranks) for f in (np.cos, np.sin)])
    return points + spacing * np.sqrt(ranks)[:, None] * directions
