"""Score image pairs by descriptor matching and RANSAC over similarity transforms."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels import allocate_aligned, as_readonly
from ..._kernels.matching import N_MATCHES, match_descriptors, run_ransac
from ..._kernels.simd import LANES, SQUARED_7BIT, TILE_ROWS
from ..._neighbors import EncodedVectors, Panels
from ..._utils.parallel import raise_if_cancelled
from ..._utils.typing import FloatArray, IntArray, Seed
from ..._utils.validation import (
    check_generator,
    check_integer,
    check_real,
    is_real,
    raise_invalid_parameter,
    to_value_list,
)
from ._features import ComplexArray, LocalFeatures

MAX_TRIALS = 1_000_000


class RansacResult(NamedTuple):
    """The similarity transform ``z x + c`` with the most inliers."""

    n_inliers: int
    coefficients: ComplexArray  # z and c.
    coordinates: FloatArray  # Of the keypoints and their matches; see `run_ransac`.


class RansacMatcher:
    """Pairwise matching, with validated parameters.

    All pairs share the RANSAC `samples`, so a score depends only on its two images.
    """

    def __init__(
        self, n_trials: int, scale_range: object, radius: float, random_state: Seed
    ) -> None:
        n_trials = check_integer("n_trials", n_trials, high=MAX_TRIALS)
        check_real("radius", radius, 0)
        bounds = (0, np.inf) if scale_range is None else scale_range
        scales = to_value_list("scale_range", bounds)
        is_pair = len(scales) == 2 and all(map(is_real, scales))
        if not (is_pair and 0 <= scales[0] <= scales[1]):
            expected = "None or two numbers (low, high) with 0 <= low <= high"
            raise_invalid_parameter("scale_range", scale_range, expected)
        self.limits = float(scales[0]), float(scales[1]), float(radius)
        self.samples = check_generator(random_state).random((n_trials, 2))

    def match(
        self, query: LocalFeatures, references: Iterable[LocalFeatures]
    ) -> Iterator[tuple[int, RansacResult, RansacResult]]:
        """Yield each reference's index, and the results from `query` to it and back.

        A pair is skipped if either image has no keypoints.
        """
        descriptors, sources = query.decode_keypoints()
        if not len(sources):
            return
        panels = Panels(EncodedVectors.from_values(descriptors), SQUARED_7BIT)
        for index, reference in enumerate(references):
            raise_if_cancelled()
            descriptors, targets = reference.decode_keypoints()
            if len(targets):
                matches = _find_matches(panels, len(sources), descriptors)
                forward = self._estimate_transform(sources, targets, matches[0])
                backward = self._estimate_transform(targets, sources, matches[1])
                yield index, forward, backward

    def _estimate_transform(
        self, sources: ComplexArray, targets: ComplexArray, matches: IntArray
    ) -> RansacResult:
        coordinates = np.empty((2 + 2 * N_MATCHES, len(sources)), np.float32)
        coefficients = np.zeros(2, complex)
        # A minimal sample is two distinct keypoints.
        samples = as_readonly(self.samples if len(sources) > 1 else self.samples[:0])
        n_inliers = run_ransac(
            sources, targets, matches, samples, self.limits, coordinates, coefficients
        )
        return RansacResult(n_inliers, coefficients, coordinates)


def _find_matches(
    panels: Panels, n_packed: int, descriptors: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the packed matches from the rows of `panels` to `descriptors` and back."""
    n_lanes = len(panels.words) * LANES
    forward = np.empty((n_packed, N_MATCHES), np.int32)
    backward = np.empty((len(descriptors), N_MATCHES), np.int32)
    match_descriptors(
        *panels.get_query_words(EncodedVectors.from_values(descriptors)),
        as_readonly(panels.words),
        as_readonly(panels.offsets),
        allocate_aligned((TILE_ROWS, LANES), np.float64),
        allocate_aligned((TILE_ROWS, n_lanes), np.int32),
        allocate_aligned((N_MATCHES * n_lanes,), np.int32),
        backward,
        forward,
    )
    return forward, backward
