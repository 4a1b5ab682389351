"""The groups, paths, outliers and novel samples that the commands list."""

import numpy as np
import pytest

from sklearn_ssgraph import RankKNNGraph, SimilarityNetwork
from sklearn_ssgraph.workspace._analysis import analyze_samples

from ..review.test_outliers import make_embeddings


@pytest.mark.parametrize("outlier_sizes", [[], [1], [1, 4]])
def test_only_planted_samples_are_listed(outlier_sizes):
    X = make_embeddings([100, 100, *outlier_sizes])
    expected, labels = list(range(200, len(X))), [""] * len(X)
    labels[:10], labels[100:110] = ["a"] * 10, ["b"] * 10
    assert sorted(analyze_samples(X, None)["outlier_indices"]) == expected
    assert sorted(analyze_samples(X, labels)["novel_indices"]) == expected


def test_embedding_is_explored_by_the_public_network():
    X = make_embeddings([60, 60, 30])
    network = SimilarityNetwork(RankKNNGraph(metric="l2")).fit(X)
    fields = analyze_samples(X, None)
    assert fields["neighbor_indices"] == network.graph_.neighbors_.tolist()
    for label, members in enumerate(fields["groups"]):
        assert sorted(members) == np.flatnonzero(network.groups_ == label).tolist()


@pytest.mark.parametrize("n_samples", [7, 12, 13, 30])
def test_identical_histograms_are_one_group(n_samples):
    row = np.random.default_rng(0).random(512, np.float32)
    assert len(analyze_samples(np.tile(row, (n_samples, 1)), None)["groups"]) == 1


def test_rare_labeled_class_is_not_novel():
    X, labels = make_embeddings([100, 100, 5]), [""] * 205
    labels[:10], labels[100:110], labels[200] = ["a"] * 10, ["b"] * 10, "c"
    assert analyze_samples(X, labels)["novel_indices"] == []
