"""How the time and memory of an end-to-end fit scale with the number of samples."""

import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from sklearn_ssgraph import LGCClassifier

from .data import make_noisy_subspaces, make_shifted_fashion_mnist, sample_labels
from .harness import Result, measure_seconds, write_table

DATASETS = {
    "noisy subspaces": make_noisy_subspaces,
    "shifted Fashion-MNIST": make_shifted_fashion_mnist,
}
SIZES = 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000


def run_benchmarks() -> Iterator[Result]:
    rows = []
    for name in DATASETS:
        # A separate process, so that the peak memory is that of the fit.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times, peak_bytes = pool.submit(_measure_fits, name).result()
        rows += [(name, size, f"{seconds:.3g}") for size, seconds in times.items()]
        yield Result(
            f"end-to-end fit, 1,000,000 × 128: {name}",
            "100,000 samples",
            times[1_000_000],
            times[100_000],
            1 / 15,
            f"{peak_bytes / 2**30:.1f} GiB above the input",
            peak_bytes <= 4 * 2**30,
        )
    write_table("growth", ("data", "samples", "seconds"), rows)


def _measure_fits(name: str) -> tuple[dict[int, float], int]:
    """Return the seconds for each size, and the peak bytes above the input."""
    X, y_true = DATASETS[name](SIZES[-1])
    y, initial_bytes = sample_labels(y_true), _read_memory_bytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak RSS.
    times = {
        size: measure_seconds(lambda n=size: LGCClassifier().fit(X[:n], y[:n]))
        for size in SIZES
    }
    return times, _read_memory_bytes("VmHWM") - initial_bytes


def _read_memory_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])
