"""The base class of the builders that search a `NeighborIndex` of feature vectors."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import Tags

from .._neighbors import MutualRankIndex, NeighborIndex, Neighbors, build_index
from .._utils.fit_cache import FitCache
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray, Matrix, SamplesLike
from .._utils.validation import check_integer, check_option, copy_if_shared
from ._base import BaseGraph, NeighborLists
from ._bridges import find_bridges
from ._features import check_features, check_metric, requires_non_negative
from ._limits import check_list_size
from ._state import FeatureView


@dataclass(frozen=True)
class NeighborSearch:
    """The fitted indexes of a builder, and their result for the training samples."""

    index: NeighborIndex
    training_neighbors: Neighbors
    rank_index: MutualRankIndex | None = None

    def query(self, X: Matrix | None, k: int, workers: Workers) -> Neighbors:
        """Return `k` neighbours of new samples, or for None of the training samples."""
        if X is None:
            costs, indices = self.training_neighbors
            return Neighbors(costs[:, :k], indices[:, :k])
        return (self.rank_index or self.index).query(X, k, workers)


class MetricGraph(BaseGraph):
    """A builder that finds neighbours under `metric`, and keeps them as `search_`."""

    metric: str
    algorithm: str
    n_context: int

    def validate_features(self, X: SamplesLike, *, reset: bool) -> Matrix:
        """Return `X` as the index reads it; with `reset`, check the parameters too."""
        if reset:
            self._check_parameters()
        features = check_features(self, X, self.metric_, reset=reset)
        if reset and self.metric_ == "context":
            n_samples = features.shape[0]
            n_context = min(int(self.n_context), n_samples - 1)
            check_list_size("n_context", n_context, n_samples)
        return features

    def _check_parameters(self) -> None:
        check_integer("n_context", self.n_context)
        check_option("algorithm", self.algorithm, ("auto", "exact", "nndescent"))
        self.metric_ = check_metric(self.metric, self.algorithm)

    def _resolve_depth(self, features: Matrix) -> int:
        """Return the number of candidates from which the neighbours are selected."""
        return self.k_

    def _is_prefix_stable(self, k: int) -> bool:
        """Return whether a search for `k` neighbours has this builder's ranking."""
        return True

    def _query_training_samples(
        self, index: NeighborIndex, workers: Workers
    ) -> NeighborSearch:
        return NeighborSearch(index, index.query(None, self.k_, workers))

    def _validate_samples(
        self, X: SamplesLike, workers: Workers, cache: FitCache, *, reset: bool
    ) -> tuple[Matrix, Matrix]:
        features = self.validate_features(X, reset=reset)
        return features, features

    def _copy_samples(self, samples: Matrix, X: SamplesLike, cache: FitCache) -> Matrix:
        if self.metric_ == "precomputed":  # Distances are never read after `fit`.
            return samples
        # All candidates of a parameter search share one copy.
        entry = cache.get_entry(self, X, ignored_params=self.get_params())
        if not entry:
            entry["samples"] = copy_if_shared(samples, X)
        return entry["samples"]

    def _fit_index(
        self,
        samples: Matrix,
        rng: np.random.Generator,
        workers: Workers,
        cache: FitCache,
    ) -> tuple[FeatureView, ...]:
        depth = self._resolve_depth(samples)
        entry = cache.get_entry(self, samples, ("k", "weights", "connect"))
        # The lists of a search for a larger k begin with those for this k.
        if not (entry and self.k <= entry["k"] and self._is_prefix_stable(entry["k"])):
            index = build_index(
                samples,
                self.metric_,
                self.algorithm,
                k=self.k_,
                depth=depth,
                n_context=int(self.n_context),
                rng=rng,
                workers=workers,
                row_hashes=self._row_hashes,
            )
            entry.update(k=self.k_, search=self._query_training_samples(index, workers))
        self.search_: NeighborSearch = entry["search"]
        has_features = self.metric_ != "precomputed"
        return (FeatureView(samples, self.metric_),) if has_features else ()

    def _find_neighbors(
        self, samples: Matrix | None, workers: Workers
    ) -> NeighborLists:
        costs, neighbors = self.search_.query(samples, self.k_, workers)
        return self._weight_lists(neighbors, costs)

    def _find_bridges(
        self, lists: NeighborLists, rng: np.random.Generator, workers: Workers
    ) -> tuple[IntArray, FloatArray]:
        return find_bridges(self.search_.index, lists.neighbors, rng, workers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.positive_only = requires_non_negative(self.metric)
        return tags
