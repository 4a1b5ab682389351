"""Graph quality metrics and `labeled_scorer`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import f1_score, log_loss

from sklearn_ssgraph import KNNGraph, LGCClassifier, RankKNNGraph
from sklearn_ssgraph.metrics import hubness, labeled_scorer, neighbor_accuracy

X = np.random.default_rng(0).normal(size=(300, 50))
Y = (X[:, :5].sum(axis=1) > 0) * 1


def test_neighbor_accuracy():
    builder = KNNGraph(connect=False)
    graph = builder.fit_transform(X)
    expected = (Y[builder.neighbors_] == Y[:, None]).mean()
    assert neighbor_accuracy(builder.neighbors_, Y) == pytest.approx(expected)
    assert neighbor_accuracy(graph + sparse.eye(300), Y) == pytest.approx(expected)
    assert neighbor_accuracy([[1], [2], [3], [2]], ["a", "a", "b", None]) == 0.5


def test_hubness_is_in_degree_skewness_and_lower_for_rank_graph():
    builder = KNNGraph().fit(X)
    in_degrees = np.bincount(builder.neighbors_.ravel(), minlength=300)
    assert hubness(builder.neighbors_) == pytest.approx(stats.skew(in_degrees))
    assert hubness(RankKNNGraph().fit_transform(X)) < stats.skew(in_degrees) / 2


@pytest.mark.parametrize(
    ("graph", "y", "message"),
    [
        (1 - np.eye(3, dtype=int), [0, 0, 1], "For a dense graph"),
        ([[1], [-1], [0]], [0, 0, 1], "indices from 0"),
        (sparse.eye(2, 3), [0, 1], "must be square"),
        ([[1], [0]], [0, 1, 1], "y has 3"),
        ([[1], [0]], [0, -1], "No edge has two labeled endpoints"),
    ],
)
def test_invalid_input(graph, y, message):
    with pytest.raises(ValueError, match=message):
        neighbor_accuracy(graph, y)


@pytest.mark.parametrize("convert", [np.asarray, list, pd.DataFrame, sparse.coo_array])
def test_labeled_scorer(convert):
    model = LGCClassifier(graph=KNNGraph()).fit(X[:200], Y[:200])
    queries, y = X[200:], np.r_[Y[200:260], [-1] * 40]
    scorer = pickle.loads(pickle.dumps(labeled_scorer("neg_log_loss")))
    expected = -log_loss(y[:60], model.predict_proba(queries[:60]))
    assert scorer(model, convert(queries), y) == pytest.approx(expected)
    weights = np.arange(100)
    expected = f1_score(y[:60], model.predict(queries[:60]), sample_weight=weights[:60])
    assert labeled_scorer("f1")(model, convert(queries), y, weights) == pytest.approx(
        expected
    )
