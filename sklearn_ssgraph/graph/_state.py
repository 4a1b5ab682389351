"""The immutable record of a fitted graph."""

from dataclasses import dataclass

import numpy as np

from .._neighbors import METRICS, PartialWhitening, hash_rows
from .._utils.parallel import Workers
from .._utils.typing import CSRArray, IntArray, Matrix
from .._utils.validation import is_read_only_memory_map, to_sparse_interface

N_CHECKSUM_ROWS = 16
_BRIDGES_ATTRIBUTE = "ssgraph_bridges"


class FeatureView:
    """One feature matrix of the training samples, and its metric.

    `features` is a private array or a read-only memory map. The file of a memory map
    can still be rewritten, so it has a checksum of a few rows. A metric that is not in
    `METRICS` is replaced by "l2". `whitening` is the transform that produced the
    features, if any.
    """

    def __init__(
        self, features: Matrix, metric: str, whitening: PartialWhitening | None = None
    ) -> None:
        self.features = features
        self.metric = metric if metric in METRICS else "l2"
        self.whitening = whitening
        is_mapped = is_read_only_memory_map(features)
        self.checksum = self.compute_checksum() if is_mapped else None

    def unwhiten(self) -> Matrix:
        """Return the features with their original variance along each axis."""
        if self.whitening is None:
            return self.features
        return self.whitening.unwhiten(self.features)

    def compute_checksum(self) -> bytes:
        stride = -(-self.features.shape[0] // N_CHECKSUM_ROWS)
        return hash_rows(self.features[::stride], Workers()).tobytes()


@dataclass(frozen=True, eq=False)
class GraphState:
    """A fitted graph, as propagation, `review` and `network` read it.

    Every fitted builder and classifier has one, as `graph_state_`. Its arrays are not
    copies, and must not be modified. `AutoGraphClassifier` records its mutual-rank
    graph, before it applies a kernel.
    """

    adjacency: CSRArray  # Directed affinities, with bridges and without self-loops.
    bridges: IntArray  # (n_bridges, 2), the edges added to connect the components.
    duplicate_groups: IntArray  # (n_samples,), an index that duplicates have in common.
    views: tuple[FeatureView, ...] = ()  # Empty for a graph of distances or matches.
    is_contracted: bool = False  # Whether a node is a duplicate group, not a sample.

    def check_unchanged(self) -> None:
        """Raise if the sampled rows of a memory-mapped view have changed."""
        if any(v.checksum and v.compute_checksum() != v.checksum for v in self.views):
            raise ValueError(
                "The file of the memory map X has been changed since fit, and the "
                "model keeps no copy of it. Fit again, or pass np.array(X) to fit."
            )

    def to_matrix(self) -> CSRArray:
        """Return a copy of `adjacency` that records the bridges."""
        return record_bridges(self.adjacency.copy(), self.bridges)


def record_bridges(adjacency: CSRArray, bridges: IntArray) -> CSRArray:
    """Return `adjacency` as a transformer's output, with `bridges` as an attribute.

    A pipeline passes only the matrix to the next step, and a weight cannot identify a
    bridge. The attribute survives pickling, but not slicing or arithmetic.
    """
    matrix = to_sparse_interface(adjacency)
    setattr(matrix, _BRIDGES_ATTRIBUTE, bridges.copy())
    return matrix


def get_bridges(matrix: object) -> IntArray:
    """Return the bridges that `record_bridges` stored on `matrix`; by default none."""
    return getattr(matrix, _BRIDGES_ATTRIBUTE, np.empty((0, 2), np.int64))
