"""`VotingClassifier`, against its members fitted one by one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ssgraph import GFHFClassifier, KNNGraph, LGCClassifier, PoissonClassifier
from sklearn_ssgraph.ensemble import VotingClassifier
from sklearn_ssgraph.model_selection import mask_labels

X, X_NEW = np.split(load_digits().data[:400], [300])
Y = mask_labels(load_digits().target[:300], 0.1, random_state=0)
MEMBERS = [
    ("lgc", LGCClassifier()),
    ("gfhf", make_pipeline(KNNGraph(), GFHFClassifier())),
    ("poisson", PoissonClassifier()),
]


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("names", [np.arange(10) * 3, np.array(list("abcdefghij"))])
def test_votes_are_the_weighted_mean_of_the_members(voting, names):
    y = [None if code < 0 else names[code] for code in Y]
    members = [("unused", "drop"), *MEMBERS]
    model = VotingClassifier(members, voting=voting, weights=[9, 2, 3, 4]).fit(X, y)
    X_all = np.vstack([X, X_NEW])
    votes = np.array([clone(m).fit(X, Y).predict_proba(X_all) for _, m in MEMBERS])
    if voting == "hard":
        votes = np.eye(10)[votes.argmax(axis=2)]
    expected = np.tensordot([2, 3, 4], votes, 1) / 9
    expected_labels = names[expected.argmax(axis=1)]
    assert_array_equal(model.classes_, names)
    assert_array_equal(model.predict(X_all), expected_labels)
    assert_array_equal(model.transduction_, expected_labels[:300])
    assert_allclose(model.label_distributions_, expected[:300])
    assert model.score(X, y) == np.mean((expected_labels[:300] == names[Y])[Y >= 0])
    if voting == "soft":
        assert_allclose(model.predict_proba(X_all), expected)


def test_supervised_member_raises_unless_it_is_wrapped():
    model = VotingClassifier([*MEMBERS, ("bayes", GaussianNB())], voting="soft")
    with pytest.raises(ValueError, match=r"'bayes', which takes -1.*SelfTraining"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X_NEW)
    model.set_params(bayes=SelfTrainingClassifier(GaussianNB()))
    assert model.fit(X, Y).predict_proba(X_NEW).shape == (100, 10)


@parametrize_with_checks(
    [VotingClassifier([("a", LGCClassifier()), ("b", LGCClassifier())], voting="soft")],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "Uses -1 (unlabeled) as a class.",
        "check_classifiers_one_label_sample_weights": "The members take no weights.",
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)
