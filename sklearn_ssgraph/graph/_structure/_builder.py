"""The k-nearest-neighbour graph of images by the ranks of RANSAC inlier counts."""

import numpy as np
from sklearn.utils import Tags

from ..._io.images import check_images, get_image_tags
from ..._utils.fit_cache import FitCache
from ..._utils.parallel import Workers
from ..._utils.sparse import rank_within_groups
from ..._utils.typing import Array, FloatArray, IntArray, SamplesLike, Seed
from ..._utils.validation import check_option, to_sparse_interface
from .._base import BaseGraph, NeighborLists
from .._bridges import select_bridges
from .._limits import check_pair_count
from ._features import FeatureCollection, FeatureExtractor
from ._ransac import RansacMatcher
from ._verification import PairVerifier, VerifiedPairs, count_candidates


class StructuralSimilarityGraph(BaseGraph):
    """Connect each image to the `k` with the most geometrically verified matches.

    Each dense SIFT descriptor of one image is matched to its five nearest neighbours in
    another. RANSAC estimates a similarity transform from these correspondences. The
    pair's score is the inlier count: the number of keypoints that the transform maps to
    within `radius` of one of their matches. Each image ranks the others by score. With
    p the mean of a pair's two ranks among N images, their distance is
    ``N / (N + 1 - p)``. Read more in :doc:`/networks`.

    Parameters
    ----------
    k : int, default=10
        Number of neighbours of each image.
    size : int or tuple of (int, int), default=256
        Each image is resized to this (height, width) or, given an integer, to the area
        of a square with this side, preserving its aspect ratio.
    step : int, default=10
        Stride of the keypoint grid, in pixels.
    bin_size : int, default=10
        Side of each of a descriptor's 4 × 4 spatial bins, in pixels.
    n_trials : int, default=100
        Number of RANSAC iterations for each ordered pair.
    scale_range : tuple of (float, float) or None, default=(0.5, 2)
        Transforms with a scale factor outside this range are rejected. With None, as in
        the paper, a degenerate transform to a single point can have false inliers.
    radius : float, default=6
        Inlier threshold on the reprojection error, in pixels. With ``radius >= step``,
        the scores of very similar images saturate.
    places : {"mean", "best"}, default="mean"
        Whether p is the mean or the minimum of the two ranks. The paper uses the
        minimum, which connects every image to hubs: images that match all others.
    weights : {"uniform", "gaussian"}, default="uniform"
        Every edge has weight 1, or weights decrease with p to at least 0.135.
    connect : bool, default=True
        Add bridges, edges of low weight that make the graph connected.
    algorithm : {"auto", "exact"}, default="auto"
        "exact" verifies all pairs, as the paper does. "auto" verifies a few dozen
        candidates per image, in linear time: nearest neighbours by a global descriptor,
        then neighbours of neighbours, as in NN-descent.
    image_shape : tuple of int, default=None
        Shape of one image, if the rows of `X` are flattened images.
    pixel_range : tuple of (float, float), default=None
        The pixel values of black and white. By default `fit` learns them
        for images that are not 8-bit.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one in a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the RANSAC samples and of the candidate search.

    Attributes
    ----------
    neighbors_ : ndarray of shape (n_samples, k)
        The neighbours of each training image, nearest first.
    costs_ : CSR matrix of shape (n_samples, n_samples)
        The distance, at least 1, of each edge and bridge.
    similarity_ : ndarray or CSR matrix of shape (n_samples, n_samples)
        Entry (i, j) counts the inliers among the keypoints of image i; the diagonal is
        0. It is dense with "exact", and otherwise stores the verified pairs.
    bridges_ : ndarray of shape (n_bridges, 2)
        The endpoints of each bridge.
    k_ : int
        The effective number of neighbours.
    n_samples_fit_ : int
        Number of images passed to `fit`.
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    See Also
    --------
    match_images : The score, the transform and the inliers of one pair.
    SimilarityNetwork : Communities and an embedding of the collection, from this graph.

    References
    ----------
    F. Shokrollahi Yancheshmeh, J.-K. Kämäräinen and K. Chen, "Discovering
    Multi-Relational Latent Attributes by Visual Similarity Networks".

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import StructuralSimilarityGraph
    >>> cat, man = data.chelsea(), data.camera()
    >>> images = [cat, man, cat[30:, 30:], man[:-40, 40:]]
    >>> StructuralSimilarityGraph(k=1).fit(images).neighbors_.ravel()
    array([2, 3, 0, 1])
    """

    def __init__(
        self,
        k: int = 10,
        *,
        size: int | tuple[int, int] = 256,
        step: int = 10,
        bin_size: int = 10,
        n_trials: int = 100,
        scale_range: tuple[float, float] | None = (0.5, 2),
        radius: float = 6,
        places: str = "mean",
        weights: str = "uniform",
        connect: bool = True,
        algorithm: str = "auto",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.k = k
        self.size = size
        self.step = step
        self.bin_size = bin_size
        self.n_trials = n_trials
        self.scale_range = scale_range
        self.radius = radius
        self.places = places
        self.weights = weights
        self.connect = connect
        self.algorithm = algorithm
        self.image_shape = image_shape
        self.pixel_range = pixel_range
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _validate_samples(
        self, X: SamplesLike, workers: Workers, cache: FitCache, *, reset: bool
    ) -> tuple[FeatureCollection, Array]:
        pixel_range = self.pixel_range if reset else self.pixel_range_
        images = check_images(X, image_shape=self.image_shape, pixel_range=pixel_range)
        n_images = len(images)
        if reset:
            self._extractor, self._matcher = build_stages(self)
            if n_images < 2:
                raise ValueError("X contains 1 image, but a graph needs at least 2.")
            n_pairs = n_images * (n_images - 1) // 2
            if self.algorithm != "exact":
                n_pairs = min(n_pairs, n_images * count_candidates(int(self.k)))
        else:
            n_pairs = n_images * self._verifier.pairs_per_query
        check_pair_count(n_images, n_pairs)
        if reset:
            images = images.fit_pixel_range(workers)
            self.pixel_range_: tuple[float, float] | None = images.pixel_range
        features = self._extractor.extract(images, workers)
        return features, features.digests

    def _fit_index(
        self,
        samples: FeatureCollection,
        rng: np.random.Generator,
        workers: Workers,
        cache: FitCache,
    ) -> tuple[()]:
        n_samples, is_exact = len(samples), self.algorithm == "exact"
        self._verifier = PairVerifier(
            samples, self._matcher, self.k_, is_exact, rng, workers
        )
        pairs = self._verifier.verify_training(rng, workers)
        scores = pairs.forward_inliers
        similarity = pairs.to_csr(scores, (n_samples, n_samples))
        self.similarity_ = (
            similarity.toarray() if is_exact else to_sparse_interface(similarity)
        )
        ranks = pairs.compute_ranks(n_samples)
        reverse_ranks = pairs.transpose().compute_ranks(n_samples)
        self._training_neighbors = self._select_neighbors(pairs, ranks, reverse_ranks)

        # Each image's highest scores, from which a query's reverse rank is computed.
        depth = min(10 * self.k_, n_samples - 1)
        self._top_scores = np.zeros((n_samples, depth), np.int32)
        is_top = (ranks <= depth) & (scores > 0)
        self._top_scores[pairs.rows[is_top], ranks[is_top] - 1] = scores[is_top]

        endpoints = np.column_stack([pairs.rows, pairs.columns])
        joint_ranks = self._combine_ranks(ranks, reverse_ranks)
        sort_keys = joint_ranks + (ranks + reverse_ranks) / (2 * n_samples)
        selected = select_bridges(self._training_neighbors[0], endpoints, sort_keys)
        costs = self._compute_distances(joint_ranks[selected])
        self._selected_bridges = endpoints[selected], costs
        return ()

    def _find_neighbors(
        self, samples: FeatureCollection | None, workers: Workers
    ) -> NeighborLists:
        if samples is None:
            return self._weight_lists(*self._training_neighbors)
        pairs = self._verifier.verify_queries(samples, workers)
        scores, max_rank = pairs.backward_inliers, self.n_samples_fit_ - 1
        n_higher = (self._top_scores[pairs.columns] >= scores[:, None]).sum(axis=1)
        reverse_ranks = np.where(scores > 0, (n_higher + 1).clip(1, max_rank), max_rank)
        ranks = pairs.compute_ranks(self.n_samples_fit_)
        return self._weight_lists(*self._select_neighbors(pairs, ranks, reverse_ranks))

    def _find_bridges(
        self, lists: NeighborLists, rng: np.random.Generator, workers: Workers
    ) -> tuple[IntArray, FloatArray]:
        return self._selected_bridges

    def _select_neighbors(
        self, pairs: VerifiedPairs, ranks: IntArray, reverse_ranks: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Return each row's k nearest columns and distances; `ranks` breaks ties."""
        joint_ranks = self._combine_ranks(ranks, reverse_ranks)
        positions = rank_within_groups(
            pairs.rows, joint_ranks, ranks, pairs.global_distances, pairs.columns
        )
        selected = np.flatnonzero(positions <= self.k_)
        order = np.lexsort((positions[selected], pairs.rows[selected]))
        top = selected[order].reshape(-1, self.k_)
        distances = self._compute_distances(joint_ranks[top])
        return pairs.columns[top].astype(np.intp), distances

    def _combine_ranks(self, ranks: IntArray, reverse_ranks: IntArray) -> FloatArray:
        if self.places == "mean":
            return (ranks + reverse_ranks) / 2
        return np.minimum(ranks, reverse_ranks, dtype=float)

    def _compute_distances(self, joint_ranks: FloatArray) -> FloatArray:
        return self.n_samples_fit_ / (self.n_samples_fit_ + 1 - joint_ranks)

    def _weight_lists(self, neighbors: IntArray, costs: FloatArray) -> NeighborLists:
        # Neighbour distances are all close to 1, so the kernel is applied to the ranks.
        ranks = self.n_samples_fit_ + 1 - self.n_samples_fit_ / costs
        return super()._weight_lists(neighbors, ranks)._replace(costs=costs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_image_tags()
        return tags


def build_stages(
    graph: StructuralSimilarityGraph, decoded_side: int | None = None
) -> tuple[FeatureExtractor, RansacMatcher]:
    """Validate the method's parameters in `graph`; return its extractor and matcher."""
    check_option("algorithm", graph.algorithm, ("auto", "exact"))
    check_option("places", graph.places, ("mean", "best"))
    extractor = FeatureExtractor(graph.size, graph.step, graph.bin_size, decoded_side)
    return extractor, RansacMatcher(
        graph.n_trials, graph.scale_range, graph.radius, graph.random_state
    )
