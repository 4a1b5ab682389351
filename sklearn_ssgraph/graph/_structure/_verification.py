"""Select candidate image pairs, and verify them geometrically.

The first candidates are nearest neighbours by global descriptor. Each later round adds
neighbours of neighbours by inlier count, as in NN-descent (Dong, Charikar and Li 2011).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._neighbors import build_index
from ..._utils.parallel import Workers, split_range
from ..._utils.sparse import lists_to_edges, rank_within_groups
from ..._utils.typing import Array, CSRArray, FloatArray, IntArray
from .._bridges import find_bridges
from ._features import FeatureCollection
from ._ransac import RansacMatcher

MIN_INITIAL_CANDIDATES = 24
N_EXPANSION_ROUNDS = 3
N_CANDIDATES_PER_ROUND = 12
# The number of an image's top-ranked matches whose neighbours become candidates.
N_EXPANDED_NEIGHBORS = 16
PAIRS_PER_TASK = 256


def count_candidates(k: int) -> int:
    """Return the number of candidates verified per image to find `k` neighbours."""
    n_initial = max(MIN_INITIAL_CANDIDATES, 2 * k)
    return n_initial + N_EXPANSION_ROUNDS * N_CANDIDATES_PER_ROUND


class VerifiedPairs(NamedTuple):
    """Scored pairs of a query image (row) and a training image (column)."""

    rows: IntArray
    columns: IntArray
    forward_inliers: IntArray  # Counted among the keypoints of the row image.
    backward_inliers: IntArray  # Counted among those of the column image.
    global_distances: FloatArray  # L1, between global descriptors; breaks ties.

    def transpose(self) -> VerifiedPairs:
        """Return the same pairs with rows and columns swapped."""
        rows, columns, forward, backward, distances = self
        return VerifiedPairs(columns, rows, backward, forward, distances)

    def concatenate(self, other: VerifiedPairs) -> VerifiedPairs:
        fields: list[Array] = list(map(np.concatenate, zip(self, other, strict=True)))
        return VerifiedPairs(*fields)

    def compute_ranks(self, n_samples: int) -> IntArray:
        """Return 1-based ranks within each row. A pair without inliers ranks last."""
        keys = -self.forward_inliers, self.global_distances, self.columns
        ranks = rank_within_groups(self.rows, *keys)
        return np.where(self.forward_inliers > 0, ranks, n_samples - 1)

    def to_csr(self, values: Array, shape: tuple[int, int]) -> CSRArray:
        """Return a CSR array of `values`, one per pair, without explicit zeros."""
        stored = np.flatnonzero(values)
        coordinates = self.rows[stored], self.columns[stored]
        return sparse.csr_array((values[stored], coordinates), shape)


class PairVerifier:
    """Verifies images against all training images, or against candidates only."""

    def __init__(
        self,
        features: FeatureCollection,
        matcher: RansacMatcher,
        k: int,
        is_exact: bool,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.features = features
        self.matcher = matcher
        self.n_samples = len(features)
        n_candidates = count_candidates(k)
        self.n_initial = n_candidates - N_EXPANSION_ROUNDS * N_CANDIDATES_PER_ROUND
        self.is_exact = is_exact or self.n_samples <= 2 * n_candidates
        self.pairs_per_query = self.n_samples if self.is_exact else n_candidates
        if not self.is_exact:
            descriptors = features.global_descriptors
            self.index = build_index(
                descriptors, "l1", k=self.n_initial, rng=rng, workers=workers
            )

    def verify_training(
        self, rng: np.random.Generator, workers: Workers
    ) -> VerifiedPairs:
        """Verify a symmetric, connected set of pairs of training images."""

        def verify_symmetric(candidates: IntArray) -> VerifiedPairs:
            unordered = np.unique(np.sort(candidates), axis=0)
            pairs = self._verify_pairs(self.features, unordered, workers)
            return pairs.concatenate(pairs.transpose())

        if self.is_exact:
            return verify_symmetric(np.column_stack(np.triu_indices(self.n_samples, 1)))
        neighbors = self.index.query(None, self.n_initial, workers).indices
        bridges, _ = find_bridges(self.index, neighbors, rng, workers)
        candidates = np.column_stack(lists_to_edges(neighbors))
        pairs = verify_symmetric(np.vstack([candidates, bridges]))
        for _ in range(N_EXPANSION_ROUNDS):
            affinity = self._build_affinity(pairs, self.n_samples)
            self.training_affinity = affinity + affinity.T
            candidates = self._expand_candidates(self.training_affinity, pairs)
            candidates = candidates[candidates[:, 0] != candidates[:, 1]]
            pairs = pairs.concatenate(verify_symmetric(candidates))
        return pairs

    def verify_queries(
        self, queries: FeatureCollection, workers: Workers
    ) -> VerifiedPairs:
        """Verify pairs of an out-of-sample image and a training image."""
        if self.is_exact:
            all_pairs = np.indices((len(queries), self.n_samples)).reshape(2, -1).T
            return self._verify_pairs(queries, all_pairs, workers)
        nearest = self.index.query(queries.global_descriptors, self.n_initial, workers)
        candidates = np.column_stack(lists_to_edges(nearest.indices))
        pairs = self._verify_pairs(queries, candidates, workers)
        for _ in range(N_EXPANSION_ROUNDS):
            affinity = self._build_affinity(pairs, len(queries))
            candidates = self._expand_candidates(affinity, pairs)
            pairs = pairs.concatenate(self._verify_pairs(queries, candidates, workers))
        return pairs

    def _build_affinity(self, pairs: VerifiedPairs, n_rows: int) -> CSRArray:
        """Return edges to each row's top-ranked matches, weighted by inverse rank."""
        ranks = pairs.compute_ranks(self.n_samples)
        weights = (ranks <= N_EXPANDED_NEIGHBORS) / (ranks + 2)
        return pairs.to_csr(weights, (n_rows, self.n_samples))

    def _expand_candidates(self, affinity: CSRArray, pairs: VerifiedPairs) -> IntArray:
        """Return, by row, the unverified pairs with the largest two-hop affinity."""
        is_verified = pairs.to_csr(np.ones(len(pairs.rows), bool), affinity.shape)
        candidates = []
        # Batches bound the memory: a row has about 1,000 two-hop paths.
        for batch in split_range(affinity.shape[0], 128):
            two_hop = affinity[batch] @ self.training_affinity
            two_hop = (two_hop - two_hop.multiply(is_verified[batch])).tocoo()
            ranks = rank_within_groups(two_hop.row, -two_hop.data, two_hop.col)
            endpoints = np.column_stack([two_hop.row + batch.start, two_hop.col])
            candidates.append(endpoints[ranks <= N_CANDIDATES_PER_ROUND])
        return np.vstack(candidates)

    def _verify_pairs(
        self, queries: FeatureCollection, candidates: IntArray, workers: Workers
    ) -> VerifiedPairs:
        """Score `candidates`, of shape (n_pairs, 2), which are sorted by row."""
        matcher, training = self.matcher, self.features

        def score_batch(batch: IntArray) -> FloatArray:
            """Return each pair's two inlier counts and its global distance."""
            results = []
            for group in np.split(batch, np.flatnonzero(np.diff(batch[:, 0])) + 1):
                row, columns = group[0, 0], group[:, 1]
                scores = np.zeros((len(group), 3))
                for index, forward, backward in matcher.match(
                    queries.local_features[row], training.local_features[columns]
                ):
                    scores[index, :2] = forward.n_inliers, backward.n_inliers
                scores[:, 2] = abs(
                    training.global_descriptors[columns]
                    - queries.global_descriptors[row]
                ).sum(axis=1)
                results.append(scores)
            return np.vstack(results)

        size = min(PAIRS_PER_TASK, len(candidates) // workers.n_threads)
        tasks = [candidates[batch] for batch in split_range(len(candidates), size)]
        results = workers.distribute(score_batch, tasks, "Matches")
        scores = np.vstack([np.empty((0, 3)), *results])
        rows, columns = candidates.T
        forward, backward = scores[:, :2].T.astype(np.int32)
        distances = scores[:, 2].astype(np.float32)
        return VerifiedPairs(rows, columns, forward, backward, distances)
