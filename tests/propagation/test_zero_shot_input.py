"""The names, labels and images that `ZeroShotGraphClassifier` accepts or rejects."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from sklearn_ssgraph import PretrainedEmbedding, ZeroShotGraphClassifier
from sklearn_ssgraph._io.models import DINOV2, SIGLIP2
from sklearn_ssgraph.review import novelty
from tests.propagation.named import NAMES, TEXT_VECTORS, X, keep_labels, make_model

Y = keep_labels(2, ["cat", "dog"])
Y_TEXT = np.where(Y == -1, None, Y)
IMAGES = np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def expected():
    return make_model().fit(X, Y)


@pytest.fixture(scope="module")
def embedding(save_model, tmp_path_factory):
    return PretrainedEmbedding(save_model(tmp_path_factory.mktemp("model"), "siglip"))


@pytest.mark.parametrize(
    ("classes", "y"),
    [
        (NAMES, Y.astype(str)),
        (tuple(NAMES), Y.tolist()),
        (NAMES.astype(object), Y.astype(bytes)),
        (pd.Series(NAMES), pd.Series(Y_TEXT, dtype="string", index=range(160, 0, -1))),
        (pd.Index(NAMES), pd.Categorical(Y_TEXT)),
        (dict.fromkeys(NAMES), Y_TEXT),
        (dict.fromkeys(NAMES).keys(), pd.Series(Y_TEXT).fillna(np.nan)),
    ],
)
def test_string_containers(classes, y, expected):
    model = make_model().set_params(classes=classes).fit(X, y)
    assert_array_equal(model.label_distributions_, expected.label_distributions_)
    assert_array_equal(model.classes_, expected.classes_, strict=True)


@pytest.mark.parametrize("dtype", [float, "Int64", "category"])
def test_integer_names(dtype, expected):
    keys = {"owl": 30, "cat": 0, "sea_lion": 40, "dog": 7}
    classes = {key: f"a drawing of a {name}" for name, key in keys.items()}
    y = pd.Series(Y_TEXT).map(keys).astype(dtype)
    model = make_model().set_params(classes=classes).fit(X, y)
    assert_array_equal(model.classes_, np.array([0, 7, 30, 40]), strict=True)
    assert_array_equal(model.label_distributions_, expected.label_distributions_)


def test_boolean_names_stay_boolean():
    model = ZeroShotGraphClassifier([True, False], text_vectors=TEXT_VECTORS[:2])
    assert model.fit_predict(X, [True] + [None] * 159).dtype == bool


@pytest.mark.parametrize("marker", [-1, None, np.nan, "", pd.NA])
def test_unlabeled_markers_equal_no_labels(marker):
    actual, expected = (make_model().fit(X, y) for y in ([marker] * len(X), None))
    assert_array_equal(actual.label_distributions_, expected.label_distributions_)


def test_added_label_is_not_truncated():
    label = "a label longer than any name"
    assert make_model().fit_predict(X, [label] + [None] * 159)[0] == label


@pytest.mark.parametrize(
    ("params", "label", "message"),
    [
        ({"classes": "cat,dog"}, -1, "^classes=.* must be a list"),
        ({"classes": {"cat", "dog"}}, -1, "^classes=.* must be a list"),
        ({"classes": iter(["cat", "dog"])}, -1, "^classes=.* must be a list"),
        ({"classes": []}, -1, "^classes=.* must be a list"),
        ({"classes": ["cat", 1]}, -1, "all strings or all integers"),
        ({"classes": {0.5: "a cat", 1.5: "a dog"}}, -1, "all strings or all integers"),
        ({"classes": ["cat", ""]}, -1, "mean unlabeled"),
        ({"classes": {-1: "a cat", 1: "a dog"}}, -1, "mean unlabeled"),
        ({"classes": [0, 1]}, -1, "0 needs a description"),
        ({"classes": {"cat": " ", "dog": None}}, -1, "'cat' needs a description"),
        ({"classes": {"cat": ["a"], "dog": None}}, -1, "'cat' needs a description"),
        ({"classes": ["cat", "cat"]}, -1, "whose names are the same"),
        ({"classes": ["sea_lion", "Sea lion"]}, -1, "whose texts are the same"),
        ({"classes": ["cat"]}, -1, "classes has only 'cat'"),
        ({"classes": ["cat"]}, "cat", "classes has only 'cat'"),
        ({"classes": {0: "a cat", 1: "a dog"}}, "cat", "Use one type"),
        ({"classes": {0: "a cat", 1: "a dog"}}, 0.5, "continuous"),
        ({"classes": {0: "a cat", 1: "a dog"}}, np.inf, "infinity"),
        ({}, 0, "Use one type"),
        ({}, "Cat", "'Cat', and classes has 'cat'"),
        ({"embedding": SIGLIP2}, -1, "^embedding="),
        ({"embedding": PretrainedEmbedding(), "text_vectors": np.eye(2)}, -1, "^embed"),
        ({"random_state": "seed"}, -1, "^random_state="),
        ({"n_jobs": 0}, -1, "^n_jobs="),
    ],
)
def test_errors_precede_embedding(params, label, message, monkeypatch):
    monkeypatch.delattr(PretrainedEmbedding, "encode_text")
    model = ZeroShotGraphClassifier(["cat", "dog"]).set_params(**params)
    for y in [[label, -1]] + [None] * (label == -1):
        with pytest.raises(ValueError, match=message):
            model.fit(["missing_0.png", "missing_1.png"], y)


def test_length_mismatch_precedes_embedding(monkeypatch):
    monkeypatch.delattr(PretrainedEmbedding, "encode_text")
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        ZeroShotGraphClassifier(["cat", "dog"]).fit(iter(IMAGES), ["cat"])


def test_missing_text_encoder_precedes_embedding(save_model, tmp_path):
    embedding = PretrainedEmbedding(save_model(tmp_path, "dinov2"))
    model = ZeroShotGraphClassifier(["cat", "dog"], embedding=embedding)
    with pytest.raises(ValueError, match="no supported text encoder"):
        model.fit(["missing_0.png", "missing_1.png"])


@pytest.mark.parametrize(
    "text_vectors",
    [
        TEXT_VECTORS[:3],
        TEXT_VECTORS[0],
        TEXT_VECTORS * np.nan,
        TEXT_VECTORS * [[1], [1], [0], [1]],
        np.tile(TEXT_VECTORS, 2),
    ],
)
def test_invalid_text_vectors_raise(text_vectors):
    with pytest.raises(ValueError, match=r"^text_vectors\b"):
        make_model().set_params(text_vectors=text_vectors).fit(X)


@pytest.mark.parametrize(
    "params",
    [
        {"classes": ["a", "b", "c", "d"]},
        {"classes": NAMES[::-1]},
        {"text_vectors": TEXT_VECTORS[::-1]},
    ],
)
def test_relabel_rejects_changed_classes(params):
    model = make_model()
    with pytest.raises(NotFittedError):
        model.relabel(None)
    expected = model.fit_predict(X)
    with pytest.raises(ValueError, match="has changed since fit"):
        model.set_params(**params).relabel(None)
    assert_array_equal(model.predict(X), expected)


def test_images_equal_stored_vectors(embedding):
    classes = {"cat": None, "other": "a dog"}
    model = ZeroShotGraphClassifier(classes, embedding=embedding).fit(iter(IMAGES[:5]))
    text_vectors = embedding.encode_text(["a photo of a cat", "a dog"])
    assert_allclose(model.text_vectors_, text_vectors, atol=1e-6)

    features = embedding.fit_transform(IMAGES)
    stored = ZeroShotGraphClassifier(classes, text_vectors=text_vectors)
    expected = stored.fit(features[:5]).predict_proba(features)
    restored = pickle.loads(pickle.dumps(model))
    assert_allclose(restored.predict_proba(IMAGES), expected, atol=1e-3)
    assert_allclose(novelty(model, IMAGES), novelty(stored, features), atol=1e-3)
    with pytest.raises(ValueError, match="has changed since fit"):
        model.set_params(classes={"cat": None, "other": "a cat"}).relabel(None)


def test_default_models_label_photographs(data, require_model):
    require_model(SIGLIP2), require_model(DINOV2)
    names = ["Sphynx", "basset_hound", "pug"]
    paths = [sorted((data / "pets" / name).iterdir())[:3] for name in names]
    model = ZeroShotGraphClassifier([*names, "airplane"])
    predicted = model.fit_predict([path for each in paths for path in each[:2]])
    assert_array_equal(predicted, np.repeat(names, 2))
    assert_array_equal(model.predict([each[2] for each in paths]), names)
    assert model.n_features_in_ == 768 + 384
