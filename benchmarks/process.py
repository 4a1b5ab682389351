"""Process latency: the time to a first result, and the time to handle SIGINT."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from .harness import Result, measure_seconds

FIRST_RESULT_SCRIPT = """
import numpy as np
from {module} import {name}
y = np.full(500, -1)
y[:50] = np.arange(50) % 5
{name}({options}).fit(np.random.default_rng(0).random((500, 64)), y)
"""
LONG_FIT_SCRIPT = """
import signal, numpy as np, sklearn_ssgraph as ssg
from benchmarks.data import make_noisy_subspaces, sample_labels
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = make_noisy_subspaces(1_000_000)
y = sample_labels(y)
ssg.LGCClassifier().fit(X[:20_000], y[:20_000])
while print(flush=True) is None:
    try:
        while True:
            ssg.LGCClassifier().fit(X, y)
    except KeyboardInterrupt:
        pass
"""
# Seconds from the start of a fit to its SIGINT.
INTERRUPT_DELAYS = 0.3, 1, 2, 4, 7, 12, 20, 30


def run_benchmarks() -> Iterator[Result]:
    script = FIRST_RESULT_SCRIPT.format(
        module="sklearn_ssgraph", name="LGCClassifier", options=""
    )
    baseline_script = FIRST_RESULT_SCRIPT.format(
        module="sklearn.semi_supervised", name="LabelSpreading", options="kernel='knn'"
    )

    def run_with_empty_cache() -> None:
        with TemporaryDirectory() as cache_directory:
            _run_script(script, NUMBA_CACHE_DIR=cache_directory)

    name, baseline = "first result on 500 samples", "LabelSpreading"
    baseline_seconds = measure_seconds(lambda: _run_script(baseline_script), 5)
    seconds = measure_seconds(lambda: _run_script(script), 5)
    yield Result(name, baseline, seconds, baseline_seconds, 1 / 2)
    seconds = measure_seconds(run_with_empty_cache, 1)
    yield Result(
        f"{name}, with compilation", baseline, seconds, baseline_seconds, 1 / 15
    )
    yield Result(
        "Ctrl-C latency in a fit of 1,000,000",
        "fixed limit",
        max(_measure_interrupt_latencies()),
        2,
        1,
        f"maximum of {len(INTERRUPT_DELAYS)} trials",
    )


def _run_script(script: str, **environment: str) -> None:
    command = [sys.executable, "-W", "ignore", "-c", script]
    subprocess.run(command, env=os.environ | environment, check=True)


def _measure_interrupt_latencies() -> Iterator[float]:
    """Yield the seconds from SIGINT to the end of the fit, for each delay."""
    command = [sys.executable, "-c", LONG_FIT_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            for delay in INTERRUPT_DELAYS:
                time.sleep(delay)
                start = time.perf_counter()
                process.send_signal(signal.SIGINT)
                process.stdout.readline()
                yield time.perf_counter() - start
        finally:
            process.kill()
