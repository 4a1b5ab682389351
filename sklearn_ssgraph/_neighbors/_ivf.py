"""The default index: scalar quantization and an inverted file (IVF), with re-ranking.

Both approximations are calibrated on a sample of the references: the index selects the
fastest quantizer that preserves their neighbour order, and the smallest `n_probe` that
reaches a recall target. On data that allows neither, it scans all rows in float64. A
query whose neighbours the codes do not resolve has a longer list re-ranked.
"""

from copy import copy
from functools import partial
from typing import Self

import numpy as np

from .._kernels.scan import SENTINEL, PackedArray, TopKBuffers
from .._kernels.simd import ABSOLUTE, SQUARED
from .._utils.parallel import Workers
from .._utils.sampling import shuffle_by_content
from .._utils.typing import Array, BoolArray, FloatArray, IntArray
from ._base import TILE_SIZE, map_blocks
from ._brute_force import DenseIndex
from ._buffers import allocate_buffers, sort_buffers
from ._kmeans import CentroidIndex, fit_kmeans
from ._metrics import Metric
from ._packed import is_in_rows, unpack_distances, unpack_indices
from ._panels import EncodedVectors, Panels
from ._quantizers import CLIPPING, ROUNDING, generate_quantizers
from ._samples import ExclusionFilter, Samples
from ._self_join import run_self_join

# The recall targets of the quantizer and of the IVF lists. Their product leaves a
# margin for sampling error above the 95% that the graph builders document.
QUANTIZER_RECALL = 0.985
IVF_RECALL = 0.98
# Below this many samples, IVF saves too little time to justify a loss of recall.
SMALL_N_SAMPLES = 10_000
SMALL_IVF_RECALL = 0.995
# Down to this recall, a quantizer is accepted with re-ranking of RERANK_FACTOR × k.
MIN_QUANTIZER_RECALL = 0.9
RERANK_FACTOR = 6
# The maximum fraction of queries whose neighbours a quantizer may leave unresolved.
MAX_UNRESOLVED_FRACTION = 0.01
IVF_LIST_SIZE = 192
# Added to `n_probe` for queries whose results may lie beyond the usual neighbours.
N_EXTRA_PROBES = 24
# Empirical: `n_probe` grows with this power of the list length,
N_PROBE_EXPONENT = 0.6
# and the clipping error may be this fraction of the nearest distance.
MAX_CLIPPING_L1, MAX_CLIPPING_SQUARED = 0.5, 0.02
N_CACHED_PROBES = 12
# Beyond this many candidates to re-rank, an exact scan is faster.
MAX_RERANK_DEPTH = 8192
# The maximum n_samples × depth of a self-join, which holds all buffers at once.
MAX_SELF_JOIN_ENTRIES = 1 << 25


class IVFIndex(DenseIndex):
    """An IVF index of quantized features, calibrated for `k` of `depth` candidates.

    `coarse_quantizer` is None, and every query scans all codes, if IVF saves no time.
    """

    is_exact = False

    def __init__(
        self,
        samples: Samples,
        metric: Metric,
        k: int,
        depth: int,
        rng: np.random.Generator,
        workers: Workers,
        ivf_recall: float = IVF_RECALL,
    ) -> None:
        super().__init__(samples, metric)
        n_samples = samples.n_rows
        self.k = min(max(k, 10), n_samples - 1)  # Fewer give too noisy a recall.
        self.coarse_quantizer: CentroidIndex | None = None
        self.n_probe = self.n_rerank = 0
        shuffled = shuffle_by_content(samples.values, rng)
        self.calibration_indices = shuffled[: np.clip(n_samples // 16, 128, 320)].copy()
        for quantizer in generate_quantizers(samples, metric.term, workers):
            self.quantizer = quantizer
            encoded, self.errors = self._encode_references(workers)
            self.median_rounding = float(np.median(self.errors[:, ROUNDING]))
            self.panels = Panels(
                encoded, quantizer.term, quantizer.unit, workers=workers
            )
            is_last = encoded.values.dtype == np.float64
            if is_last or self._calibrate_quantizer(depth > k, workers):
                break
            del self.panels  # Free them before the next, larger codes are allocated.
        if n_samples < SMALL_N_SAMPLES:
            ivf_recall = max(ivf_recall, SMALL_IVF_RECALL)
        if n_samples >= 16 * IVF_LIST_SIZE + 8 * depth:
            self._train_ivf(encoded, shuffled, depth, ivf_recall, rng, workers)

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        packed, unresolved = self._search_quantized(queries, depth)
        if n_rerank := self.n_rerank:
            packed[:, :n_rerank] = self.rerank_exact(queries, packed[:, :n_rerank])
            packed.sort(axis=1, kind="stable")
        if len(unresolved):
            retried = queries.take(unresolved)
            packed[unresolved] = self._search_with_reranking(retried, depth)
        return packed

    def search_neighbors(self, queries: Samples, k: int) -> PackedArray:
        packed = self.search_candidates(queries, self.get_shortlist_size(k))
        if self.n_rerank < k:
            packed = self.rerank_exact(queries, packed)
        return packed[:, :k]

    def compute_self_join(self, depth: int, workers: Workers) -> TopKBuffers | None:
        depth = self.get_shortlist_size(depth) if depth <= self.k else depth
        is_too_large = self.samples.n_rows * depth > MAX_SELF_JOIN_ENTRIES
        if self.coarse_quantizer or workers.cluster or is_too_large:
            return None
        return run_self_join(self.panels, depth, workers)

    def calibrate_radius(self, packed: PackedArray) -> None:
        """Set the k-th distance up to which `n_probe` suffices, from a sample."""
        kth_distances = unpack_distances(packed[:, : self.k][:, -1])
        self.calibrated_radius = 1.25 * np.quantile(kth_distances, 0.98)

    def scale_n_probe(self, factor: float) -> Self:
        """Return a copy that probes enough IVF lists for `factor` times the depth."""
        index, n_lists = copy(self), len(self.coarse_quantizer or ())
        index.n_probe = min(round(self.n_probe * factor**N_PROBE_EXPONENT), n_lists)
        return index

    def get_shortlist_size(self, k: int) -> int:
        """Return the number of candidates to re-rank for `k` neighbours."""
        size = max(k + k // 4 + 2, self.n_rerank // 2)
        return max(min(size, self.samples.n_rows - 1), k)

    def estimate_noise_floor(self, errors: FloatArray) -> FloatArray:
        """Return the distance below which codes misorder a list (empirical factors)."""
        rounding, unit = errors[:, ROUNDING] + self.median_rounding, self.quantizer.unit
        if self.metric.term != SQUARED:
            return 20 * np.sqrt(rounding) * unit
        # Most of a rounding error is orthogonal to any one difference vector.
        return max(10, 400 / self.samples.values.shape[1]) * rounding * unit

    def _search_quantized(
        self, queries: Samples, depth: int
    ) -> tuple[PackedArray, IntArray]:
        """Return candidates by quantized distance, and the queries left unresolved."""
        exclusion = queries.exclusion
        if exclusion and exclusion.self_join and exclusion.self_join.depth >= depth:
            errors = self.errors[exclusion.rows]
            packed = sort_buffers(exclusion.self_join, exclusion.rows)[:, :depth]
            if len(retry := np.flatnonzero(packed[:, -1] == SENTINEL)):
                retried = queries.with_exclusion(ExclusionFilter(exclusion.rows))
                packed[retry] = self._search_quantized(retried.take(retry), depth)[0]
        else:
            encoded, errors = self.quantizer.encode(queries)
            # The nearest sample of another group is further away than neighbours are.
            has_groups = exclusion is not None and len(exclusion.groups) > 0
            n_probe = self.n_probe + N_EXTRA_PROBES * has_groups
            packed = self._probe_lists(queries, encoded, depth, n_probe)

        shortlist = packed[:, : self.get_shortlist_size(self.k)]
        noise_floor = self.estimate_noise_floor(errors)
        is_noisy = unpack_distances(shortlist[:, -1]) <= noise_floor
        if len(rows := np.flatnonzero(is_noisy)):  # Exact duplicates need no ordering.
            indices = unpack_indices(shortlist[rows])
            distances = self.compute_pair_distances(queries.take(rows), indices)
            is_noisy[rows] = distances.any(axis=1)
        is_clipped = self._is_out_of_range(queries, errors, packed)
        return packed, np.flatnonzero(is_noisy | is_clipped)

    def _search_with_reranking(
        self, queries: Samples, depth: int, n_rerank: int = 128
    ) -> PackedArray:
        """Re-rank ever longer lists, until they end well above the noise floor."""
        n_rerank, n_samples = max(n_rerank, depth), self.samples.n_rows
        if n_rerank > min(n_samples // 8, MAX_RERANK_DEPTH):
            return super().search_candidates(queries, depth)
        encoded, errors = self.quantizer.encode(queries)
        n_probe = self.n_probe + N_EXTRA_PROBES
        packed = self._probe_lists(queries, encoded, n_rerank, n_probe)
        is_clipped = self._is_out_of_range(queries, errors, packed)
        noise_floor = self.estimate_noise_floor(errors)
        is_noisy = (unpack_distances(packed[:, -1]) <= 2 * noise_floor) & ~is_clipped
        packed = self.rerank_exact(queries, packed)[:, :depth]
        for mask, size in (is_noisy, 4 * n_rerank), (is_clipped, n_samples):
            if len(rows := np.flatnonzero(mask)):
                retried = queries.take(rows)
                packed[rows] = self._search_with_reranking(retried, depth, size)
        return packed

    def _is_out_of_range(
        self, queries: Samples, errors: FloatArray, packed: PackedArray
    ) -> BoolArray:
        """Flag out-of-sample queries whose clipping error dominates their distances."""
        is_l1 = self.metric.term == ABSOLUTE
        fraction = MAX_CLIPPING_L1 if is_l1 else MAX_CLIPPING_SQUARED
        is_clipped = errors[:, CLIPPING] > fraction * unpack_distances(packed[:, 0])
        return is_clipped & (queries.exclusion is None)

    def _probe_lists(
        self, queries: Samples, encoded: EncodedVectors, depth: int, n_probe: int
    ) -> PackedArray:
        """Scan each query's `n_probe` nearest lists, and more if they hold too few."""
        coarse, exclusion = self.coarse_quantizer, queries.exclusion
        buffers = allocate_buffers(queries.n_rows, depth, exclusion)
        if coarse is None or n_probe > max(len(coarse) // 4, self.n_probe):
            self.panels.scan(buffers, encoded)
            return sort_buffers(buffers)
        if exclusion is not None and n_probe <= self.cached_probes.shape[1]:
            probed_lists = self.cached_probes[exclusion.rows, :n_probe]
        else:
            probed_lists = coarse.search_block(encoded, n_probe)
        # The nearest lists go first: their thresholds reject most later candidates.
        n_first = 2 * depth // IVF_LIST_SIZE + 1
        self.panels.scan(buffers, encoded, probed_lists[:, :n_first])
        if n_first < n_probe:
            self.panels.scan(buffers, encoded, probed_lists[:, n_first:])
        packed = sort_buffers(buffers)
        needs_retry = packed[:, -1] == SENTINEL
        if exclusion is None:  # `n_probe` was not calibrated on out-of-sample queries.
            kth_distances = unpack_distances(packed[:, : self.k][:, -1])
            needs_retry |= kth_distances > self.calibrated_radius
        if len(retry := np.flatnonzero(needs_retry)):
            queries, encoded = queries.take(retry), encoded.take(retry)
            packed[retry] = self._probe_lists(queries, encoded, depth, 4 * n_probe)
        return packed

    def _encode_references(self, workers: Workers) -> tuple[EncodedVectors, FloatArray]:
        """Return the codes and the quantization errors of all references."""
        n_samples, n_features = self.samples.values.shape
        codes: Array = np.empty((n_samples, self.quantizer.width), self.quantizer.dtype)
        offsets = np.empty(n_samples)

        def encode_batch(rows: slice) -> FloatArray:
            encoded, errors = self.quantizer.encode(self.samples.take(rows))
            codes[rows], offsets[rows] = encoded
            return errors

        batches = workers.split_batches(n_samples, TILE_SIZE // 4 // n_features)
        return EncodedVectors(codes, offsets), workers.stack(encode_batch, batches)

    def _calibrate_quantizer(self, needs_ranks: bool, workers: Workers) -> bool:
        """Return whether the quantizer's recall suffices; if so, set `n_rerank`."""
        cutoff = self.k if needs_ranks else self.get_shortlist_size(self.k)
        depth = min(3 * self.k, self.samples.n_rows - 1)

        def compute_recalls(queries: Samples) -> FloatArray:
            packed, unresolved = self._search_quantized(queries, depth)
            expected = self.rerank_exact(queries, packed)[:, : self.k]
            recalls = is_in_rows(expected, packed[:, :cutoff]).mean(axis=1)
            recalls[unresolved] = 0
            return recalls

        queries, rows = self.samples.as_queries(), self.calibration_indices[::2]
        recalls = map_blocks(compute_recalls, queries, depth, workers, rows=rows)
        recall, unresolved = recalls.mean(), (recalls == 0).mean()
        if recall < MIN_QUANTIZER_RECALL or unresolved > MAX_UNRESOLVED_FRACTION:
            return False
        self.n_rerank = RERANK_FACTOR * self.k if recall < QUANTIZER_RECALL else 0
        return True

    def _train_ivf(
        self,
        encoded: EncodedVectors,
        shuffled: IntArray,
        depth: int,
        recall: float,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        """Partition the references into IVF lists, if queries can then skip enough."""
        term, unit = self.quantizer.term, self.quantizer.unit
        queries, rows = self.samples.as_queries(), self.calibration_indices
        search = partial(self.search_candidates, depth=depth)
        expected = map_blocks(search, queries, depth, workers, rows=rows)
        n_samples, n_lists = queries.n_rows, queries.n_rows // IVF_LIST_SIZE
        training = encoded.values[shuffled[-(n_samples // 6) :]]
        centroids = fit_kmeans(training, n_lists, term, 4, rng, workers)
        # Number similar lists consecutively, so that a block's queries are similar.
        order = CentroidIndex(centroids, term, two_level=True).panels.order
        coarse = CentroidIndex(centroids[order], term, two_level=True)
        # A small depth needs few probes, which the assignment finds at little cost.
        n_cached = N_CACHED_PROBES if depth < IVF_LIST_SIZE else 1
        nearest_lists = coarse.search(encoded.values, n_cached, workers, "IVF lists")
        list_ids = nearest_lists[:, 0]

        probe_order = coarse.search_block(encoded.take(rows), n_lists)
        expected_lists = list_ids[unpack_indices(expected)]
        probe_ranks = np.take_along_axis(probe_order.argsort(axis=1), expected_lists, 1)
        # A distant candidate has less weight: it seldom becomes a neighbour.
        weights = np.minimum(1, 2 * self.k / np.arange(1, depth + 1)) ** 2
        hits = np.bincount(probe_ranks.ravel(), np.tile(weights, len(rows))).cumsum()
        n_probe = int(np.searchsorted(hits, recall * hits[-1])) + 1
        list_sizes = np.bincount(list_ids, minlength=n_lists)
        n_scanned = list_sizes[probe_order].mean(axis=0).cumsum()
        n_probe = max(n_probe, int(np.searchsorted(n_scanned, 2 * depth)) + 1)
        if n_scanned[n_probe - 1] < 0.7 * n_samples:
            self.coarse_quantizer, self.n_probe = coarse, n_probe
            self.cached_probes: IntArray = nearest_lists.astype(np.int32)
            self.calibrate_radius(expected)
            del self.panels
            self.panels = Panels(encoded, term, unit, list_ids, workers=workers)
            self.order = self.panels.order
