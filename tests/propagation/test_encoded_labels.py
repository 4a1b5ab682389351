"""The warning for unlabeled samples that scikit-learn has encoded as class 0."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import KFold, cross_val_predict

from sklearn_ssgraph.model_selection import mask_labels
from tests.estimators import CLASSIFIERS, get_estimator_id

X, Y_TRUE = (array[:400] for array in load_digits(return_X_y=True))
pytestmark = pytest.mark.parametrize("model", CLASSIFIERS, ids=get_estimator_id)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("options", [{"per_class": 1}, {"fraction": 0.2}])
def test_stock_meta_estimators_warn(model, options):
    y = mask_labels(Y_TRUE, **options, random_state=0)
    with pytest.warns(UserWarning, match="encode -1 as 0"):
        VotingClassifier([("model", model)], voting="soft").fit(X, y)
    with pytest.warns(UserWarning, match="encode -1 as 0"):
        cross_val_predict(model, X, y, cv=KFold(2), method="predict_proba")


@pytest.mark.filterwarnings("error")
def test_real_majority_class_does_not_warn(model):
    clone(model).fit(X, np.maximum(Y_TRUE - 7, 0))
