"""The most probable classes of each sample."""

from typing import NamedTuple

import numpy as np

from .._utils.parallel import split_range
from .._utils.typing import FloatArray, IntArray


class Ranking(NamedTuple):
    """The most probable classes of each sample, in order. A code of -1 is no class."""

    codes: IntArray
    probabilities: FloatArray


def rank_classes(probabilities: FloatArray, top: int) -> Ranking:
    """Return the `top` classes of each row, without those of probability 0."""
    shape = len(probabilities), top
    ranking = Ranking(np.full(shape, -1), np.zeros(shape))
    for rows in split_range(len(probabilities), 2**16 // probabilities.shape[1]):
        block = probabilities[rows].copy()
        for rank in range(min(top, block.shape[1])):
            best = np.arange(len(block)), block.argmax(axis=1)
            ranking.probabilities[rows, rank] = block[best]
            ranking.codes[rows, rank] = np.where(block[best] > 0, best[1], -1)
            block[best] = 0
    return ranking
