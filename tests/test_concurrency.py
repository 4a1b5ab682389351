"""Builders and classifiers give the same results in other threads and processes."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssgraph import KNNGraph, LGCClassifier, Pipeline
from sklearn_ssgraph.model_selection import TransductiveSearchCV
from tests.estimators import (
    BUILDERS,
    CLASSIFIERS,
    IMAGE_BUILDERS,
    clone_with_params,
    get_estimator_id,
    predict_or_transform,
)
from tests.test_process import run_script

ESTIMATORS = BUILDERS + IMAGE_BUILDERS + CLASSIFIERS


def make_samples(estimator, seed):
    rng = np.random.default_rng(seed)
    if estimator in IMAGE_BUILDERS:
        return rng.integers(256, size=(16, 64, 64), dtype=np.uint8)
    return rng.random((1200, 8)) @ np.random.default_rng(0).random((8, 60))


def fit_estimator(estimator, seed):
    X = make_samples(estimator, seed)
    y = np.r_[0:12, [-1] * (len(X) - 12)]
    return clone_with_params(estimator, n_functions=2, size=64).fit(X, y)


def compute_all_outputs(seed):
    return [
        predict_or_transform(
            fit_estimator(estimator, seed), make_samples(estimator, 9)[:20]
        )
        for estimator in ESTIMATORS
    ]


def assert_thread_safe(function):
    """Check that `function` gives its serial results when two threads call it."""
    barrier = Barrier(2)

    def run_after_barrier(seed):
        barrier.wait()
        return function(seed)

    with ThreadPoolExecutor(2) as pool:
        concurrent_results = list(pool.map(run_after_barrier, [1, 2]))
    assert_array_equal(concurrent_results, [function(1), function(2)])
    assert not np.array_equal(*concurrent_results)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=get_estimator_id)
def test_estimator_thread_safety(estimator):
    queries = make_samples(estimator, 9)[:20]
    assert_thread_safe(
        lambda seed: predict_or_transform(fit_estimator(estimator, seed), queries)
    )
    shared_model = fit_estimator(estimator, 0)
    assert_thread_safe(
        lambda seed: predict_or_transform(shared_model, make_samples(estimator, seed))
    )


def test_transductive_search_thread_safety():
    def compute_scores(seed):
        X = np.random.default_rng(seed).random((300, 3))
        model = Pipeline([KNNGraph(), LGCClassifier()])
        search = TransductiveSearchCV(model, {"knngraph__k": [3, 9]})
        return search.fit(X, X[:, 0] > 0.5).cv_results_["mean_test_score"]

    assert_thread_safe(compute_scores)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_process_matches_parent(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"The start method {method!r} is unavailable.")
    run_script(f"""
        import multiprocessing
        from numpy.testing import assert_array_equal
        from tests.test_concurrency import compute_all_outputs
        # Start the parent's threads before the child process.
        expected = compute_all_outputs(0)
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            actual = pool.apply_async(compute_all_outputs, [0]).get(timeout=200)
        for pair in zip(actual, expected, strict=True):
            assert_array_equal(*pair)
    """)


def test_lazy_import_thread_safety():
    names = "datasets", "metrics", "review", "Pipeline", "KNNGraph", "LGCClassifier"
    output = run_script(f"""
        import sys
        from concurrent.futures import ThreadPoolExecutor
        import sklearn_ssgraph

        # While one thread imports scikit-learn, no other may import a subpackage.
        imported = set()
        class ImportRecorder:
            def find_spec(self, name, *_):
                if name == "sklearn.base":
                    imported.update(m for m in sys.modules if "ssgraph." in m)
        sys.meta_path.insert(0, ImportRecorder())
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda name: getattr(sklearn_ssgraph, name), {names}))
        print(*imported)
    """)
    subpackages = {name.split(".")[1] for name in output.split()}
    assert len(subpackages & {"datasets", "metrics", "review", "pipeline"}) == 1
