"""Wall-clock timing, benchmark results, and the CSV tables of the manual."""

import csv
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

TABLE_DIRECTORY = Path(__file__).parents[1] / "docs" / "tables"

Rows = Iterator[tuple[Any, ...]]


class Result(NamedTuple):
    """The times of one benchmark and of its baseline, measured in the same run."""

    name: str
    baseline: str
    seconds: float
    baseline_seconds: float
    min_speedup: float  # The target for baseline_seconds / seconds.
    note: str = ""
    meets_constraints: bool = True  # The conditions other than time, such as recall.

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.seconds

    @property
    def is_target_met(self) -> bool:
        return self.meets_constraints and self.speedup >= self.min_speedup


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def write_table(name: str, header: Sequence[str], rows: Iterable[Sequence]) -> None:
    """Overwrite the manual's table `name`."""
    path = TABLE_DIRECTORY / f"{name}.csv"
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def report_table(
    name: str | None, header: Sequence[str], rows: Iterable[Sequence]
) -> None:
    """Print each row, with floats to one decimal; write the table if `name` is set."""
    print("", " | ".join(header), sep="\n")
    table = []
    for row in rows:
        table.append(
            [f"{cell:.1f}" if isinstance(cell, float) else cell for cell in row]
        )
        print(*table[-1], sep=" | ", flush=True)
    if name:
        write_table(name, header, table)


def measure_seconds(function: Callable[[], object], n_repeats: int = 3) -> float:
    """Return the minimum time of `n_repeats` warm runs, or of more to total 0.5 s.

    That outlasts the busy-waiting of thread pools from earlier calls. A first run of
    over 8 s is the only run, because its warm-up time is negligible.
    """
    times: list[float] = []
    while len(times) <= n_repeats or sum(times) < 0.5:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        if times[0] > 8:
            return times[0]
    return min(times[1:])
