"""Input validation of the classifiers: labels, graphs and parameters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph

from sklearn_ssgraph import (
    DRClassifier,
    GFHFClassifier,
    KNNGraph,
    LGCClassifier,
    QCClassifier,
    RankKNNGraph,
)

from .graphs import make_endpoint_labels, make_graph, make_path_graph

X = np.random.default_rng(0).random((40, 3))
Y = make_endpoint_labels(40)


@pytest.mark.parametrize("container", [list, lambda y: np.array(y, object), pd.Series])
def test_string_labels_with_unlabeled_markers(container):
    y = container(["cat", None, np.nan, -1, "-1", "", "dog"])
    model = GFHFClassifier().fit(make_path_graph(7), y)
    assert model.classes_.tolist() == ["cat", "dog"]
    assert model.transduction_.tolist() == ["cat"] * 4 + ["dog"] * 3


@pytest.mark.parametrize(
    "y",
    [
        [7, -1, -1, 3],
        [7, None, np.nan, 3],
        np.array([7, np.nan, -1, 3]),
        np.array([7, -1, -1, 3], np.int8),
        pd.Series([7, None, None, 3], dtype="Int64"),
        pd.Series([7, None, None, 3], dtype="category"),
    ],
)
def test_non_consecutive_labels(classifier, y):
    model = classifier().fit(make_path_graph(4), y)
    assert_array_equal(model.classes_, [3, 7])
    assert_array_equal(model.transduction_, [7, 7, 3, 3])


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "category"])
@pytest.mark.parametrize("container", [pd.Series, pd.Index, pd.array])
def test_nullable_integer_labels_give_integer_classes(container, dtype):
    model = LGCClassifier().fit(
        make_path_graph(4), container([7, None, None, 3], dtype=dtype)
    )
    assert model.classes_.dtype.kind == model.transduction_.dtype.kind == "i"


def test_unsigned_labels_detect_wraparound():
    with pytest.raises(ValueError, match=r"wrapped -1\. Pass a signed array"):
        LGCClassifier().fit(make_path_graph(4), np.array([0, 255, 255, 1], np.uint8))
    model = GFHFClassifier().fit(make_path_graph(256), np.arange(256, dtype=np.uint8))
    assert model.transduction_[-1] == 255


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, -1, -1, 1], "Only one class, 1, is labeled in y, and -1 means unlabeled"),
        ([-1] * 4, "no labeled sample"),
        (["a", 2, -1, -1], "mixes text"),
        ([0.5, 1.2, -1, -1], "Unknown label type"),
        ([0, 1, -1], "inconsistent numbers of samples"),
        (None, "y is None"),
    ],
)
def test_invalid_labels_raise(y, message):
    with pytest.raises(ValueError, match=message):
        LGCClassifier().fit(make_path_graph(4), y)


def test_score_ignores_unlabeled_samples():
    W = make_path_graph(4)
    model = GFHFClassifier().fit(W, [0, 0, 0, 1])
    assert_array_equal(model.predict(W), [0, 0, 0, 1])
    assert model.score(W, [0, -1, 1, -1]) == 0.5
    assert model.score(W, [0, -1, 1, -1], sample_weight=[3, 9, 1, 9]) == 0.75
    with pytest.raises(ValueError, match="no labeled sample to score"):
        model.score(W, [-1] * 4)


@pytest.mark.parametrize(
    "container", [lambda W: W, lambda W: W.toarray(), sparse.coo_matrix]
)
def test_precomputed_affinity(classifier, container):
    W = container(make_graph(3, (0, 1), (1, 2), weights=[9, 1]))
    assert classifier(graph="precomputed").fit_predict(W, [0, -1, 1])[1] == 0


@pytest.mark.parametrize(
    "graph",
    [
        kneighbors_graph(X, 5, mode="distance"),
        KNeighborsTransformer().fit_transform(X),
        KNeighborsTransformer(n_neighbors=2).fit_transform(np.arange(40)[:, None] % 20),
    ],
)
def test_distance_graph_raises(graph):
    with pytest.raises(ValueError, match=r"larger must mean closer.*connectivity"):
        LGCClassifier().fit(graph, Y)


def test_distance_transformer_as_builder_raises():
    with pytest.raises(ValueError, match="larger must mean closer"):
        LGCClassifier(graph=KNeighborsTransformer()).fit(X, Y)


@pytest.mark.parametrize(
    "X_ambiguous",
    [
        sparse.csr_array(X),
        rbf_kernel(X),
        euclidean_distances(X),
        KNNGraph().fit_transform(X).toarray(),
    ],
)
def test_ambiguous_input_error_names_both_options(X_ambiguous):
    with pytest.raises(ValueError, match=r"graph='precomputed'.*RankKNNGraph"):
        LGCClassifier().fit(X_ambiguous, Y)


def test_graph_and_feature_inputs_agree(classifier):
    W = RankKNNGraph().fit_transform(X)
    expected = classifier().fit(X, Y).label_distributions_
    for graph, X_input in [
        ("auto", W),
        ("auto", pd.DataFrame(X)),
        ("precomputed", W.toarray()),
        (RankKNNGraph(), sparse.csr_array(X)),
    ]:
        model = classifier(graph=graph).fit(X_input, Y)
        assert_array_equal(model.label_distributions_, expected)
        assert not hasattr(graph, "neighbors_")


def test_predict_expects_input_type_of_fit():
    W = RankKNNGraph().fit_transform(X)
    model = LGCClassifier().fit(W, Y)
    assert_array_equal(model.predict(W[:5].toarray()), model.predict(W[:5]))
    with pytest.raises(ValueError, match="expecting 40 features"):
        model.predict(X)


@pytest.mark.parametrize("graph", ["auto", "precomputed"])
@pytest.mark.parametrize(
    ("weight", "weight_text"), [(-0.5, "-0.5"), (np.nan, "NaN"), (np.inf, "inf")]
)
def test_invalid_edge_weights_raise(graph, weight, weight_text):
    W = make_path_graph(4).tolil()
    W[2, 1] = weight
    with pytest.raises(ValueError, match=rf"X\[2, 1\] is {weight_text}"):
        LGCClassifier(graph=graph).fit(W, make_endpoint_labels(4))


@pytest.mark.parametrize("graph", ["auto", "precomputed"])
def test_self_loops_are_ignored(classifier, graph):
    W_loops = (make_path_graph(6) + 5 * sparse.eye_array(6)).tocsr()
    for array in (W_loops.data, W_loops.indices, W_loops.indptr):
        array.flags.writeable = False
    model, expected = (
        classifier(graph=graph).fit(W, make_endpoint_labels(6))
        for W in (W_loops, make_path_graph(6))
    )
    assert_array_equal(model.label_distributions_, expected.label_distributions_)
    assert_array_equal(
        model.predict_proba(W_loops), expected.predict_proba(make_path_graph(6))
    )


@pytest.mark.parametrize(
    ("classifier_class", "name", "value"),
    [
        (LGCClassifier, "alpha", 1),
        (LGCClassifier, "alpha", "high"),
        (LGCClassifier, "graph", "knn"),
        (LGCClassifier, "graph", KNNGraph),
        (LGCClassifier, "symmetric", "no"),
        (LGCClassifier, "max_iter", 0),
        (LGCClassifier, "tol", 0),
        (LGCClassifier, "class_prior", "balanced"),
        (LGCClassifier, "class_prior", [1, 2, 3]),
        (LGCClassifier, "class_prior", {0: 1}),
        (LGCClassifier, "class_prior", [1, -1]),
        (QCClassifier, "mu", 0),
        (QCClassifier, "epsilon", -1),
        (DRClassifier, "teleport", 0),
    ],
)
def test_invalid_parameter_raises(classifier_class, name, value):
    with pytest.raises(ValueError, match=f"^{name}=.* must be"):
        classifier_class(**{name: value}).fit(X, Y)
