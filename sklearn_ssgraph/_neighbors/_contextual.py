"""Search by the contextual dissimilarity of Perronnin, Liu and Renders (CVPR 2009)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels import as_readonly
from .._kernels.context import fill_dissimilarities
from .._kernels.rows import add_rows
from .._kernels.scan import SENTINEL, PackedArray
from .._utils.parallel import Workers, split_range
from .._utils.typing import BoolArray, FloatArray, IntArray, Matrix
from ._base import TILE_SIZE, Features, map_blocks
from ._brute_force import BruteForceIndex, DenseIndex, MetricIndex, build_exact_index
from ._buffers import allocate_buffers, sort_buffers
from ._ivf import IVFIndex
from ._packed import is_in_rows, pack_neighbors, rerank_neighbors, unpack_indices
from ._quantizers import CLIPPING, compute_bounds
from ._samples import Samples, is_kernel_ready

# The recall that each approximation must reach on the calibration queries.
MIN_RECALL = 0.99
# The factors to try, in order: in high dimensions, the best ω is about 1/6.
EXTRAPOLATION_FACTORS = 3, 1
# Re-ranking one candidate takes about as long as scanning this many codes.
RERANK_COST = 32


class Contexts(NamedTuple):
    """Queries, each with the centroid of its context."""

    queries: Samples
    centroids: Samples
    squared_radii: FloatArray  # The squared distance from each query to its centroid.
    mean_qu: float  # The mean squared radius of the references.

    def interleave_rows(self) -> Samples:
        """Return each centroid, followed by its query."""
        pairs = np.hstack([self.centroids.values, self.queries.values])
        return Samples.from_values(pairs.reshape(2 * len(pairs), -1))


class BallGenerator(NamedTuple):
    """The `depth` L2 neighbours of ``u + factor (q - u)``, for query q and centroid u.

    The references with ω ≥ c fill a ball around that point, for a factor of 1 / 2c.
    """

    ivf_index: IVFIndex
    depth: int
    n_rerank: int
    factor: int
    bounds: FloatArray  # The minimum and the maximum of each feature.

    def generate_candidates(self, contexts: Contexts) -> PackedArray:
        q, u = contexts.queries.values, contexts.centroids.values
        points = (u + self.factor * (q - u)).clip(*self.bounds)
        queries = Samples.from_values(points).with_exclusion(contexts.queries.exclusion)
        return self.ivf_index.search_candidates(queries, self.depth)


class QuantizedScanGenerator(NamedTuple):
    """The `depth` best of all references, by the dissimilarity between their codes.

    That order is accurate enough for all but the first `n_rerank` of a long list.
    """

    ivf_index: IVFIndex
    depth: int
    n_rerank: int

    def generate_candidates(self, contexts: Contexts) -> PackedArray:
        """Return candidates; all SENTINEL for a query that the codes do not resolve."""
        queries, _, squared_radii, mean_qu = contexts
        pairs, errors = self.ivf_index.quantizer.encode(contexts.interleave_rows())
        buffers = allocate_buffers(queries.n_rows, self.depth, queries.exclusion)
        self.ivf_index.panels.scan_contextual(buffers, pairs, squared_radii, mean_qu)
        packed, errors = sort_buffers(buffers), errors[1::2]
        noise = self.ivf_index.estimate_noise_floor(errors) + 50 * errors[:, CLIPPING]
        packed[noise >= squared_radii] = SENTINEL
        return packed


def _get_generators(
    index: IVFIndex, n_best: int, depth: int, n_context: int, workers: Workers
) -> Iterator[BallGenerator | QuantizedScanGenerator]:
    """Yield generators for lists of `depth`, from the fastest to the most accurate.

    The first `n_rerank` candidates are meant to contain each query's `n_best`.
    """
    n_samples, bounds = index.samples.n_rows, compute_bounds(index.samples, workers)
    n_rerank = max(2 * depth, n_context)
    while n_rerank < n_best + n_samples // RERANK_COST:
        for factor in EXTRAPOLATION_FACTORS:
            scaled_index = index.scale_n_probe(n_rerank / n_context)
            yield BallGenerator(scaled_index, n_rerank, n_rerank, factor, bounds)
        n_rerank *= 2
    n_rerank = 2 * n_best + 10
    while n_rerank < n_samples // 4:
        yield QuantizedScanGenerator(index, max(depth, n_rerank), n_rerank)
        n_rerank *= 2


class ContextualIndex(BruteForceIndex):
    """An index whose dissimilarity depends on the query's *context*: its L2 neighbours.

    The search is brute force, unless `calibrate_generator` selects a candidate
    generator. `_kernels.context` defines the dissimilarity.
    """

    max_matrix_size = TILE_SIZE
    is_symmetric = False

    def __init__(self, l2_index: MetricIndex, n_context: int, workers: Workers) -> None:
        super().__init__(l2_index.samples)
        self.l2_index, self.order = l2_index, l2_index.order
        X = self.samples.values
        self.n_context = n_context = min(n_context, X.shape[0] - 1)
        self.generator: BallGenerator | QuantizedScanGenerator | None = None
        search = partial(l2_index.search_neighbors, k=n_context)
        members = l2_index.map_queries(search, None, n_context, workers, "Contexts")
        batches = workers.map(
            lambda rows: self._compute_centroids(X[rows], members[rows]),
            split_range(len(members), 256),
        )
        centroids, squared_radii = zip(*batches, strict=True)
        stack = sparse.vstack if sparse.issparse(centroids[0]) else np.vstack
        self.centroid_index = build_exact_index(stack(centroids), l2_index.metric)
        self.squared_radii = np.concatenate(squared_radii)
        self.mean_qu = float(self.squared_radii.mean()) or 1.0

    def estimate_context_recall(
        self, exact_index: MetricIndex, rows: IntArray, k: int, workers: Workers
    ) -> float:
        """Return the recall of the references `rows`, against their exact contexts."""
        k = min(max(k, 10), self.samples.n_rows - 1)
        depth = min(max(50 * k, self.n_context), self.samples.n_rows - 1)

        def find_hits(queries: Samples) -> BoolArray:
            candidates = exact_index.search_candidates(queries, depth)
            exact = self._build_contexts(queries, candidates[:, : self.n_context])
            expected = self._rerank_contexts(exact, candidates)
            actual = self._rerank_contexts(self._get_contexts(queries), candidates)
            return is_in_rows(expected[:, :k], actual[:, :k])

        queries = self.samples.as_queries()
        return float(map_blocks(find_hits, queries, depth, workers, rows=rows).mean())

    def calibrate_generator(
        self, index: IVFIndex, k: int, depth: int, workers: Workers
    ) -> None:
        """Select the fastest candidate generator that reaches MIN_RECALL, if any."""
        queries, rows = self.samples.as_queries(), index.calibration_indices
        n_best = min(5 * k, depth)
        search = partial(self.search_candidates, depth=n_best)
        expected = map_blocks(search, queries, n_best, workers, rows=rows)

        def generate(block: Samples) -> PackedArray:
            return generator.generate_candidates(self._get_contexts(block))

        for generator in _get_generators(index, n_best, depth, self.n_context, workers):
            packed = map_blocks(generate, queries, generator.depth, workers, rows=rows)
            is_hit = is_in_rows(expected, packed[:, : generator.n_rerank])
            uses_brute_force = packed[:, :1] == SENTINEL
            if (is_hit | uses_brute_force).mean() >= MIN_RECALL:
                if isinstance(generator, BallGenerator):
                    generator.ivf_index.calibrate_radius(packed)
                self.generator = generator
                return

    def prepare_queries(self, X: Features) -> Samples:
        return self.l2_index.prepare_queries(X)

    def finalize_distances(self, distances: FloatArray) -> FloatArray:
        return (distances - 1).clip(0, 1)

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        contexts = self._get_contexts(queries)
        pu = self.l2_index.compute_distance_matrix(contexts.centroids)
        qp = self.l2_index.compute_distance_matrix(queries)
        return self._compute_dissimilarities(contexts.squared_radii[:, None], pu, qp)

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        if self.generator is None:
            return super().search_candidates(queries, depth)
        contexts, n_rerank = self._get_contexts(queries), self.generator.n_rerank
        packed = self.generator.generate_candidates(contexts)
        packed[:, :n_rerank] = self._rerank_contexts(contexts, packed[:, :n_rerank])
        packed = np.sort(packed, axis=1)[:, :depth]
        if len(retry := np.flatnonzero(packed[:, 0] == SENTINEL)):
            packed[retry] = super().search_candidates(queries.take(retry), depth)
        return packed

    def compute_reverse_distances(
        self, queries: Samples, packed: PackedArray
    ) -> PackedArray:
        indices = unpack_indices(packed)
        pu = self.centroid_index.compute_pair_distances(queries, indices)
        qp = self.l2_index.compute_pair_distances(queries, indices)
        distances = self._compute_dissimilarities(self.squared_radii[indices], pu, qp)
        return pack_neighbors(distances, indices)

    def _rerank_contexts(self, contexts: Contexts, packed: PackedArray) -> PackedArray:
        """Sort the candidates in `packed` by their exact dissimilarity."""
        # Interleaved, each query reads the rows that its centroid loaded into cache.
        pairs, indices = contexts.interleave_rows(), unpack_indices(packed).repeat(2, 0)
        sides = self.l2_index.compute_pair_distances(pairs, indices)
        qu, pu, qp = contexts.squared_radii[:, None], sides[::2], sides[1::2]
        return rerank_neighbors(packed, self._compute_dissimilarities(qu, pu, qp))

    def _get_contexts(self, queries: Samples) -> Contexts:
        """Look up the contexts of references; search for those of other queries."""
        if queries.exclusion is None:
            members = self.l2_index.search_neighbors(queries, self.n_context)
            return self._build_contexts(queries, members)
        rows = queries.exclusion.rows
        centroids = self.centroid_index.samples.take(rows)
        return Contexts(queries, centroids, self.squared_radii[rows], self.mean_qu)

    def _build_contexts(self, queries: Samples, members: PackedArray) -> Contexts:
        values, radii = self._compute_centroids(queries.values, members)
        return Contexts(queries, Samples.from_values(values), radii, self.mean_qu)

    def _compute_centroids(
        self, X: Matrix, members: PackedArray
    ) -> tuple[Matrix, FloatArray]:
        """Return the mean of each row's `members`, and its squared distance to it."""
        sources = unpack_indices(members).ravel()
        targets = np.arange(X.shape[0]).repeat(self.n_context)
        if is_kernel_ready(self.samples.values):  # Faster than the general product.
            sums = np.zeros(X.shape)
            add_rows(as_readonly(self.samples.values), sources, targets, sums)
        else:
            indptr = np.arange(X.shape[0] + 1) * self.n_context
            rows, columns = np.unique(sources, return_inverse=True)
            indicator = sparse.csr_array((np.ones(len(sources)), columns, indptr))
            sums = indicator @ self.samples.take(rows).values
        centroids = sums / self.n_context
        differences = X - centroids
        return centroids, np.ravel((differences * differences).sum(axis=1))

    def _compute_dissimilarities(
        self, qu: FloatArray, pu: FloatArray, qp: FloatArray
    ) -> FloatArray:
        qu, out = np.broadcast_to(qu, qp.shape), np.empty(qp.shape)
        fill_dissimilarities(qu, pu, qp, self.mean_qu, out)
        return out


def calibrate_contextual_index(
    ivf: IVFIndex, k: int, depth: int, n_context: int, workers: Workers
) -> ContextualIndex:
    """Take the contexts from the L2 index `ivf`, or a slower one if recall is low."""
    exact, rows = DenseIndex(ivf.samples, ivf.metric), ivf.calibration_indices
    for l2_index in (ivf, ivf.scale_n_probe(8)) if ivf.coarse_quantizer else (ivf,):
        index = ContextualIndex(l2_index, n_context, workers)
        if index.estimate_context_recall(exact, rows, k, workers) >= MIN_RECALL:
            break
    else:
        index = ContextualIndex(exact, n_context, workers)
    index.calibrate_generator(ivf, k, depth, workers)
    return index
