"""The public estimators, discovered from `__all__` so that new ones are tested too."""

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import get_tags

from sklearn_ssgraph import graph, propagation
from sklearn_ssgraph.graph import BaseGraph

VIEWS = [slice(0, None, 2), slice(1, None, 2)]


def get_exports(*modules):
    """Return the objects that `modules` list in `__all__`."""
    return [getattr(module, name) for module in modules for name in module.__all__]


def make_default_estimator(estimator_class):
    """Instantiate `estimator_class` with defaults, and column slices as any `views`.

    Named classes get stored text vectors, for the first two columns of `X`.
    """
    if estimator_class is propagation.ZeroShotGraphClassifier:
        return estimator_class([0, 1], text_vectors=[[1, 0], [0, 1]])
    estimator = estimator_class()
    if "views" in estimator.get_params():
        estimator.set_params(views=VIEWS)
    return estimator


def clone_with_params(estimator, **params):
    """Clone `estimator` and set `params`, ignoring those that it does not have."""
    valid_params = estimator.get_params(deep=False)
    params = {name: value for name, value in params.items() if name in valid_params}
    return clone(estimator).set_params(**params)


def predict_or_transform(model, X):
    """Return a classifier's probabilities, or a builder's adjacency rows, for `X`."""
    if is_classifier(model):
        return model.predict_proba(X)
    return model.transform(X).toarray()


def get_estimator_id(estimator):
    """Return a short pytest ID for `estimator`."""
    return "".join(repr(estimator).replace(repr(VIEWS), "").split())[:70]


_ESTIMATORS = [
    make_default_estimator(estimator_class)
    for estimator_class in get_exports(graph, propagation)
    if isinstance(estimator_class, type) and issubclass(estimator_class, BaseEstimator)
]
_BUILDERS = [estimator for estimator in _ESTIMATORS if isinstance(estimator, BaseGraph)]
BUILDERS = [b for b in _BUILDERS if get_tags(b).input_tags.two_d_array]
IMAGE_BUILDERS = [b for b in _BUILDERS if b not in BUILDERS]
CLASSIFIERS = [estimator for estimator in _ESTIMATORS if is_classifier(estimator)]
# These treat all classes alike, since `y` is their only source of classes.
LABEL_ONLY_CLASSIFIERS = [c for c in CLASSIFIERS if "classes" not in c.get_params()]
