"""Thread-safe memoisation of the latest result of each of several computations."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    entry: tuple[object, Any] | None = None


class Memo:
    """One result for each name. A computation blocks only the callers of its name."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot] = {}

    def get_or_compute(
        self, name: Hashable, key: object, compute: Callable[[], Result]
    ) -> Result:
        """Return the result of `name`. It is replaced if `key` has changed."""
        slot = self._slots.setdefault(name, _Slot())
        with slot.lock:
            if slot.entry is None or slot.entry[0] != key:
                slot.entry = None  # The old result is freed before the new one exists.
                slot.entry = key, compute()
            result: Result = slot.entry[1]
            return result
