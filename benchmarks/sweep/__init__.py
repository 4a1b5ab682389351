"""Every public call at three sizes, on inputs that no other benchmark uses."""

from collections.abc import Callable
from typing import NamedTuple

import sklearn_ssgraph as ssg


class Benchmark(NamedTuple):
    """A public call, and its naive baseline if it has one."""

    name: str
    call: Callable[[], object]
    baseline: Callable[[], object] | None = None


def list_estimators(package: str) -> list[type]:
    """Return the public estimator classes of the subpackage `package`."""
    members = (getattr(ssg, name) for name in ssg.__all__)
    classes = [member for member in members if hasattr(member, "fit")]
    return [each for each in classes if each.__module__.split(".")[1] == package]
