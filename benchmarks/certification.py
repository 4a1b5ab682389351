"""Decisions from no labels to a certificate: ``python -m benchmarks.certification``."""

import inspect
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.stats import gmean

from sklearn_ssgraph._io.cache import compute_code_key

from . import certification_baseline as baseline
from . import certification_workspace as ours
from .certification_features import TransformersEmbedding
from .certification_runs import MAX_ERROR, Run
from .data import MEMORY, load_collection
from .harness import Rows, report_table

# Both sides were tuned on the first two, and neither on the others.
NAMES = "pets", "trashnet", "cifar100", "eth80"
SEEDS = range(5)
# The extraction is timed on samples of these sizes; their difference omits the set-up.
SAMPLE_SIZES = 8, 32
HEADER = (
    "Data",
    "Method",
    "Decisions before the audit",
    "Of the baseline",
    "With the audit",
    "Of the baseline",
    "Failed audits",
    "False certificates",
    "Extraction, s",
    "Updates, s",
)
SIMULATORS = {
    "baseline": baseline.simulate_baseline,
    "default": partial(ours.simulate_workspace, has_names=False),
    "class names": partial(ours.simulate_workspace, has_names=True),
}
EXTRACTORS = {
    "baseline": TransformersEmbedding().transform,
    "default": partial(ours.extract_features, has_names=False),
    "class names": partial(ours.extract_features, has_names=True),
}
MAX_RATIOS = {"default": 0.7, "class names": 0.5}


@MEMORY.cache
def _simulate_cached_run(method: str, name: str, seed: int, *code_keys: str) -> Run:
    return SIMULATORS[method](name, seed=seed)


def simulate_run(method: str, name: str, seed: int) -> Run:
    """Return one run, which is cached until the package or its simulation changes."""
    source = inspect.getsource(baseline if method == "baseline" else ours)
    return _simulate_cached_run(method, name, seed, source, compute_code_key())


def measure_seconds_per_image(extract: Callable[[Sequence[str]], object]) -> float:
    """Return the CPU time of one more image, on a sample of all collections."""
    paths = np.concatenate([load_collection(name).paths for name in NAMES])
    paths = np.random.default_rng(0).permutation(paths).tolist()
    extract(paths[:1])
    seconds = []
    for size in SAMPLE_SIZES:
        start = time.process_time()
        extract(paths[:size])
        seconds.append(time.process_time() - start)
    return float(np.diff(seconds)[0] / np.diff(SAMPLE_SIZES)[0])


def _generate_rows() -> Rows:
    seconds = {method: measure_seconds_per_image(f) for method, f in EXTRACTORS.items()}
    ratios: dict[str, list[np.ndarray]] = {method: [] for method in SIMULATORS}
    for name in NAMES:
        n_images, counts = len(load_collection(name).paths), {}
        for method in SIMULATORS:
            runs = Run(*np.transpose([simulate_run(method, name, s) for s in SEEDS]))
            counts[method] = np.mean(
                [runs.n_decisions_before, runs.n_decisions], axis=1
            )
            # A mean of 0 would make the geometric mean 0, so it counts as one decision.
            ratio = counts[method].clip(1) / counts["baseline"].clip(1)
            ratios[method].append(ratio)
            yield (
                name,
                method,
                f"{counts[method][0]:.0f}",
                f"{ratio[0]:.1%}",
                f"{counts[method][1]:.0f}",
                f"{ratio[1]:.1%}",
                int(np.sum(runs.n_failed_audits)),
                int(np.sum(runs.error > MAX_ERROR)),
                f"{n_images * seconds[method]:.0f}",
                f"{np.mean(runs.update_seconds):.0f}",
            )
    for method, max_ratio in MAX_RATIOS.items():
        before, total = gmean(ratios[method])
        target = f"target {max_ratio:.0%}" + ", MISSED" * int(before > max_ratio)
        cells = "", f"{before:.1%} ({target})", "", f"{total:.1%}"
        yield "Geometric mean", method, *cells, *[""] * 4


if __name__ == "__main__":
    report_table("certification", HEADER, _generate_rows())
