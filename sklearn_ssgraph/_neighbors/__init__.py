"""k-nearest-neighbour search, behind the `NeighborIndex` interface.

``RankKNNGraph.fit`` on large dense features runs these steps:

1. `build_index` (``_build.py``) selects a back end, here `IVFIndex` (``_ivf.py``). It
   calibrates a scalar quantizer (``_quantizers.py``), trains a coarse quantizer by
   k-means (``_kmeans.py``), and packs the IVF lists into SIMD panels (``_panels.py``).
2. `MutualRankIndex.fit_query` (``_mutual_ranks.py``) requests `depth` candidates for
   each sample, and `map_blocks` (``_base.py``) runs blocks of these queries in threads.
3. `IVFIndex.search_candidates` probes the nearest IVF lists, and re-ranks in full
   precision where the codes are too coarse. Without IVF lists, it reads the result of a
   blocked self-join (``_self_join.py``).
4. `Panels.scan` calls `scan_ivf_lists` (``_kernels/scan.py``), which selects the top k
   of the distances from the SIMD kernel `compare_panel` (``_kernels/simd.py``).
5. `select_by_rank_sum` (``_kernels/ranks.py``) interpolates reverse ranks from each
   sample's distance quantiles, and keeps the `k` lowest sums of the two ranks.

`MutualRankIndex` and `RankSumIndex` wrap indexes, and their `query` returns rank sums.
The other back ends are in ``_brute_force.py`` (small, sparse or precomputed input),
``_duplicates.py``, ``_nndescent.py``, ``_contextual.py`` and ``_averaged.py``.
"""

from ._base import NeighborIndex, Neighbors, sample_pair_distances
from ._build import build_averaged_index, build_index
from ._duplicates import RowHashIndex, hash_rows
from ._kmeans import CentroidIndex, fit_kmeans
from ._metrics import METRIC_ALIASES, METRICS
from ._mutual_ranks import MutualRankIndex, RankSumIndex
from ._nndescent import list_nndescent_metrics
from ._packed import MAX_SAMPLES
from ._panels import EncodedVectors, Panels
from ._whitening import (
    MAX_EXACT_PCA_FEATURES,
    MIN_ANGULAR_FEATURES,
    PartialWhitening,
    compute_column_moments,
    compute_principal_components,
)
