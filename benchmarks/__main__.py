"""Time each benchmark against its baseline. The machine must be otherwise idle."""

import argparse
import importlib
import subprocess
import sys

from sklearn.neighbors import NearestNeighbors

from .harness import Result, format_duration, write_table

GROUPS = (
    "files",
    "reading",
    "whole",
    "search",
    "exact",
    "propagation",
    "descriptors",
    "toolbox",
    "structure",
    "learning",
    "relabel",
    "embeddings",
    "command",
    "scale",
    "process",
    "other",
)
HEADER = "Benchmark", "Baseline", "Time", "Baseline time", "Ratio", "Target", "Note"


def _format_row(result: Result) -> tuple[str, ...]:
    if result.min_speedup < 1:
        ratio = f"{1 / result.speedup:.1f}× the time"
        target = f"at most {1 / result.min_speedup:g}×"
    else:
        ratio, target = f"{result.speedup:.1f}× as fast", f"{result.min_speedup:g}×"
    if not result.is_target_met:
        target += ", MISSED"
    times = map(format_duration, (result.seconds, result.baseline_seconds))
    return result.name, result.baseline, *times, ratio, target, result.note


def _initialize_threadpool_controller() -> None:
    """Make scikit-learn cache its list of BLAS libraries before faiss loads another.

    It limits all of them to one thread in each search. Limiting faiss's BLAS limits
    OpenMP too, which would leave the baseline a single core.
    """
    NearestNeighbors(n_neighbors=1, algorithm="brute").fit([[0.0], [1.0]]).kneighbors()


def _run_group(group: str) -> bool:
    """Print and write the table of `group`, and return whether all targets are met."""
    _initialize_threadpool_controller()
    print(*HEADER, sep=" | ")
    results = []
    for result in importlib.import_module(f"{__package__}.{group}").run_benchmarks():
        results.append(result)
        print(*_format_row(result), sep=" | ", flush=True)
    write_table(f"speed-{group}", HEADER, map(_format_row, results))
    return all(result.is_target_met for result in results)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups", nargs="*", help=f"any of {', '.join(GROUPS)} (the default), or gpu"
    )
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - {*GROUPS, "gpu"}:
        parser.error(f"groups must be among {', '.join(GROUPS)}; got {unknown.pop()!r}")
    if len(groups) == 1:
        return int(not _run_group(groups[0]))
    # In one process, a group's thread pools would slow the next group's baselines, and
    # its memory would count towards the peak RSS of the next group's subprocesses.
    command = sys.executable, "-m", __package__
    exit_statuses = [subprocess.call([*command, group]) for group in groups]
    return int(any(exit_statuses))


if __name__ == "__main__":
    sys.exit(main())
