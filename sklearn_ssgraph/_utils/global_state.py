"""Temporary changes to process-wide settings of other libraries.

Such a change is visible to every thread of the process, so each one is a
`RefCountedContext`, and is listed in ``docs/large.rst``.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ContextDecorator, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)


class RefCountedContext(ContextDecorator):
    """A shared context: entered by its first user, and exited by its last."""

    def __init__(self, generator: Callable[[], Iterator[None]]) -> None:
        self._make_context = contextmanager(generator)
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._ref_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._ref_count:
                self._stack.enter_context(self._make_context())
            self._ref_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ref_count -= 1
            if not self._ref_count:
                self._stack.close()


@RefCountedContext
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, where matrix products alternate with our thread pool.

    OpenBLAS threads busy-wait after each product, for longer than the next stage takes,
    and its pthreads builds have no thread-local limit.
    """
    with _get_controller().limit(limits=1, user_api="blas"):
        yield
