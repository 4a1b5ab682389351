"""Decode image files in worker processes, which import neither a model nor torch.

Pillow holds the GIL for part of each image, and torch needs it to launch each kernel.
So threads, which suffice for a model on the CPU, cannot keep a GPU busy.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, wait
from dataclasses import replace
from functools import lru_cache, partial
from tempfile import TemporaryDirectory

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from PIL import Image

from ..._io.images import ImageCollection
from ..._utils.parallel import raise_if_cancelled, split_range
from ..._utils.typing import Array

Reader = Callable[[ImageCollection], Array]

FILES_PER_TASK = 16
_IDLE_TIMEOUT_SECONDS = 60
_pool_lock = threading.Lock()


def read_in_processes(read: Reader, images: ImageCollection, n_processes: int) -> Array:
    """Return ``read(images)``, from `n_processes` processes if it has many files."""
    if (
        n_processes == 1
        or len(images) <= FILES_PER_TASK
        or not all(isinstance(x, str | bytes | os.PathLike) for x in images.items)
        or multiprocessing.current_process().daemon  # It may have no children.
    ):
        return read(images)
    with _pool_lock:
        pool = _get_pool(os.getpid(), n_processes)
    try:
        with TemporaryDirectory(prefix="ssgraph-") as directory:
            return np.concatenate(_read_in_pool(read, images, pool, directory))
    except BrokenExecutor as error:
        _get_pool.cache_clear()
        raise RuntimeError(
            f"One of {n_processes} processes that decode images was terminated, "
            "possibly for lack of memory. Pass a lower n_jobs."
        ) from error


@lru_cache(maxsize=8)
def _get_pool(pid: int, n_processes: int) -> ProcessPoolExecutor:
    """Return a persistent pool. Unlike multiprocessing, loky reruns no main script."""
    return ProcessPoolExecutor(
        n_processes, timeout=_IDLE_TIMEOUT_SECONDS, initializer=_initialize_worker
    )


def _initialize_worker() -> None:
    # Ctrl-C reaches the whole process group, and would break the pool for later calls.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # Without psutil, loky runs a full garbage collection every second.


def _read_in_pool(
    read: Reader, images: ImageCollection, pool: Executor, output_directory: str
) -> list[Array]:
    """Receive the pixels through files, since one thread reads all of a pool's pipe."""
    # A worker keeps the working directory in which it started.
    working_directory = os.getcwd()
    paths = [os.path.join(working_directory, os.fsdecode(x)) for x in images.items]
    files = replace(images, items=np.array(paths, object))
    write = partial(_write_pixels, read, Image.MAX_IMAGE_PIXELS, output_directory)
    parts = split_range(len(images), FILES_PER_TASK)
    futures = [pool.submit(write, files.take(part)) for part in parts]
    batches = []
    try:
        for part, future in zip(parts, futures, strict=True):
            raise_if_cancelled()
            path = future.result()
            # Only this process has the caller's Pillow plug-ins and settings.
            batches.append(np.load(path) if path else read(images.take(part)))
    finally:
        wait([future for future in futures if not future.cancel()])
    return batches


def _write_pixels(
    read: Reader, max_pixels: int | None, directory: str, images: ImageCollection
) -> str | None:
    """Return the path of the saved pixels, or None if an image is unreadable."""
    Image.MAX_IMAGE_PIXELS = max_pixels
    try:
        pixels = read(images)
    except ValueError:
        return None
    np.save(path := os.path.join(directory, f"{images.indices[0]}.npy"), pixels)
    return path
