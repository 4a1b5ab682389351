"""Oversized input is rejected before allocation, in a process with a memory limit."""

import sys

import pytest

from tests.test_process import run_script

SETUP_SCRIPT = """
    import resource, time
    import numpy as np
    from scipy import sparse
    from sklearn_ssgraph import *

    def make_zeros(*shape):
        return np.broadcast_to(np.float32(0), shape)

    def make_labels(n, n_classes):
        return np.arange(n) % n_classes

    def make_sparse(*shape):
        return sparse.coo_array(shape)

    views, X_small = [slice(0, 1), slice(1, 2)], np.arange(2000.0)[:, None]
    builder = KNNGraph(999).fit(X_small)
    classifier = LGCClassifier().fit(X_small, make_labels(2000, 1000))
    image_builder = StructuralSimilarityGraph(2, size=64).fit(make_zeros(100, 64, 64))
    Pipeline, SimilarityNetwork  # Trigger the lazy imports before the memory limit.

    with open("/proc/self/statm") as statm:
        max_bytes = int(statm.read().split()[0]) * resource.getpagesize() + 2**29
    resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))

    def print_outcome(call):
        start = time.process_time()
        try:
            eval(call)
            outcome = "No error was raised."
        except (ValueError, MemoryError) as error:
            outcome = repr(error)
        print(time.process_time() - start, outcome)
"""
# Each expected error message, with the calls that must raise it.
CALLS_BY_MESSAGE = {
    "16,777,216 samples, and the limit is 16,777,215. Fit on a subset": [
        "KNNGraph().fit(make_zeros(2**24, 500))",
        "KNNGraph().fit(make_sparse(2**24, 500))",
        "CombinedGraph(views).fit(make_zeros(2**24, 500))",
        "StructuralSimilarityGraph().fit(make_zeros(2**24, 64, 64))",
        "SimilarityNetwork(KNNGraph()).fit(make_zeros(2**24, 500))",
        "LGCClassifier().fit(make_sparse(2**24, 2**24), make_zeros(2**24))",
        "AutoGraphClassifier().fit(make_zeros(2**24, 500), make_zeros(2**24))",
        "MultiGraphClassifier().fit(make_zeros(2**24, 64, 64), make_zeros(2**24))",
        "builder.transform(make_zeros(2**24, 1))",
        "classifier.predict(make_zeros(2**24, 1))",
    ],
    "features, and the limit is 134,217,728. Drop": [
        "KNNGraph().fit(make_sparse(50, 2**31))"
    ],
    "features, and the limit is 8,388,608. Drop": [
        "AutoGraphClassifier().fit(make_sparse(50, 2**24), make_labels(50, 2))"
    ],
    "y has 60,000 classes, and the limit is 50,000. If y holds identifiers": [
        "LGCClassifier().fit(make_zeros(60_000, 2), make_labels(60_000, 60_000))"
    ],
    "5,000 classes need 5,000,000,000 scores, and the limit is 4,000,000,000. Merge": [
        "PoissonClassifier().fit(make_zeros(10**6, 2), make_labels(10**6, 5000))"
    ],
    "4,000,000,000. Predict in batches": [
        "classifier.predict(make_zeros(5 * 10**6, 1))"
    ],
    "limit is 2,000,000,000. Lower k": [
        "KNNGraph(50_000).fit(make_zeros(10**5, 2))",
        "builder.transform(make_zeros(3 * 10**6, 1))",
    ],
    "Lower n_context": ["ContextDistance(n_context=10**9).fit(make_zeros(10**5, 2))"],
    "limit is 2,000,000,000. Lower depth": [
        "RankKNNGraph(depth=10**9, algorithm='exact').fit(make_zeros(10**5, 2))"
    ],
    "20,000,000,000. Lower depth": [
        "RankKNNGraph(depth=10**9).fit(make_zeros(10**6, 2))"
    ],
    "matched pairs, and the limit is 100,000,000. Use algorithm='auto'": [
        "StructuralSimilarityGraph(algorithm='exact').fit(make_zeros(15_000, 64, 64))",
        "StructuralSimilarityGraph(5000).fit(make_zeros(10**5, 64, 64))",
        "image_builder.transform(make_zeros(2 * 10**6, 64, 64))",
    ],
    "must be at most 1,000,000": ["match_images(X_small, X_small, n_trials=10**10)"],
    "must be at most 4,096": ["match_images(X_small, X_small, size=10**5, step=4000)"],
}


@pytest.mark.skipif(sys.platform != "linux", reason="Needs /proc and RLIMIT_AS.")
def test_oversized_input_raises_early():
    message_by_call = {
        call: message for message, calls in CALLS_BY_MESSAGE.items() for call in calls
    }
    script = f"list(map(print_outcome, {list(message_by_call)}))"
    lines = run_script(SETUP_SCRIPT, script).splitlines()
    for (call, message), line in zip(message_by_call.items(), lines, strict=True):
        cpu_seconds, outcome = line.split(" ", 1)
        assert outcome.startswith("ValueError"), call
        assert message in outcome, call
        assert float(cpu_seconds) < 5, call
