"""Descriptors give the same rows from two threads, and under fork and spawn."""

from PIL import Image

from sklearn_ssgraph.datasets import load_photo_patches

from ..io.images.process import finish, needs_linux, start

SCRIPT = """
    import multiprocessing, operator, sys
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial
    import numpy as np
    from sklearn.base import clone
    from sklearn_ssgraph import descriptors

    paths = sys.argv[1:]
    estimators = [getattr(descriptors, name)(n_jobs=2) for name in descriptors.__all__]
    estimators = [d.fit(paths) for d in estimators if not hasattr(d, "model")]
    jobs = [partial(d.transform, paths) for d in estimators for _ in range(2)]
    jobs += [partial(clone(d).fit_transform, paths) for d in estimators]
    expected = [job() for job in jobs]
    for create_pool in (
        partial(ThreadPoolExecutor, 2),
        partial(multiprocessing.get_context("fork").Pool, 1),
        partial(multiprocessing.get_context("spawn").Pool, 1),
    ):
        with create_pool() as pool:
            print(all(map(np.array_equal, pool.map(operator.call, jobs), expected)))
"""


@needs_linux
def test_threads_fork_and_spawn(tmp_path):
    for i, image in enumerate(load_photo_patches().images[::200]):
        Image.fromarray(image).save(tmp_path / f"{i}.png")
    out, _ = finish(start(SCRIPT, *tmp_path.iterdir()))
    assert out.split() == ["True"] * 3
