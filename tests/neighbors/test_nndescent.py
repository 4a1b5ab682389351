"""``algorithm="nndescent"``.

pynndescent compiles for a minute or two per metric, so it is mocked except under L1.
"""

import pickle

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestNeighbors

from sklearn_ssgraph import KNNGraph, RankKNNGraph
from sklearn_ssgraph._neighbors import list_nndescent_metrics

X = np.random.default_rng(0).random((400, 6))


class FakeNNDescent:
    """A replacement for pynndescent's index, with the exact neighbours of `data`."""

    def __init__(self, data, metric, n_neighbors, **options):
        assert metric in list_nndescent_metrics()
        index = NearestNeighbors(n_neighbors=n_neighbors, metric=metric).fit(data)
        self.neighbor_graph = index.kneighbors(data)[::-1]


def test_k_excludes_self():
    fitted = KNNGraph(1, algorithm="nndescent").fit([[0], [1], [3], [7]])
    assert_array_equal(fitted.neighbors_.ravel(), [1, 0, 1, 2])


@pytest.mark.parametrize("builder", [KNNGraph(5), RankKNNGraph(5, depth=30)], ids=repr)
@pytest.mark.parametrize("metric", ["l1", "chi2"])
def test_agrees_with_exact(builder, metric, monkeypatch):
    if metric != "l1":
        monkeypatch.setattr("pynndescent.NNDescent", FakeNNDescent)
    expected = builder.set_params(metric=metric, algorithm="exact").fit(X).neighbors_
    actual = builder.set_params(algorithm="nndescent").fit(X).neighbors_
    assert (actual == expected).mean() > 0.97


def test_accepts_pynndescent_metrics(monkeypatch):
    monkeypatch.setattr("pynndescent.NNDescent", FakeNNDescent)
    with pytest.raises(ValueError, match="With algorithm='nndescent'"):
        KNNGraph(metric="chebyshev").fit(X)
    fitted = KNNGraph(5, metric="chebyshev", algorithm="nndescent").fit(X)
    baseline = NearestNeighbors(n_neighbors=5, metric="chebyshev").fit(X)
    assert (fitted.neighbors_ == baseline.kneighbors()[1]).mean() > 0.97
    pickled = pickle.dumps(fitted)
    assert b"numba" not in pickled
    rows = pickle.loads(pickled).transform(X[:9] + 0.01)
    assert_array_equal(
        rows.toarray(), baseline.kneighbors_graph(X[:9] + 0.01).toarray()
    )


def test_negative_distances_are_rejected(monkeypatch):
    negative = numba.njit(lambda x, y: -1.0)
    monkeypatch.setattr("pynndescent.NNDescent", FakeNNDescent)
    monkeypatch.setattr("pynndescent.distances.named_distances", {"canberra": negative})
    with pytest.raises(ValueError, match=r"'canberra' must give non-negative.*got -1"):
        KNNGraph(5, metric="canberra", algorithm="nndescent").fit(X)


def test_invalid_neighbors_fall_back_to_exact_search(monkeypatch):
    class FaultyNNDescent(FakeNNDescent):
        def __init__(self, data, **options):
            super().__init__(data, **options)
            indices = self.neighbor_graph[0]
            indices[3, 1:] = -1
            indices[8, 1:4] = indices[8, 5]

    monkeypatch.setattr("pynndescent.NNDescent", FaultyNNDescent)
    actual = KNNGraph(5, algorithm="nndescent").fit(X).neighbors_
    assert_array_equal(actual, KNNGraph(5, algorithm="exact").fit(X).neighbors_)
