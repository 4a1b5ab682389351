"""Match one image pair: RANSAC, then least-squares refinement on the inliers."""

from typing import Any, NamedTuple

import numpy as np

from ..._io.images import FULL_SIZE, check_images
from ..._utils.parallel import Workers
from ..._utils.typing import FloatArray
from ..._utils.validation import check_workers
from .._base import check_edge_parameters
from ._builder import StructuralSimilarityGraph, build_stages
from ._features import ComplexArray
from ._ransac import RansacResult

N_REFINEMENTS = 3


class Match(NamedTuple):
    """The result of matching two images. Points are (x, y) in the input images.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import match_images
    >>> score, transform, inliers = match_images(data.camera(), data.camera())
    >>> transform.shape, inliers.shape == (score, 2, 2)
    ((3, 3), True)
    """

    score: int
    """The number of inliers, as in a graph's `similarity_`."""
    transform: FloatArray
    """The 3 × 3 matrix that maps (x, y, 1) in the first image to the second."""
    inliers: FloatArray
    """Shape (score, 2, 2): each inlier's point in the first image and in the second."""


def match_images(first: object, second: object, **settings: Any) -> Match:
    """Estimate the similarity transform between two images, by dense SIFT and RANSAC.

    Parameters
    ----------
    first, second : array, Pillow image or path
        The two images.
    **settings : dict
        Parameters of :class:`StructuralSimilarityGraph`, such as `size`.

    Returns
    -------
    match : :class:`~sklearn_ssgraph.Match`
        The `score`, the `inliers`, and the `transform`, which is fitted to them by
        least squares. It is a similarity transform between the resized images. Without
        inliers, the score is 0 and the transform is the identity.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import match_images
    >>> photo = data.camera()
    >>> match = match_images(photo[:400, :400], photo[32:432, 64:464])
    >>> (match.transform[:2, 2] / 16).round() * 16
    array([-64., -32.])
    """
    graph = StructuralSimilarityGraph(**settings)
    # These have no effect on one pair, but invalid values raise as they do in `fit`.
    check_edge_parameters(graph)
    check_workers(graph)
    extractor, matcher = build_stages(graph, FULL_SIZE)
    images = check_images(
        [first, second], image_shape=graph.image_shape, pixel_range=graph.pixel_range
    ).fit_pixel_range(Workers())
    source, target = extractor.extract(images, Workers()).local_features
    for _, result, _ in matcher.match(source, [target]):
        if result.n_inliers:
            factors = np.array([source.resize_factors, target.resize_factors])
            return _refine_match(result, factors, graph.radius, graph.step)
    return Match(0, np.eye(3), np.empty((0, 2, 2)))


def _refine_match(
    result: RansacResult, resize_factors: FloatArray, radius: float, step: int
) -> Match:
    """Refit the transform by least squares, and convert to input pixel coordinates."""
    points = result.coordinates[::2] + 1j * result.coordinates[1::2].astype(float)
    sources, candidates = points[0], points[1:]
    z, c = result.coefficients

    def find_correspondences(threshold: float) -> tuple[ComplexArray, FloatArray]:
        """Pair each source with its best match within `threshold`; sort by error."""
        errors = abs(candidates - (z * sources + c))
        order = errors.min(axis=0).argsort(kind="stable")
        ranks = (errors > threshold * 1.0001).argmin(axis=0)[order]
        return np.array([sources[order], candidates[ranks, order]]), errors.min(axis=0)

    pairs = inliers = find_correspondences(radius)[0][:, : result.n_inliers]
    for _ in range(N_REFINEMENTS):
        design = np.column_stack([pairs[0], np.ones(pairs.shape[1])])
        z, c = np.linalg.lstsq(design, pairs[1], rcond=None)[0]
        pairs, errors = find_correspondences(max(radius, step))
        pairs = pairs[:, : max((errors <= max(radius, step)).sum(), 2)]

    matrix = np.array([[z.real, -z.imag, c.real], [z.imag, z.real, c.imag], [0, 0, 1]])
    # Resizing scales about the corner of the first pixel, which is (-0.5, -0.5).
    resize_first, resize_second = (
        np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        for x, y in resize_factors
    )
    transform = np.linalg.inv(resize_second) @ matrix @ resize_first
    resized = np.stack([inliers.real.T, inliers.imag.T], axis=2)
    return Match(result.n_inliers, transform, (resized + 0.5) / resize_factors - 0.5)
