"""Threads for the work that no request waits for."""

import logging
import threading
import time
from collections.abc import Callable

MIN_PAUSE_SECONDS = 0.05
_EXPECTED_ERRORS = ValueError, OSError, ImportError

_logger = logging.getLogger(__name__)


class CancelledRunError(Exception):
    """A progress callback raises this to end a run."""


class BackgroundTask:
    """A thread that calls `function` after each request, and coalesces requests.

    After a run it pauses for `pause_factor` times the run's duration, which leaves the
    interpreter to the requests. It also runs after `interval` seconds without one.
    `error` has the message of the last run's failure.
    """

    def __init__(
        self,
        function: Callable[[], None],
        pause_factor: float = 0,
        interval: float | None = None,
    ) -> None:
        self.pause_factor = pause_factor
        self.error: str | None = None
        self._function, self._interval = function, interval
        self._request_event, self._stop_event = threading.Event(), threading.Event()
        # A daemon, since a download or a fit cannot be cancelled.
        self.thread = threading.Thread(target=self._run_loop, daemon=True)

    def request_run(self) -> None:
        self._request_event.set()

    def request_stop(self) -> None:
        self._stop_event.set()
        self._request_event.set()

    def _run_loop(self) -> None:
        while not self._stop_event.is_set():
            self._request_event.clear()
            start_time = time.monotonic()
            self._run_once()
            pause = self.pause_factor * (time.monotonic() - start_time)
            if not self._stop_event.wait(max(pause, MIN_PAUSE_SECONDS)):
                self._request_event.wait(self._interval)

    def _run_once(self) -> None:
        try:
            self._function()
            self.error = None
        except CancelledRunError:
            pass
        except Exception as error:
            message = str(error) or type(error).__name__
            if message != self.error and not self._stop_event.is_set():
                is_bug = not isinstance(error, _EXPECTED_ERRORS)
                _logger.error("ssgraph: %s", message, exc_info=is_bug)
            self.error = message


class Job:
    """One call of `function` in a new thread. It ends with `result` or `error`."""

    def __init__(self, function: Callable[[], object]) -> None:
        self.result: object = None
        self.error: Exception | None = None
        self.done_event = threading.Event()
        threading.Thread(target=self._run, args=[function], daemon=True).start()

    def _run(self, function: Callable[[], object]) -> None:
        try:
            self.result = function()
        except _EXPECTED_ERRORS as error:
            self.error = error
        except Exception as error:
            _logger.exception("ssgraph: A query has failed.")
            self.error = error
        finally:
            self.done_event.set()
