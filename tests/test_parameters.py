"""Every parameter rejects invalid values, with an error message that names it."""

import inspect

import numpy as np
import pytest

import sklearn_ssgraph as ssg
from sklearn_ssgraph import (
    graph,
    metrics,
    model_selection,
    network,
    propagation,
    review,
)
from tests.estimators import VIEWS, get_exports

RNG = np.random.default_rng(0)
X = RNG.random((40, 4))
Y = np.arange(40) % 2
IMAGES = RNG.integers(256, size=(12, 64, 64), dtype=np.uint8)
INVALID_VALUES = [
    "invalid",
    object(),
    -1.5,
    float("nan"),
    [["invalid"]],
    np.ones((2, 2)),
    int,
]
# Valid arguments for the parameters without a usable default, by name.
VALID_ARGUMENTS = {
    "images": np.zeros((3, 8, 8), np.uint8),
    "X": X,
    "y": Y,
    "labels": Y,
    "views": VIEWS,
    "classes": [0, 1],
    "text_vectors": np.eye(2, 4),
    "steps": [ssg.LGCClassifier()],
    "param_grid": {"alpha": [0.5]},
    "neighbors": [[1]] * 40,
    "first": IMAGES[0],
    "second": IMAGES[1],
}
# scikit-learn and the image reader validate these, with different messages.
DATA_PARAMETERS = {"X", "y", "first", "second"}
PUBLIC_OBJECTS = [
    item
    for item in get_exports(
        graph, metrics, model_selection, network, propagation, review
    )
    if item is not graph.Match
]


def get_parameter_names(item):
    if item is ssg.match_images:
        item = ssg.StructuralSimilarityGraph
    return [
        name
        for name in inspect.signature(item).parameters
        if name not in DATA_PARAMETERS
    ]


def call_or_fit(item, **overrides):
    """Call the function `item`, or instantiate the class and run its validation."""
    names = inspect.signature(item).parameters
    arguments = {
        name: VALID_ARGUMENTS[name] for name in names if name in VALID_ARGUMENTS
    }
    if "model" in names:
        arguments["model"] = ssg.LGCClassifier().fit(X, Y)
    if item is metrics.hubness:
        arguments["graph"] = VALID_ARGUMENTS["neighbors"]
    if item is model_selection.mask_labels and "per_class" not in overrides:
        arguments["fraction"] = 0.5
    result = item(**arguments | overrides)
    if item is ssg.SimilarityNetwork:
        result.set_params(graph=overrides.get("graph", ssg.KNNGraph())).fit(X)
    elif item is ssg.StructuralSimilarityGraph:
        result.fit(IMAGES)
    elif item is model_selection.LabeledKFold:
        list(result.split(X, Y))
    elif hasattr(item, "fit"):
        result.fit(X, Y)
    return result


@pytest.mark.parametrize(
    ("item", "name"),
    [(item, name) for item in PUBLIC_OBJECTS for name in get_parameter_names(item)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_invalid_value_error_names_parameter(item, name):
    for value in INVALID_VALUES:
        if value is int and name in ("name", "scoring"):
            continue  # Any callable is a valid scorer.
        if name == "text_vectors" and np.shape(value) == (2, 2):
            continue  # These are valid vectors of two classes.
        with pytest.raises(ValueError, match=rf"^{name}\b"):
            call_or_fit(item, **{name: value})


@pytest.mark.parametrize("name", get_parameter_names(ssg.Pipeline))
def test_pipeline_error_names_parameter(name):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        call_or_fit(ssg.Pipeline, **{name: -1.5})


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("neighbors", {"i": 0, "n": 1}),
        ("path", {"source": 0, "sink": 1}),
        ("to_networkx", {"tree": True, "names": None}),
    ],
)
def test_network_method_error_names_parameter(method, arguments):
    bound_method = getattr(call_or_fit(ssg.SimilarityNetwork), method)
    for name in arguments:
        for value in INVALID_VALUES:
            with pytest.raises(ValueError, match=f"^{name}="):
                bound_method(**arguments | {name: value})


@pytest.mark.parametrize("splits", [[], [([0, 1], [40])], [([0, 1], [2.5])], 10**12])
def test_invalid_splits_raise(splits):
    with pytest.raises(ValueError, match=r"^splits="):
        call_or_fit(model_selection.transductive_scores, splits=splits)


def test_search_raises_if_all_scores_are_nan():
    with pytest.raises(ValueError, match="is NaN on a fold for every candidate"):
        call_or_fit(model_selection.TransductiveSearchCV, scoring=lambda *_: np.nan)


@pytest.mark.parametrize("estimator_class", [ssg.LGCClassifier, ssg.SimilarityNetwork])
def test_nested_builder_inherits_n_jobs(estimator_class):
    for builder, expected in (ssg.KNNGraph(), 1), (ssg.KNNGraph(n_jobs=2), 2):
        model = estimator_class(graph=builder, n_jobs=1).fit(X, Y)
        assert model.graph_.n_jobs == expected


def test_relabel_uses_current_classifier_parameter():
    model = ssg.MultiGraphClassifier(VIEWS).fit(X, Y)
    model.set_params(classifier=ssg.QCClassifier(mu=1)).relabel(Y)
    refitted = ssg.MultiGraphClassifier(VIEWS, classifier=model.classifier).fit(X, Y)
    assert np.array_equal(model.label_distributions_, refitted.label_distributions_)
    assert np.array_equal(model.predict_proba(X + 0.1), refitted.predict_proba(X + 0.1))


@pytest.mark.parametrize("item", [*PUBLIC_OBJECTS, graph.Match, ssg.Pipeline])
def test_docstring_has_examples_section(item):
    assert "Examples\n--------\n" in inspect.getdoc(item)
    assert ">>>" in item.__doc__
