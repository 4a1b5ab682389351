"""The SIMD scan kernels against NumPy, at sizes that leave tiles partly filled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ssgraph._kernels.scan import push_dense
from sklearn_ssgraph._kernels.simd import ABSOLUTE, CHI2, SQUARED, SQUARED_7BIT
from sklearn_ssgraph._neighbors._buffers import allocate_buffers, sort_buffers
from sklearn_ssgraph._neighbors._packed import unpack_distances, unpack_indices
from sklearn_ssgraph._neighbors._panels import EncodedVectors, Panels
from sklearn_ssgraph._neighbors._samples import ExclusionFilter
from sklearn_ssgraph._neighbors._self_join import run_self_join
from sklearn_ssgraph._utils.parallel import Workers

TERMS = {
    ABSOLUTE: lambda x, y: abs(x - y),
    SQUARED: lambda x, y: (x - y) ** 2,
    CHI2: lambda x, y: (x - y) ** 2 / np.maximum(x + y, 1e-9),
}
CASES = [
    *((term, np.uint8) for term in (ABSOLUTE, SQUARED, SQUARED_7BIT)),
    *((term, dtype) for term in TERMS for dtype in (np.float32, np.float64)),
]


def scan_panels(panels, queries, depth, probed_lists=None):
    buffers = allocate_buffers(len(queries), depth)
    panels.scan(buffers, EncodedVectors.from_values(queries), probed_lists)
    packed = sort_buffers(buffers)
    return unpack_indices(packed), unpack_distances(packed)


@pytest.mark.parametrize(("term", "dtype"), CASES)
@pytest.mark.parametrize(
    ("n_queries", "n_rows", "n_features"), [(1, 1, 8), (3, 31, 16), (9, 333, 200)]
)
@pytest.mark.parametrize("values", [[0, 1], [0, 255], range(256)], ids=str)
def test_sums_and_ties(term, dtype, n_queries, n_rows, n_features, values):
    rng = np.random.default_rng(0)
    queries, rows = (
        rng.choice(values, (size, n_features)) for size in (n_queries, n_rows)
    )
    if term == SQUARED_7BIT:
        queries, rows = queries % 128, rows % 128
    matrix = TERMS.get(term, TERMS[SQUARED])(queries[:, None], rows).sum(axis=2)
    depth = min(n_rows, 20)
    panels = Panels(EncodedVectors.from_values(rows.astype(dtype)), term)
    indices, distances = scan_panels(panels, queries.astype(dtype), depth)
    assert_allclose(distances, np.sort(matrix)[:, :depth], rtol=1e-5)
    if term != CHI2:
        assert_array_equal(indices, matrix.argsort(kind="stable")[:, :depth])


@pytest.mark.parametrize(("term", "dtype"), CASES)
@pytest.mark.parametrize(("n_rows", "n_jobs"), [(2, 1), (33, 3), (1100, 1), (1100, 2)])
def test_self_join_matches_a_full_scan(term, dtype, n_rows, n_jobs):
    rows = np.random.default_rng(0).integers(4, size=(n_rows, 16)).astype(dtype)
    panels, depth = Panels(EncodedVectors.from_values(rows), term), min(n_rows - 1, 50)
    expected = allocate_buffers(n_rows, depth, ExclusionFilter(np.arange(n_rows)))
    panels.scan(expected, EncodedVectors.from_values(rows))
    actual = run_self_join(panels, depth, Workers(n_jobs))
    assert_array_equal(sort_buffers(actual), sort_buffers(expected))


@pytest.mark.parametrize("depth", [1, 7, 300])
@pytest.mark.parametrize("order", [1, -1])
def test_buffers_select_the_top_k_of_skewed_distances(depth, order):
    rng = np.random.default_rng(0)
    exponents = rng.choice([-300, -5, 0, 0, 0, 200], (4, 3000))
    matrix = np.sort(rng.integers(3, size=exponents.shape) * 10.0**exponents)[
        :, ::order
    ]
    matrix[matrix == 0] = -0.0
    buffers = allocate_buffers(4, depth)
    push_dense(buffers, matrix.copy())
    expected = matrix.argsort(kind="stable")[:, :depth]
    assert_array_equal(unpack_indices(sort_buffers(buffers)), expected)


def test_only_the_probed_lists_are_scanned():
    rng = np.random.default_rng(0)
    queries, rows = (rng.integers(256, size=(n_rows, 24)) for n_rows in (13, 500))
    list_ids = rng.integers(9, size=500)
    probed_lists = np.array([rng.permutation(9)[:3] for _ in queries])
    matrix = abs(queries[:, None] - rows).sum(axis=2).astype(float)
    matrix[~(list_ids[:, None] == probed_lists[:, None]).any(axis=2)] = np.inf
    panels = Panels(
        EncodedVectors.from_values(rows.astype(np.uint8)), ABSOLUTE, list_ids=list_ids
    )
    _, distances = scan_panels(panels, queries.astype(np.uint8), 300, probed_lists)
    assert_array_equal(distances, np.sort(matrix)[:, :300])
