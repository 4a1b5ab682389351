"""k-means on encoded rows, for the IVF coarse quantizer and for visual vocabularies."""

import numpy as np

from .._kernels import as_readonly
from .._kernels.rows import add_rows
from .._utils.parallel import Workers, split_range
from .._utils.typing import Array, IntArray
from ._buffers import allocate_buffers, sort_buffers
from ._packed import unpack_indices
from ._panels import EncodedVectors, Panels

# Up to this many centroids, a row is compared with all of them.
MAX_FLAT_CENTROIDS = 768
CENTROIDS_PER_LIST = 24


class CentroidIndex:
    """Nearest-centroid search: exhaustive or, if `two_level`, by IVF over centroids."""

    def __init__(self, centroids: Array, term: int, *, two_level: bool = False) -> None:
        self.top_level: CentroidIndex | None = None
        list_ids = np.zeros(len(centroids), np.intp)
        if two_level and len(centroids) > MAX_FLAT_CENTROIDS:
            rng = np.random.default_rng(0)
            n_lists = len(centroids) // CENTROIDS_PER_LIST
            top_centroids = fit_kmeans(centroids, n_lists, term, 4, rng, Workers())
            labels = CentroidIndex(top_centroids, term).assign(centroids, Workers())
            non_empty, list_ids = np.unique(labels, return_inverse=True)
            self.top_level = CentroidIndex(top_centroids[non_empty], term)
        self.panels = Panels(
            EncodedVectors.from_values(centroids), term, list_ids=list_ids
        )
        self.cumulative_sizes = np.sort(np.bincount(list_ids)).cumsum()

    def __len__(self) -> int:
        return len(self.panels.order)

    def search_block(self, rows: EncodedVectors, k: int) -> IntArray:
        """Return the `k` nearest centroids of each row, nearest first."""
        buffers, probed_lists = allocate_buffers(len(rows.values), k), None
        # Even the smallest lists must together hold `k` centroids.
        min_probes = int(np.searchsorted(self.cumulative_sizes, k)) + 1
        n_probe = max(6 + 8 * k // CENTROIDS_PER_LIST, min_probes)
        if self.top_level is not None and 2 * n_probe < len(self.top_level):
            probed_lists = self.top_level.search_block(rows, n_probe)
        self.panels.scan(buffers, rows, probed_lists)
        return unpack_indices(sort_buffers(buffers))

    def search(self, X: Array, k: int, workers: Workers, stage: str = "") -> IntArray:
        """Run `search_block` on any number of rows, in parallel."""
        return workers.stack(
            lambda block: self.search_block(EncodedVectors.from_values(X[block]), k),
            split_range(len(X), max(min(2**19 // X[0].nbytes, 4096), 64)),
            stage,
        )

    def assign(self, rows: Array, workers: Workers) -> IntArray:
        """Return the nearest centroid of each row."""
        return self.search(rows, 1, workers)[:, 0]


def fit_kmeans(
    rows: Array,
    n_clusters: int,
    term: int,
    n_iter: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Array:
    """Run Lloyd's algorithm from random rows; centroids have the dtype of `rows`."""
    centroids = rows[rng.choice(len(rows), n_clusters, replace=len(rows) < n_clusters)]
    for _ in range(n_iter):
        labels = CentroidIndex(centroids, term, two_level=True).assign(rows, workers)
        sums = np.zeros(centroids.shape)
        add_rows(as_readonly(rows), np.arange(len(rows)), labels, sums)
        counts = np.bincount(labels, minlength=n_clusters)
        means = sums / np.maximum(counts, 1)[:, None]
        centroids[:] = np.rint(means) if rows.dtype == np.uint8 else means
        is_empty = counts == 0
        centroids[is_empty] = rows[rng.integers(len(rows), size=is_empty.sum())]
    return centroids
