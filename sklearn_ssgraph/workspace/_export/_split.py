"""A stratified split that keeps each group on one side.

Groups of a single class are selected by subset sum, which is exact. Groups that span
classes are selected first, by local search on the cost that subset sum can then attain.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..._utils.sparse import split_by_group
from ..._utils.typing import BoolArray, FloatArray, IntArray

N_RESTARTS = 30
TOLERANCE = 1e-9  # A smaller change in cost is rounding, and could cause a cycle.


def select_validation_samples(
    codes: IntArray, groups: IntArray, fraction: float, rng: np.random.Generator
) -> BoolArray:
    """Return a mask of whole `groups`, with about `fraction` of each class in `codes`.

    Both arrays number from 0 without gaps. Every class keeps a training sample. Next in
    priority is a validation sample for each class, and then the fraction.
    """
    class_sizes = np.bincount(codes)
    members = split_by_group(groups)
    members = [members[i] for i in rng.permutation(len(members))]
    pure: list[list[IntArray]] = [[] for _ in class_sizes]
    mixed, mixed_counts = [], []
    for indices in members:
        if len(counts := Counter(codes[indices].tolist())) == 1:
            pure[codes[indices[0]]].append(indices)
        else:
            mixed.append(indices)
            mixed_counts.append(counts)
    # More than the sum of all deviations, so that the priorities are strict.
    penalty = float(len(codes))
    solvers = [
        _ClassSolver(class_groups, size, fraction, penalty)
        for class_groups, size in zip(pure, class_sizes.tolist(), strict=True)
    ]
    costs = [solver.costs.tolist() for solver in solvers]
    is_validation = np.zeros(len(codes), bool)
    for i in _select_mixed_groups(mixed_counts, costs, fraction, rng):
        is_validation[mixed[i]] = True
    mixed_totals = np.bincount(codes[is_validation], minlength=len(class_sizes))
    for solver, mixed_total in zip(solvers, mixed_totals, strict=True):
        for indices in solver.select_groups(mixed_total):
            is_validation[indices] = True
    return is_validation


class _ClassSolver:
    """The best subset of one class's pure groups, for any count from mixed groups.

    ``costs[m]`` is the least cost if mixed groups put m of its samples in validation.
    """

    def __init__(
        self, groups: list[IntArray], size: int, fraction: float, penalty: float
    ) -> None:
        self._groups = groups
        self._last_groups = _solve_subset_sums(list(map(len, groups)))
        sums = np.array(sorted(self._last_groups))
        target = fraction * size
        mixed_totals = np.arange(size - sums[-1] + 1)[:, None]
        # The cost is unimodal, so the best sum is adjacent to the ideal one.
        ideal = np.clip(target, 1, max(size - 1, 1)) - mixed_totals
        candidates = sums.take(sums.searchsorted(ideal) - np.arange(2), mode="clip")
        totals = mixed_totals + candidates
        costs = (totals - target) ** 2 / size + penalty * (totals == 0)
        costs[totals == size] = np.inf
        self.costs: FloatArray = costs.min(axis=1)
        self._best_sums = candidates[np.arange(len(costs)), costs.argmin(axis=1)]

    def select_groups(self, mixed_total: int) -> Iterator[IntArray]:
        """Yield the groups that attain ``costs[mixed_total]``."""
        remainder = self._best_sums[mixed_total]
        while remainder:
            yield (group := self._groups[self._last_groups[remainder]])
            remainder -= len(group)


def _solve_subset_sums(sizes: Sequence[int]) -> dict[int, int]:
    """Return each attainable sum, with the last index of the first subset that has it.

    This is dynamic programming on a bit set. It prefers early items whatever their
    size, so shuffled `sizes` give a random sample.
    """
    last_indices, attained = {0: -1}, 1
    for i, size in enumerate(sizes):
        added = attained << size & ~attained
        attained |= added
        while added:
            last_indices[total := added.bit_length() - 1] = i
            added ^= 1 << total
    return last_indices


def _select_mixed_groups(
    group_counts: list[Counter[int]],
    costs: list[list[float]],
    fraction: float,
    rng: np.random.Generator,
) -> IntArray:
    """Return the groups at the best local minimum of `costs`, from random starts."""
    best_cost, best = np.inf, np.zeros(len(group_counts), bool)
    lower_bound = sum(map(min, costs))
    for _ in range(N_RESTARTS):
        is_selected = rng.random(len(group_counts)) < fraction
        cost = _descend(is_selected, group_counts, costs)
        if cost < best_cost:
            best_cost, best = cost, is_selected
        if cost <= lower_bound:
            break
    return np.flatnonzero(best)


def _descend(
    is_selected: BoolArray, group_counts: list[Counter[int]], costs: list[list[float]]
) -> float:
    """Flip entries of `is_selected` while that lowers the cost, and return it."""
    totals = [0] * len(costs)
    for i in np.flatnonzero(is_selected).tolist():
        for code, count in group_counts[i].items():
            totals[code] += count
    has_changed = True
    while has_changed:
        has_changed = False
        for i, counts in enumerate(group_counts):
            sign = -1 if is_selected[i] else 1
            old = sum(costs[code][totals[code]] for code in counts)
            new = sum(costs[c][totals[c] + sign * n] for c, n in counts.items())
            if new < old - TOLERANCE:
                is_selected[i], has_changed = sign > 0, True
                for code, count in counts.items():
                    totals[code] += sign * count
    return sum(table[total] for table, total in zip(costs, totals, strict=True))
