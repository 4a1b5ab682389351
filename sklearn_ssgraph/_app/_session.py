"""An open workspace, with the threads that keep its features and model up to date."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import Self

import msgspec

from ..workspace import Explorer, Workspace
from ._background import BackgroundTask, CancelledRunError
from ._collection import describe_audit_state, describe_collection, describe_model
from ._images import ImageRenderer
from ._operations import ConfirmationRequiredError, Operation, Rescan, apply_operation
from ._queries import QueryRunner
from ._schema import Json

# How often to look for the changes of other processes.
POLL_INTERVAL_SECONDS = 1
SHUTDOWN_TIMEOUT_SECONDS = 3
# The pause after a fit, in multiples of its duration. While features are extracted each
# fit builds a new graph, which must not take their CPU time.
FIT_PAUSE_FACTOR, EXTRACTION_FIT_PAUSE_FACTOR = 0.25, 4
# The same after a description of the collection. The page parses each one, and cannot
# acknowledge a decision meanwhile. It shows its own decisions without one.
PUBLISH_PAUSE_FACTOR = 8
# The accuracy is recorded each time that the labels have grown by both of these.
HISTORY_STEP, HISTORY_GROWTH = 10, 1.05
_STAGES = "scan", "features", "model"


class Session:
    """A context manager for what the routes need of a workspace without `auto_update`.

    An operation only writes its decision. The collection, whose description takes a
    time that grows with it, is republished by a thread.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.images = ImageRenderer(workspace)
        self.queries = QueryRunner(Explorer(workspace))
        # Sequences and versions also grow from one run of the server to the next.
        self._counter = count(time.time_ns() // 1000)
        self._sequence = next(self._counter)
        self._operation_lock = threading.Lock()
        self._progress: dict[str, tuple[int, int]] = {"scan": (0, 0)}
        self._needs_scan, self._is_closing = True, False
        self._model_summary = describe_model(None)
        self._summarized_revision: int | None = None
        self._collection: Json = {}
        self._published_key: object = None
        self._feature_task = BackgroundTask(self._update_features)
        self._model_task = BackgroundTask(self._update_model)
        self._publisher = BackgroundTask(
            self._publish, PUBLISH_PAUSE_FACTOR, POLL_INTERVAL_SECONDS
        )
        self._tasks = self._feature_task, self._model_task, self._publisher

    def __enter__(self) -> Self:
        self._publish()
        for task in self._tasks:
            task.thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._is_closing = True
        for task in self._tasks:
            task.request_stop()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        for task in self._tasks:
            task.thread.join(max(deadline - time.monotonic(), 0))

    def get_status(self) -> Json:
        """Return a `Status`, without touching the workspace."""
        progress = self._progress.copy()
        return {
            "collectionVersion": self._collection["version"],
            "activities": [
                {"stage": s, "nDone": progress[s][0], "nTotal": progress[s][1]}
                for s in _STAGES
                if s in progress
            ],
            "errors": [task.error for task in self._tasks if task.error],
        }

    def get_collection(self, known_paths_version: str | None) -> Json:
        collection = self._collection
        is_known = collection["pathsVersion"] == known_paths_version
        return collection | {"paths": None} if is_known else collection

    def apply_operation(self, body: bytes) -> tuple[bool, Json]:
        """Return whether a JSON operation was applied, and its `Acknowledgement`."""
        operation = msgspec.json.decode(body, type=Operation)
        with self._operation_lock:
            try:
                is_applied, reply = True, apply_operation(self.workspace, operation)
            except ConfirmationRequiredError:
                is_applied, reply = False, None
            self._sequence = next(self._counter)
            reply = (reply or {}) | {"sequence": self._sequence}
            reply |= describe_audit_state(self.workspace)
        self._needs_scan |= isinstance(operation.action, Rescan)
        for task in self._tasks:
            task.request_run()
        return is_applied, reply

    def _update_features(self) -> None:
        if self._needs_scan:
            self._needs_scan = False
            with self._track_stage("scan"):
                self.workspace.update_images(partial(self._report_progress, "scan"))
        status = self.workspace.get_status()
        with self._track_stage("features", status.n_pending or status.pending_features):
            self.workspace.update_features(partial(self._report_progress, "features"))
        # It returns early if files vanish. Without any progress, a repeat is useless.
        new_status = self.workspace.get_status()
        is_incomplete = new_status.n_pending or new_status.pending_features
        if is_incomplete and new_status.revision != status.revision:
            self._feature_task.request_run()

    def _update_model(self) -> None:
        workspace, status = self.workspace, self.workspace.get_status()
        if status.revision != self._summarized_revision:
            with self._track_stage("model"):
                workspace.update_model()
                history = workspace.get_accuracy_history()
                n_recorded = history[-1].n_labeled if history else 0
                n_next = max(n_recorded + HISTORY_STEP, n_recorded * HISTORY_GROWTH)
                if not n_recorded <= status.n_labeled < n_next:
                    with suppress(OSError):  # A full disk must not hide the model.
                        workspace.record_accuracy()
                self._model_summary = describe_model(workspace, next(self._counter))
                self._summarized_revision = status.revision
        self._model_task.pause_factor = (
            EXTRACTION_FIT_PAUSE_FACTOR if status.n_pending else FIT_PAUSE_FACTOR
        )

    def _publish(self) -> None:
        # The sequence is read first, so that the description contains its operations.
        sequence, model_summary = self._sequence, self._model_summary
        status = self.workspace.get_status()
        key = sequence, model_summary["modelVersion"], status
        if key != self._published_key:
            collection = describe_collection(self.workspace, model_summary)
            version = str(next(self._counter))
            self._collection = collection | {"version": version, "sequence": sequence}
            self._published_key = key
            self._model_task.request_run()

    @contextmanager
    def _track_stage(self, stage: str, is_shown: object = True) -> Iterator[None]:
        if is_shown:
            self._progress[stage] = 0, 0
        try:
            yield
        finally:
            self._progress.pop(stage, None)
            self._publisher.request_run()

    def _report_progress(self, stage: str, n_done: int, n_total: int) -> None:
        if self._is_closing or self._needs_scan:
            raise CancelledRunError
        if stage in self._progress:
            self._progress[stage] = n_done, n_total
