"""Process-level behaviour: imports, the JIT cache, pickling, fork and SIGINT."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sklearn_ssgraph
from sklearn_ssgraph import (
    DenseSIFTBoF,
    GistTransformer,
    LGCClassifier,
    Pipeline,
    RankKNNGraph,
    TPLBPTransformer,
)

PACKAGE_DIRECTORY = Path(sklearn_ssgraph.__file__).parent
FIT_SCRIPT = """
    import numpy as np
    from sklearn_ssgraph import LGCClassifier
    X = np.random.default_rng(0).random((100, 5))
    LGCClassifier().fit(X, [0, 1] + [-1] * 98).predict(X + 0.1)
"""


def build_command(*snippets):
    return [sys.executable, "-c", "".join(map(dedent, snippets))]


def run_script(*snippets, cwd=PACKAGE_DIRECTORY.parent, **environment):
    """Run the concatenated `snippets` in a new interpreter, and return its stdout."""
    options = {"capture_output": True, "text": True, "timeout": 300, "cwd": cwd}
    result = subprocess.run(
        build_command(*snippets), env=os.environ | environment, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_fit_skips_optional_imports_and_reuses_jit_cache():
    modules = run_script(FIT_SCRIPT, "import sys; print(*sys.modules)").split()
    assert not {"pynndescent", "matplotlib", "torch", "distributed"} & set(modules)
    log = run_script(FIT_SCRIPT, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log
    assert "data saved" not in log


def test_import_is_lazy():
    modules = run_script("import sklearn_ssgraph, sys; print(*sys.modules)").split()
    assert not {"numba", "sklearn"} & set(modules)


def test_subpackages_are_attributes():
    script = "import sklearn_ssgraph; print(sklearn_ssgraph.graph.__all__)"
    assert "KNNGraph" in run_script(script)


def test_read_only_install(tmp_path):
    """Files occupy the paths of the cache directories, which blocks even root."""
    package_copy = tmp_path / PACKAGE_DIRECTORY.name
    shutil.copytree(
        PACKAGE_DIRECTORY, package_copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    blocking_file = package_copy / "_kernels" / "__pycache__"
    blocking_file.touch()
    environment = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocking_file)
    )
    path_script = "import sklearn_ssgraph; print(sklearn_ssgraph.__file__)"
    imported_path = run_script(FIT_SCRIPT, path_script, cwd=tmp_path, **environment)
    assert imported_path.startswith(str(package_copy))
    assert not list(tmp_path.rglob("*.nbi"))


def test_pickle_loads_in_new_process(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(50, 32, 32), dtype=np.uint8)
    models = [
        Pipeline([descriptor, RankKNNGraph(), LGCClassifier()])
        for descriptor in (GistTransformer(), TPLBPTransformer(), DenseSIFTBoF(20))
    ]
    for model in models:
        model.fit(images[:40], [0, 1] * 4 + [-1] * 32)
    pickled = pickle.dumps((models, images))
    assert b"numba" not in pickled
    (tmp_path / "models").write_bytes(pickled)
    script = """
        import os, pickle, numpy as np
        models, images = pickle.load(open(os.environ["FILE"], "rb"))
        np.save(os.environ["FILE"], [model.predict_proba(images) for model in models])
    """
    run_script(script, FILE=str(tmp_path / "models"))
    expected = [model.predict_proba(images) for model in models]
    assert_array_equal(np.load(tmp_path / "models.npy"), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="os.fork is unavailable.")
def test_thread_pool_works_after_fork():
    run_script("""
        import multiprocessing, numpy as np
        from sklearn_ssgraph import RankKNNGraph
        X = np.random.default_rng(0).random((3000, 30))
        def find_neighbors(n_jobs):
            return RankKNNGraph(n_jobs=n_jobs).fit(X).neighbors_
        serial, _ = find_neighbors(1), find_neighbors(-1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert (np.array(pool.map(find_neighbors, [-1, 2])) == serial).all()
    """)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT.")
@pytest.mark.parametrize(
    "call",
    [
        "ssg.KNNGraph(metric='chi2', algorithm='exact').fit(rng.random((n, 100)))",
        "ssg.RankKNNGraph().fit(rng.random((n, 100)))",
        "ssg.GistTransformer().transform([np.eye(200)] * n)",
        "ssg.GFHFClassifier().fit(sparse.eye(n, k=1), np.r_[0:9, [-1] * (n - 9)])",
    ],
)
def test_sigint_cancels_long_call(call):
    script = f"""
        import signal, numpy as np, sklearn_ssgraph as ssg
        from scipy import sparse
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        for n in 30, 600_000:  # A warm-up, then a call that would take minutes.
            {call}
            print(flush=True)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = build_command(script)
    with subprocess.Popen(command, cwd=PACKAGE_DIRECTORY.parent, **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("dtype", "order"),
    [("f4", "C"), ("f8", "C"), ("u1", "C"), ("f2", "C"), ("i2", "C"), (">f4", "F")],
)
@pytest.mark.parametrize("metric", ["l1", "cosine"])
def test_memory_mapped_features_are_not_copied(tmp_path, dtype, order, metric):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 20)) @ rng.random((20, 1500)) * 12
    X = X.astype(dtype, order)
    np.save(tmp_path / "X.npy", X)
    X_memmap = np.load(tmp_path / "X.npy", mmap_mode="r")
    builder = RankKNNGraph(3, metric=metric, depth=20, n_jobs=1)
    expected = builder.fit(X).neighbors_
    tracemalloc.start()
    model = LGCClassifier(graph=builder).fit(X_memmap, np.r_[0, 1, [-1] * (len(X) - 2)])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(model.graph_.neighbors_, expected)
    # The index stores 8-bit quantized features, and no float copy.
    assert peak_bytes < 4 * X.size
    assert (model.graph_.transform(X_memmap[:50]) != builder.transform(X[:50])).nnz == 0


def test_abandoned_map_cancels_pending_tasks():
    script = """
        import atexit
        from sklearn_ssgraph._utils.parallel import Workers
        completed = []
        results = Workers(2).map(completed.append, range(1000))
        next(results)
        atexit.register(lambda: print(len(completed)))
    """
    assert int(run_script(script)) < 20
