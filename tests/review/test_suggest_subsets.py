"""`suggest_labels` with `candidate_indices` and `covered_indices`."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from sklearn_ssgraph import AutoGraphClassifier, RankKNNGraph
from sklearn_ssgraph._utils.fit_cache import NO_CACHE
from sklearn_ssgraph.review import suggest_labels

X, Y_TRUE = make_blobs(200, 10, centers=5, random_state=0)
FIRST_INDICES = np.unique(Y_TRUE, return_index=True)[1]
Y = np.where(np.isin(np.arange(len(X)), FIRST_INDICES[:2]), Y_TRUE, -1)


@pytest.fixture(
    scope="module", params=[RankKNNGraph(), AutoGraphClassifier()], ids=repr
)
def model(request):
    return request.param.fit(X, Y)


def test_only_candidates_are_suggested(model):
    candidates = np.flatnonzero(Y_TRUE > 2)
    suggested = suggest_labels(model, 200, candidate_indices=candidates)
    assert sorted(suggested) == candidates.tolist()
    assert set(Y_TRUE[suggested[:2]]) == {3, 4}
    assert not len(suggest_labels(model, candidate_indices=[]))


def test_covered_samples_cover_their_clusters(model):
    covered = FIRST_INDICES[:4]
    suggested = suggest_labels(model, 200, covered_indices=covered)
    assert sorted([*suggested, *covered]) == list(range(200))
    assert Y_TRUE[suggested[0]] == 4
    assert (
        Y_TRUE[suggest_labels(model, 1, covered_indices=FIRST_INDICES[[0, 1, 3, 4]])]
        == 2
    )


def test_graph_without_labels_is_covered_too():
    model = AutoGraphClassifier().fit_graph(X, NO_CACHE)
    assert set(Y_TRUE[suggest_labels(model, 5)]) == set(range(5))
    suggested = suggest_labels(model, 2, covered_indices=FIRST_INDICES[:3])
    assert set(Y_TRUE[suggested]) <= {3, 4}


def test_samples_like_the_covered_ones_are_seldom_suggested():
    rng = np.random.default_rng(0)
    # The last 30% are of no class, and too diverse for a few of them to cover.
    X_junk = np.vstack([X + rng.normal(0, 4, X.shape), rng.normal(40, 10, (86, 10))])
    y = np.append(Y_TRUE[:25], [-1] * (len(X_junk) - 25))
    model = AutoGraphClassifier().fit(X_junk, y)
    assert (suggest_labels(model, 20) >= 200).sum() > 10
    assert (suggest_labels(model, 20, covered_indices=range(200, 210)) >= 200).sum() < 3
