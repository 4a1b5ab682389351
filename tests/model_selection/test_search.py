"""`TransductiveSearchCV` matches a naive loop, and repeats no computation."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

import sklearn_ssgraph as ssg
from sklearn_ssgraph._utils.composition import get_active_steps
from sklearn_ssgraph.graph import _metric_graph
from sklearn_ssgraph.model_selection import (
    LabeledKFold,
    TransductiveSearchCV,
    mask_labels,
)

X, Y_TRUE = (array[:400] for array in load_digits(return_X_y=True))
IMAGES, Y = X.reshape(-1, 8, 8) / 16, mask_labels(Y_TRUE, 0.15, random_state=0)
HOG, PHOG = ssg.HOGTransformer(size=16, cell_size=4), ssg.PHOGTransformer(size=16)
RANK_GRAPH, LGC = ssg.RankKNNGraph(algorithm="exact"), ssg.LGCClassifier()
# Estimator, parameter grid, input, and the expected numbers of descriptor extractions
# and of neighbour indexes built (None if unchecked).


class PipelineSubclass(ssg.Pipeline):
    pass


class GraphSubclass(ssg.KNNGraph):
    pass


class ClassifierSubclass(ssg.LGCClassifier):
    pass


CASES = {
    "pipeline": (
        ssg.Pipeline([HOG, RANK_GRAPH, LGC]),
        {
            "hogtransformer__n_bins": [4, 9],
            "rankknngraph__k": [2, 12, 5],
            "rankknngraph__weights": ["uniform", "gaussian"],
            "lgcclassifier__alpha": [0.3, 0.9],
        },
        IMAGES,
        (2, 2),
    ),
    "nested builder": (
        ssg.GFHFClassifier(graph=ssg.KNNGraph()),
        {"graph__k": [1, 3, 30]},
        X,
        (0, 1),
    ),
    "k above depth": (
        ssg.LGCClassifier(graph=ssg.RankKNNGraph(depth=6)),
        {"graph__k": [3, 5, 20]},
        X,
        (0, 2),
    ),
    "multi-graph": (
        ssg.MultiGraphClassifier([HOG, PHOG], RANK_GRAPH),
        {"graph__k": [3, 9]},
        IMAGES,
        (2, 2),
    ),
    "combined graph": (
        ssg.Pipeline([ssg.CombinedGraph([HOG, PHOG], RANK_GRAPH), LGC]),
        {
            "combinedgraph__graph__k": [3, 9],
            "combinedgraph__method": ["union", "scores"],
        },
        IMAGES,
        (2, 2),
    ),
    "feature union": (
        make_pipeline(
            FeatureUnion(
                [("hog", HOG), ("phog", PHOG)], transformer_weights={"hog": 3}
            ),
            RANK_GRAPH,
            LGC,
        ),
        {"featureunion__hog__n_bins": [4, 9], "featureunion__phog": [PHOG, "drop"]},
        IMAGES,
        (3, 4),
    ),
    "nested pipelines": (
        ssg.Pipeline(
            [
                make_pipeline(HOG, "passthrough", Normalizer()),
                make_pipeline(RANK_GRAPH, LGC),
            ]
        ),
        {"pipeline-2__lgcclassifier__alpha": [0.3, 0.9]},
        IMAGES,
        (1, 1),
    ),
    "pipeline view": (
        ssg.MultiGraphClassifier(
            [("hog", make_pipeline(HOG, Normalizer()))], RANK_GRAPH
        ),
        {"hog__normalizer__norm": ["l1", "l2"]},
        IMAGES,
        (1, 2),
    ),
    "unpicklable step": (
        ssg.Pipeline([FunctionTransformer(lambda X: X**2), RANK_GRAPH, LGC]),
        {"rankknngraph__k": [4, 8]},
        X,
        (0, 1),
    ),
    "pipeline as graph": (
        ssg.LGCClassifier(graph=ssg.Pipeline([HOG, RANK_GRAPH])),
        {"graph__rankknngraph__k": [3, 9]},
        IMAGES,
        (1, 1),
    ),
    "subclasses": (
        PipelineSubclass([HOG, GraphSubclass(), ClassifierSubclass()]),
        {"graphsubclass__k": [3, 9]},
        IMAGES,
        (1, 1),
    ),
    "in-place step": (
        ssg.Pipeline([PCA(8), StandardScaler(copy=False), RANK_GRAPH, LGC]),
        {"standardscaler": [StandardScaler(copy=False), "passthrough"]},
        X * np.geomspace(1, 100, 64),
        (0, 2),
    ),
    "in-place step after a descriptor": (
        ssg.Pipeline([HOG, StandardScaler(copy=False), RANK_GRAPH, LGC]),
        {"standardscaler__with_std": [True, False]},
        IMAGES,
        (1, 2),
    ),
    "pandas union": (
        make_pipeline(
            make_union(PCA(4), "passthrough").set_output(transform="pandas"),
            make_column_transformer(("passthrough", ["pca__pca0", "pca__pca1"])),
            LGC,
        ),
        {"lgcclassifier__alpha": [0.3, 0.9]},
        X,
        (0, 1),
    ),
    "supervised step": (
        ssg.Pipeline([SelectKBest(chi2, k=20), RANK_GRAPH, LGC]),
        {"rankknngraph__k": [4]},
        X + 1,
        None,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_search_matches_naive_loop_without_recomputation(name, monkeypatch):
    model, grid, X_input, expected_call_counts = CASES[name]
    build_spy, batch_sizes = Mock(wraps=_metric_graph.build_index), []
    with monkeypatch.context() as patch:
        for descriptor_class in ssg.HOGTransformer, ssg.PHOGTransformer:

            def extract_batch(self, pixels, original=descriptor_class._extract_batch):
                batch_sizes.append(len(pixels))
                return original(self, pixels)

            patch.setattr(descriptor_class, "_extract_batch", extract_batch)
        patch.setattr(_metric_graph, "build_index", build_spy)
        search = TransductiveSearchCV(model, grid, cv=3).fit(X_input, Y)
    n_extractions = sum(batch_sizes) / len(IMAGES)
    assert expected_call_counts in (None, (n_extractions, build_spy.call_count))

    results = search.cv_results_
    for fold, (_, test) in enumerate(LabeledKFold(3).split(X_input, Y)):
        y = np.where(np.isin(np.arange(400), test), -1, Y)
        for params, score in zip(
            results["params"], results[f"split{fold}_test_score"], strict=True
        ):
            fitted = clone(model).set_params(**params).fit(X_input, y)
            labels = get_active_steps(fitted)[-1].transduction_
            assert score == (labels[test] == Y[test]).mean()
    assert search.best_score_ == pytest.approx(results["mean_test_score"].max())
    best = clone(model).set_params(**search.best_params_).fit(X_input, Y)
    assert_array_equal(search.transduction_, get_active_steps(best)[-1].transduction_)
    assert_allclose(
        search.predict_proba(X_input[:30] * 0.9), best.predict_proba(X_input[:30] * 0.9)
    )


def test_sole_label_of_class_is_not_held_out():
    with pytest.raises(ValueError, match="Each class has one label"):
        TransductiveSearchCV(LGC, {}).fit(X, mask_labels(Y_TRUE, per_class=1))
    y = np.where(np.arange(400) == 9, 9, np.where(Y_TRUE < 2, Y, -1))
    # Class 9 has one label, which would be misclassified if it were held out.
    assert TransductiveSearchCV(LGC, {}, cv=None).fit(X, y).best_score_ == 1


def test_search_with_string_labels_groups_and_no_refit():
    string_labels, groups = np.where(Y < 0, None, Y.astype(str)), np.arange(400) // 4
    grid = [{"alpha": [0.5]}, {"class_prior": ["uniform"]}]
    search = TransductiveSearchCV(LGC, grid, scoring="f1_micro", refit=False)
    results = search.fit(X, string_labels, groups).cv_results_
    assert results["param_alpha"].mask.tolist() == [False, True]
    assert results["rank_test_score"][search.best_index_] == 1
    with pytest.raises(NotFittedError, match="refit=True"):
        search.predict(X)
    search.set_params(refit=True, scoring="accuracy").fit(X, string_labels)
    assert search.score(X, string_labels) > 0.9


def test_pipeline_memory_and_validation_apply(tmp_path):
    model = make_pipeline(PCA(4), LGC, memory=str(tmp_path))
    TransductiveSearchCV(model, {}).fit(X, Y)
    assert list(tmp_path.rglob("*.pkl"))
    with pytest.raises(ValueError, match="not unique"):
        TransductiveSearchCV(ssg.Pipeline([("a", PCA(4)), ("a", LGC)]), {}).fit(X, Y)
