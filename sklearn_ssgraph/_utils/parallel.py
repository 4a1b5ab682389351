"""Thread pools, Dask dispatch, cancellation and progress bars."""

from __future__ import annotations

import operator
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend

if TYPE_CHECKING:
    from distributed import Client

    from .typing import Array

Task = TypeVar("Task")
Result = TypeVar("Result")

# In a pool thread, `cancel_events` holds one event for each enclosing stage.
_thread_state = threading.local()


def split_range(n: int, max_size: int) -> list[slice]:
    """Split ``range(n)`` into equal slices of at most `max_size` items."""
    count = -(-n // max(max_size, 1))
    return [slice(i * n // count, (i + 1) * n // count) for i in range(count)]


def raise_if_cancelled() -> None:
    """Abort a task in a pool thread if its caller failed or was interrupted."""
    if any(event.is_set() for event in getattr(_thread_state, "cancel_events", ())):
        raise CancelledError


@cache
def _count_cores(pid: int) -> int:
    """Count the usable cores once per process, since this reads cgroup files."""
    return int(joblib.cpu_count())


@lru_cache(maxsize=8)
def _get_pool(pid: int, n_threads: int, nesting_level: int) -> ThreadPoolExecutor:
    """Return a persistent pool: starting threads takes longer than a small stage.

    Each `nesting_level` has a pool, so that a task can wait for its subtasks.
    """
    return ThreadPoolExecutor(n_threads, "ssgraph")


def _is_joblib_worker() -> bool:
    backend, _ = get_active_backend()
    if not hasattr(backend, "client"):
        return bool(backend.nesting_level)
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


def _map_on_cluster(
    client: Client, function: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[Result]:
    # Scattered data is lost with its worker, and joblib then hangs. So the function is
    # the result of a task, which Dask can recompute, and each argument is wrapped in a
    # list, which joblib does not scatter.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        future = client.submit(operator.getitem, [function], 0, pure=False)
        client.replicate(future)
        calls = (joblib.delayed(_call_unpacked)(future, [task]) for task in tasks)
        yield from joblib.Parallel(-1, return_as="generator")(calls)


def _call_unpacked(function: Callable[[Task], Result], arguments: list[Task]) -> Result:
    return function(*arguments)


@dataclass(frozen=True)
class Workers:
    """An executor for an estimator's `n_jobs` and `verbose`."""

    n_jobs: int | None = 1
    verbose: bool = False

    @property
    def n_threads(self) -> int:
        """The resolved `n_jobs`: by default all cores, or one in a joblib worker."""
        n_jobs = self.n_jobs
        if not n_jobs:
            n_jobs = 1 if _is_joblib_worker() else get_active_backend()[1] or -1
        if n_jobs < 0:
            n_jobs += _count_cores(os.getpid()) + 1
        return max(n_jobs, 1)

    @property
    def cluster(self) -> Client | None:
        """The Dask client that `distribute` uses, if any."""
        client = getattr(get_active_backend()[0], "client", None)
        is_local = client is None or self.n_jobs == 1 or _is_joblib_worker()
        return None if is_local else client

    def split_batches(self, n: int, max_size: int) -> list[slice]:
        """Like `split_range`, with smaller batches if these occupy more threads."""
        per_thread = -(-n // self.n_threads)
        return split_range(n, min(max_size, max(per_thread, max_size // 16)))

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        stage: str | None = None,
    ) -> Iterator[Result]:
        """Yield ``function(task)`` in order. `stage` names the progress bar."""
        return self.wrap_progress(self._map_threads(function, tasks), stage, len(tasks))

    def distribute(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        stage: str | None = None,
    ) -> Iterator[Result]:
        """Like `map`, but on the Dask cluster if joblib is configured for one.

        `function` must have no side effects. It is serialised once, with its closure.
        """
        if self.cluster is None or len(tasks) < 2:
            return self.map(function, tasks, stage)
        results = _map_on_cluster(self.cluster, function, tasks)
        return self.wrap_progress(results, stage, len(tasks))

    def run(
        self,
        function: Callable[[Task], object],
        tasks: Sequence[Task],
        stage: str | None = None,
    ) -> None:
        """Call `function` on every task, for its side effects."""
        for _ in self.map(function, tasks, stage):
            pass

    def run_concurrently(self, *functions: Callable[[], object]) -> tuple[Any, ...]:
        """Call independent functions concurrently, and return their results."""
        return tuple(self.map(operator.call, functions))

    def stack(
        self,
        function: Callable[[Task], Array],
        tasks: Sequence[Task],
        stage: str | None = None,
    ) -> Array:
        """Concatenate the arrays that `function` returns for the tasks."""
        return np.concatenate(list(self.map(function, tasks, stage)))

    def wrap_progress(
        self, items: Iterable[Result], stage: str | None, total: int | None = None
    ) -> Iterator[Result]:
        """Yield `items`, with a progress bar if `verbose` and `stage` are set."""
        if not (self.verbose and stage):
            return iter(items)
        from tqdm.auto import tqdm

        return iter(tqdm(items, desc=stage, total=total, unit="chunk"))

    def _map_threads(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[Result]:
        # joblib's threading backend polls every 10 ms, longer than many stages take.
        n_threads = self.n_threads if len(tasks) > 1 else 1
        if n_threads == 1:
            yield from map(function, tasks)
            return
        cancel_event = threading.Event()
        cancel_events = *getattr(_thread_state, "cancel_events", ()), cancel_event
        pool = _get_pool(os.getpid(), n_threads, len(cancel_events))

        def run_task(task: Task) -> Result:
            _thread_state.cancel_events = cancel_events
            raise_if_cancelled()
            return function(task)

        # The queue is bounded, because this generator cannot detect an interrupt of the
        # caller between two results, and the queued tasks then still run.
        pending: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                pending.append(pool.submit(run_task, task))
                if len(pending) > 4 * n_threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            cancel_event.set()
            wait([future for future in pending if not future.cancel()])
