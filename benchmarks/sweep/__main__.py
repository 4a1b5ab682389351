"""Time every public call at a small size, a typical size and ten times that."""

import argparse
import importlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from ..harness import Rows, format_duration, report_table

GROUPS = "features", "images"


def _measure_seconds(call: Callable[[], object], needs_warm_up: bool) -> float:
    """Return the minimum time of up to three runs that start within one second."""
    if needs_warm_up:
        call()
    times: list[float] = []
    while len(times) < 3 and sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _run_sweep(module: ModuleType, pattern: str) -> Rows:
    times_by_name: dict[str, list[float]] = {}
    baseline_durations = {}
    small_size, typical_size, _ = module.SIZES
    for size in module.SIZES:
        with TemporaryDirectory() as directory:
            for name, call, baseline in module.make_benchmarks(size, Path(directory)):
                if not re.search(pattern, name):
                    continue
                seconds = _measure_seconds(call, needs_warm_up=size == small_size)
                times_by_name.setdefault(name, []).append(seconds)
                if baseline and size == typical_size:
                    baseline_seconds = _measure_seconds(baseline, needs_warm_up=True)
                    baseline_durations[name] = format_duration(baseline_seconds)
    for name, times in times_by_name.items():
        durations, growth = map(format_duration, times), f"{times[2] / times[1]:.1f}×"
        yield name, *durations, growth, baseline_durations.get(name, "")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("group", nargs="?", choices=GROUPS)
    parser.add_argument(
        "pattern",
        nargs="?",
        default="",
        help="a regular expression that selects benchmarks; no table is written",
    )
    arguments = parser.parse_args()
    for group in [arguments.group] if arguments.group else GROUPS:
        module = importlib.import_module(f"{__package__}.{group}")
        sizes = [f"{size:,}" for size in module.SIZES]
        header = "Benchmark", *sizes, "Growth", f"Naive baseline, {sizes[1]}"
        name = None if arguments.pattern else f"sweep-{group}"
        report_table(name, header, _run_sweep(module, arguments.pattern))


if __name__ == "__main__":
    main()
