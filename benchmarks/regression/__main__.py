"""Compare the outputs and CPU times of the working tree with those of a git revision.

Both trees run the same cases through the public API, each in one persistent worker
process. The exit status is 1 if an output differs, or if a call takes more than 1.10
times the CPU time of the revision. The wording of messages and captions is not
compared. Time on an idle machine, and run `make clean` after editing a kernel that is
called from another file: numba's cache misses that change.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from . import manual, worker
from .comparison import compare_snapshots

ROOT = Path(__file__).parents[2]
MAX_TIME_RATIO = 1.10
N_RUNS = 5
# Among hundreds of calls, some exceed the ratio by noise alone. Such a call is judged
# by the median of this many runs, the first `N_RUNS` included.
N_CONFIRMATION_RUNS = 15

Workers = tuple[ProcessPoolExecutor, ProcessPoolExecutor]  # Revision, working tree.


def export_revision(revision: str) -> Path:
    """Export `revision` under build/ once, so that its numba cache stays valid."""
    git = "git", "-C", str(ROOT)
    command = *git, "rev-parse", "--verify", f"{revision}^{{commit}}"
    commit = subprocess.check_output(command, text=True).strip()
    tree = ROOT / "build" / "regression" / commit
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        staging_directory = mkdtemp(dir=tree.parent)
        archive = subprocess.check_output([*git, "archive", commit])
        subprocess.run(["tar", "-xC", staging_directory], input=archive, check=True)
        Path(staging_directory).rename(tree)
    return tree.resolve()


@contextmanager
def start_worker(tree: Path) -> Iterator[ProcessPoolExecutor]:
    """Start a process that imports the package from `tree`."""
    with TemporaryDirectory() as directory:
        arguments = tree, Path(directory).resolve()
        context = get_context("spawn")
        with ProcessPoolExecutor(1, context, worker.initialize, arguments) as executor:
            yield executor


def find_uncovered_names(tree: Path, case_names: list[str]) -> list[str]:
    """Return the names in the API reference of `tree` that no case name matches."""
    reference = (tree / "docs" / "api.rst").read_text("utf-8")
    public_names = re.findall(r"^   (?:\w+\.)?(\w+)$", reference, re.MULTILINE)
    return sorted(set(public_names) - set(re.findall(r"\w+", " ".join(case_names))))


def compare_outputs(workers: Workers, cases: dict[int, str]) -> Iterator[str]:
    """Print and yield the status of each case's outputs."""
    for index, name in cases.items():
        futures = [each.submit(worker.record_outputs, index) for each in workers]
        errors = [future.exception() for future in futures]
        if any(errors):
            status = "FAILED"
            details = f" (revision: {errors[0]!r}; working tree: {errors[1]!r})"
        else:
            status, details = compare_snapshots(*(each.result() for each in futures))
        print(f"{name}: {status}{details}", flush=True)
        yield status


def run_manual(
    executor: ProcessPoolExecutor, tree: Path, pattern: str
) -> Iterator[str]:
    """Run the manual and the examples of `tree`; print and yield each status."""
    for name, source in manual.collect_scripts(tree).items():
        if re.search(pattern, name):
            error = executor.submit(worker.run_script, name, source).exception()
            status = "FAILED" if error else "runs"
            print(f"{name}: {status}", *([repr(error)] if error else []), flush=True)
            yield status


def measure_medians(workers: Workers, call_name: str) -> tuple[float, float]:
    """Return the median CPU seconds of a call in each tree, from interleaved runs."""

    def time_both() -> list[float]:
        return [each.submit(worker.time_call, call_name).result() for each in workers]

    runs: list[list[float]] = []
    for n_runs in N_RUNS, N_CONFIRMATION_RUNS:
        runs += [time_both() for _ in range(n_runs - len(runs))]
        baseline_seconds, seconds = map(median, zip(*runs, strict=True))
        if seconds <= MAX_TIME_RATIO * baseline_seconds:
            break
    return baseline_seconds, seconds


def compare_times(workers: Workers, cases: dict[int, str]) -> Iterator[str]:
    """Print and yield the status of the CPU time of each call of each case."""
    for index, name in cases.items():
        futures = [each.submit(worker.warm_up_case, index) for each in workers]
        if errors := [error for each in futures if (error := each.exception())]:
            print(f"{name}: FAILED {errors}", flush=True)
            yield "FAILED"
            continue
        for call_name in futures[0].result():
            baseline_seconds, seconds = measure_medians(workers, call_name)
            ratio = seconds / baseline_seconds
            status = "SLOWER" if ratio > MAX_TIME_RATIO else "within time"
            times = f"{1000 * baseline_seconds:.4g} ms -> {1000 * seconds:.4g} ms"
            print(f"{name}, {call_name}: {status} ({times}, {ratio:.2f})", flush=True)
            yield status


def main() -> int:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("revision", help="the git revision to compare with")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--outputs", action="store_true", help="compare only outputs")
    mode.add_argument("--times", action="store_true", help="compare only CPU times")
    parser.add_argument(
        "--match", default="", metavar="REGEX", help="run the cases whose name matches"
    )
    arguments = parser.parse_args()
    try:
        tree = export_revision(arguments.revision)
    except subprocess.CalledProcessError:
        parser.error(f"git cannot export the revision {arguments.revision!r}")

    statuses: Counter[str] = Counter()
    with start_worker(tree) as baseline, start_worker(ROOT.resolve()) as current:
        names = baseline.submit(worker.list_cases).result()
        if uncovered_names := find_uncovered_names(tree, names):
            print("Public names without a case:", *uncovered_names)
            statuses["UNCOVERED"] = len(uncovered_names)
        cases = {
            i: name for i, name in enumerate(names) if re.search(arguments.match, name)
        }
        if not arguments.times:
            statuses.update(compare_outputs((baseline, current), cases))
            statuses.update(run_manual(current, tree, arguments.match))
        if not arguments.outputs:
            statuses.update(compare_times((baseline, current), cases))
    if not statuses:
        parser.error(f"no case name matches --match {arguments.match!r}")
    print(", ".join(f"{count} {status}" for status, count in statuses.items()))
    return int(any(status.isupper() for status in statuses))  # Failures are upper case.


if __name__ == "__main__":
    sys.exit(main())
