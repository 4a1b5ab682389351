"""Triangle counts, against a matrix product."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_ssgraph._kernels import get_csr_arrays
from sklearn_ssgraph._kernels.communities import count_triangles


@pytest.mark.parametrize("density", [0.02, 0.2, 1])
def test_count_triangles(density):
    upper = np.triu(np.random.default_rng(0).random((60, 60)) < density, 1)
    adjacency = 1.0 * (upper | upper.T)
    common = sparse.csr_array(adjacency) * 0.0
    count_triangles(*get_csr_arrays(common)[:2], np.full(60, -1), common.data)
    assert_array_equal((common + common.T).toarray(), adjacency @ adjacency * adjacency)
