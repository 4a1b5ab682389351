"""Simulated audits of 2,500 labels: ``python -m benchmarks.audit``."""

import numpy as np

from sklearn_ssgraph.review import Audit

from .harness import Rows, report_table

N_SAMPLES, N_SIMULATIONS, MAX_ATTEMPTS = 2500, 2000, 5
# The limit of 5% is 125 labels.
ERROR_COUNTS = 0, 25, 62, 126


def run_audits(n_errors: int, seed: int) -> tuple[int, int]:
    """Audit until one passes. Return the first audit's draws, and the attempts made."""
    rng, draw_counts = np.random.default_rng(seed), []
    y_true = (np.arange(N_SAMPLES) >= N_SAMPLES - n_errors).tolist()
    for attempt in range(1, MAX_ATTEMPTS + 1):
        # Errors stay uncorrected, so that a set past the limit remains past it.
        audit = Audit(np.zeros(N_SAMPLES, bool), attempt=attempt, random_state=rng)
        while len(indices := audit.draw_indices(100)):
            for index in indices.tolist():
                audit.record_label(index, y_true[index])
        draw_counts.append(audit.n_draws)
        if audit.status == "certified":
            return draw_counts[0], attempt
    return draw_counts[0], MAX_ATTEMPTS + 1


def _generate_rows() -> Rows:
    for n_errors in ERROR_COUNTS:
        results = [run_audits(n_errors, seed) for seed in range(N_SIMULATIONS)]
        draws, attempts = np.transpose(results)
        rates = (f"{np.mean(attempts <= limit):.2%}" for limit in (1, MAX_ATTEMPTS))
        yield f"{n_errors / N_SAMPLES:.2%}", f"{np.median(draws):.0f}", *rates


if __name__ == "__main__":
    header = "Wrong labels", "Median draws, first audit", "Certified at once"
    report_table("audit", (*header, f"In {MAX_ATTEMPTS} attempts"), _generate_rows())
