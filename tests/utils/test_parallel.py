"""The persistent thread pools, and the shared BLAS limit."""

import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_ssgraph._utils.global_state import limit_blas_threads
from sklearn_ssgraph._utils.parallel import Workers


def test_nested_map_does_not_deadlock():
    def run_outer(i):
        return sum(Workers(2).map(lambda j: i * j, range(10)))

    assert list(Workers(2).map(run_outer, range(8))) == [45 * i for i in range(8)]


def test_overlapping_blas_limits_restore_thread_count():
    def get_blas_thread_counts():
        return {
            pool["num_threads"]
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }

    with threadpool_limits(2, "blas"):
        before, first, second = (
            get_blas_thread_counts(),
            limit_blas_threads,
            limit_blas_threads,
        )
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in get_blas_thread_counts()
        second.__exit__(None, None, None)
        assert get_blas_thread_counts() == before


def test_failure_cancels_nested_tasks():
    started, completed = threading.Event(), []

    def run_inner(i):
        started.set()
        time.sleep(0.01)
        completed.append(i)

    def run_outer(i):
        if i == 0:
            started.wait()
            raise KeyError
        Workers(2).run(run_inner, range(1000))

    with pytest.raises(KeyError):
        Workers(2).run(run_outer, range(2))
    assert len(completed) < 500


def test_failure_waits_for_running_tasks():
    started, completed = threading.Event(), []

    def run_task(i):
        if i == 0:
            started.wait()
            raise KeyError
        started.set()
        time.sleep(0.05)
        completed.append(i)

    with pytest.raises(KeyError):
        Workers(2).run(run_task, range(100))
    snapshot = list(completed)
    assert list(Workers(2).map(time.sleep, [0.1, 0.1])) == [None, None]
    assert 0 < len(completed) == len(snapshot) < 10
