"""`GraphState` and `LabelState`: immutable records that are replaced in one step."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone
from sklearn.datasets import make_blobs

from sklearn_ssgraph.model_selection import mask_labels
from tests.estimators import (
    BUILDERS,
    CLASSIFIERS,
    LABEL_ONLY_CLASSIFIERS,
    get_estimator_id,
)

X, Y_TRUE = make_blobs(150, 6, centers=3, random_state=0)
X[1] = X[0]
Y = mask_labels(Y_TRUE, per_class=3, random_state=0)
RENAMED = np.where(Y == 0, 9, Y)  # This changes the order of the classes.


@pytest.mark.parametrize("builder", BUILDERS, ids=get_estimator_id)
def test_graph_state_describes_output(builder):
    builder = clone(builder)
    graph = builder.fit_transform(X)
    state = builder.graph_state_
    assert (state.adjacency != graph).nnz == 0
    assert len(set(state.duplicate_groups)) == 149
    assert state.duplicate_groups[0] == state.duplicate_groups[1]
    assert sum(view.features.shape[1] for view in state.views) == 6

    graph = graph.toarray()
    graph[tuple(state.bridges.T)] = graph[tuple(state.bridges.T[::-1])] = 0
    assert connected_components(graph, directed=False)[0] == len(state.bridges) + 1
    with pytest.raises(FrozenInstanceError):
        state.bridges = None


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=get_estimator_id)
def test_propagate_labels_does_not_modify_classifier(classifier):
    model = clone(classifier).fit(X, Y)
    attributes, expected = dict(vars(model)), model.predict_proba(X + 0.1)
    other = clone(classifier).fit(X, RENAMED).label_state_
    assert_array_equal(
        model.propagate_labels(other.labels).distributions, other.distributions
    )
    assert all(attributes[name] is value for name, value in vars(model).items())
    assert_array_equal(model.predict_proba(X + 0.1), expected)


@pytest.mark.parametrize("classifier", LABEL_ONLY_CLASSIFIERS, ids=get_estimator_id)
def test_relabel_during_predict_does_not_mix_states(classifier, monkeypatch):
    model = clone(classifier).fit(X, Y)
    expected = model.predict(X + 0.1)
    compute_class_scores = model.compute_class_scores

    def relabel_and_compute(*args):
        model.relabel(RENAMED)
        return compute_class_scores(*args)

    monkeypatch.setattr(model, "compute_class_scores", relabel_and_compute)
    assert_array_equal(model.predict(X + 0.1), expected)
    assert_array_equal(model.predict(X + 0.1), np.where(expected == 0, 9, expected))
