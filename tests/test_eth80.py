"""Transductive accuracy on ETH-80, with 10% of the labels, over 5 random splits."""

import numpy as np
import pytest

from sklearn_ssgraph import (
    DenseSIFTBoF,
    GistTransformer,
    KNNGraph,
    LGCClassifier,
    Pipeline,
    RankKNNGraph,
    TPLBPTransformer,
)
from sklearn_ssgraph.datasets import load_image_folder
from sklearn_ssgraph.model_selection import transductive_scores


@pytest.fixture(scope="module")
def eth80(data):
    return load_image_folder(data / "eth80")


@pytest.mark.parametrize(
    ("descriptor", "min_accuracy"),
    [(GistTransformer(), 0.84), (TPLBPTransformer(), 0.87), (DenseSIFTBoF(), 0.87)],
    ids=repr,
)
def test_default_pipeline_accuracy(eth80, descriptor, min_accuracy):
    model = Pipeline([descriptor, RankKNNGraph(k=10), LGCClassifier()])
    assert transductive_scores(model, eth80.paths, eth80.target).mean() >= min_accuracy


@pytest.mark.filterwarnings("ignore:No label can reach")
def test_rank_and_context_graphs_improve_accuracy(eth80):
    X = GistTransformer().transform(eth80.paths)

    def compute_accuracy(builder_class, metric, symmetric):
        builder = builder_class(metric=metric, connect=False, algorithm="exact")
        model = Pipeline([builder, LGCClassifier(0.5, symmetric=symmetric)])
        return np.mean(transductive_scores(model, X, eth80.target))

    l1_accuracy = compute_accuracy(KNNGraph, "l1", symmetric=False)
    assert compute_accuracy(RankKNNGraph, "l1", symmetric=True) >= l1_accuracy + 0.02
    l2_accuracy = compute_accuracy(KNNGraph, "l2", symmetric=False)
    assert compute_accuracy(KNNGraph, "context", symmetric=False) >= l2_accuracy + 0.02
