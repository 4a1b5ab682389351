"""The labeling loop, with a simulated person: ``python -m benchmarks.loop``."""

from typing import NamedTuple

import joblib
import numpy as np

import sklearn_ssgraph as ssg
from sklearn_ssgraph import review

from . import loop_peers
from .features import HELD_OUT_COLLECTIONS, SELECTION_COLLECTIONS, load_features
from .harness import Rows, report_table

NAMES = SELECTION_COLLECTIONS + HELD_OUT_COLLECTIONS
SEEDS = range(loop_peers.N_SEEDS)
# The width of the interval is reported from this many labels.
MIN_LABELS_FOR_WIDTH = 200


class Rounds(NamedTuple):
    """The measurements after each batch, as arrays. Fractions are in percent."""

    n_labels: np.ndarray
    error: np.ndarray  # Of all labels; the given ones are correct.
    excess_confidence: np.ndarray  # Over the accuracy, on the classes with a label.
    estimate_error: np.ndarray
    is_covered: np.ndarray
    interval_width: np.ndarray


def simulate_loop(name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Follow `suggest_labels` up to a fifth of a set, in a row order from `seed`.

    Return the fields of `Rounds` as columns, and the labels in the order given.
    """
    X, y_true = load_features(name)
    order = np.random.default_rng(seed).permutation(len(X))
    X, y_true = X[order], y_true[order]
    y, rounds, answers = np.full(len(X), -1), [], []
    model = ssg.RankKNNGraph(random_state=seed).fit(X)
    for n_labels in loop_peers.list_label_counts(len(X)):
        batch = review.suggest_labels(model, n_labels - len(answers))
        y[batch] = y_true[batch]
        answers += y[batch].tolist()
        if rounds:
            model.relabel(y)
        else:
            model = ssg.AutoGraphClassifier(random_state=seed).fit(X, y)
        is_correct = model.transduction_ == y_true
        is_seen = (y < 0) & np.isin(y_true, model.classes_)
        accuracy, estimate = is_correct[y < 0].mean(), review.estimate_accuracy(model)
        fractions = (
            1 - is_correct.mean(),
            (model.confidence_ - is_correct)[is_seen].mean(),
            estimate.accuracy - accuracy,
            estimate.low <= accuracy <= estimate.high,
            estimate.high - estimate.low,
        )
        rounds.append((n_labels, *100 * np.array(fractions)))
    return np.array(rounds), np.array(answers)


def count_labels_needed(rounds: Rounds, error: float) -> float:
    """Interpolate where the mean error first falls to `error`; NaN if it never does."""
    counts, errors = rounds.n_labels[0], rounds.error.mean(axis=0)
    if errors.min() > error:
        return np.nan
    stop = np.argmax(errors <= error) + 1
    return float(np.interp(-error, -errors[:stop][-2:], counts[:stop][-2:]))


def compare_errors(rounds_by_name: dict[str, Rounds]) -> Rows:
    peers, ratios = list(loop_peers.PEERS), []
    yield "Data", "Labels", *peers, "``suggest_labels``", "Labels to match", "Ratio"
    for name, rounds in rounds_by_name.items():
        peer_errors = [
            np.mean([loop_peers.run_peer_loop(name, peer, s)[1][-1] for s in seeds])
            for peer in peers
            for seeds in [range(loop_peers.count_peer_seeds(peer))]
        ]
        budget = int(rounds.n_labels[0, -1])
        n_needed = count_labels_needed(rounds, min(peer_errors))
        ratios.append(budget / n_needed)
        errors = (f"{e:.2f}" for e in (*peer_errors, rounds.error[:, -1].mean()))
        yield name, budget, *errors, f"{n_needed:.0f}", f"{ratios[-1]:.2f}"
    mean_ratio = np.exp(np.mean(np.log(ratios)))
    yield "Geometric mean", *[""] * (len(peers) + 3), f"{mean_ratio:.2f}"


def compare_discovery(name: str, answers: list[np.ndarray]) -> Rows:
    counts = loop_peers.DISCOVERY_LABEL_COUNTS
    yield f"Classes of {name} found", *(f"{count} labels" for count in counts)
    n_found = [[len(set(each[:count])) for count in counts] for each in answers]
    yield "``suggest_labels``", *np.mean(n_found, axis=0)
    n_found = [loop_peers.count_farthest_first_classes(name, seed) for seed in SEEDS]
    yield "farthest-first traversal", *np.mean(n_found, axis=0)


def evaluate_estimates(rounds_by_name: dict[str, Rounds]) -> Rows:
    yield (
        "Data",
        "Confidence minus accuracy",
        "Its mean magnitude",
        "Mean error of the estimate",
        "Rounds within the interval",
        f"Median width from {MIN_LABELS_FOR_WIDTH} labels",
    )
    for name, rounds in rounds_by_name.items():
        yield (
            name,
            rounds.excess_confidence.mean(),
            abs(rounds.excess_confidence).mean(),
            abs(rounds.estimate_error).mean(),
            rounds.is_covered.mean(),
            np.median(rounds.interval_width[rounds.n_labels >= MIN_LABELS_FOR_WIDTH]),
        )


def main() -> None:
    rounds_by_name, answers_by_name = {}, {}
    for name in NAMES:
        calls = (joblib.delayed(simulate_loop)(name, seed) for seed in SEEDS)
        tables, answers_by_name[name] = zip(*joblib.Parallel(-1)(calls), strict=True)
        rounds_by_name[name] = Rounds(*np.moveaxis(tables, -1, 0))
    for table, rows in {
        "errors": compare_errors(rounds_by_name),
        "discovery": compare_discovery("plankton", answers_by_name["plankton"]),
        "estimates": evaluate_estimates(rounds_by_name),
    }.items():
        report_table(f"loop-{table}", next(rows), rows)


if __name__ == "__main__":
    main()
