"""Candidate originals of each image, from its lowest spatial frequencies.

Two range searches follow each other: on DCT magnitudes, which no rotation or reflection
changes, and then on the tangent distance in each orientation, which discounts a small
crop. The radii depend on the query alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.fft import dctn

from ..._utils.parallel import split_range
from ..._utils.typing import BoolArray, FloatArray, IntArray
from ._signature import (
    COARSE_SIDE,
    N_ORIENTATIONS,
    ImageSignature,
    compute_orientation_indices,
)

# Gaussian samples on a grid, clear of the borders. Lengths are fractions of a side.
GRID_SIDE, GRID_EXTENT, GRID_SIGMA = 6, 0.33, 0.07
N_FREQUENCIES = 4
# As multiples of the query's RMS gradient plus NOISE_LEVELS gray levels.
INVARIANT_RADIUS, TANGENT_RADIUS = 0.85, 0.4
NOISE_LEVELS = 3
# This keeps the time linear where thousands of images share a template.
MAX_CANDIDATES = 512
BLOCK_SIZE = 128
ROUNDING_ERROR = 1e-5  # Of a dot product in float32.

_POSITIONS = (np.arange(COARSE_SIDE) + 0.5) / COARSE_SIDE - 0.5
_INVERSE_ORIENTATIONS = compute_orientation_indices(GRID_SIDE).argsort(axis=1)


def generate_candidates(
    signatures: Sequence[ImageSignature], is_eligible: BoolArray
) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield, for each image, the indices and orientations of earlier, similar images.

    The caller may update ``is_eligible[i]`` after it has received the item for image i.
    """
    n_images = len(signatures)
    grids = np.empty((n_images, GRID_SIDE**2), np.float32)
    # With the last column, a dot product with (x, 1) is (|x|² - distance²) / 2.
    invariants = np.empty((n_images, 3 * N_FREQUENCIES**2 + 1), np.float32)
    buffer = np.empty(min(BLOCK_SIZE, n_images) * n_images, np.float32)
    for block in split_range(n_images, BLOCK_SIZE):
        coarse = np.array([signature.coarse for signature in signatures[block]], float)
        samples = _sample_grid(coarse)
        grids[block] = samples[:, 0].reshape(len(coarse), -1)
        tangents = _compute_tangents(coarse[:, 0])
        bases = np.linalg.qr(tangents)[0].astype(np.float32)
        scales = np.linalg.norm(tangents, axis=(1, 2)) / GRID_SIDE
        scales += [NOISE_LEVELS * each.gray_level for each in signatures[block]]

        vectors = _compute_invariants(samples)
        half_norms = (vectors**2).sum(axis=1) / 2
        invariants[block] = np.column_stack([vectors, -half_norms])
        queries = np.column_stack([vectors, np.ones(len(vectors))]).astype(np.float32)
        products = buffer[: len(queries) * block.stop].reshape(len(queries), -1)
        np.matmul(queries, invariants[: block.stop].T, out=products)
        limits = (1 - ROUNDING_ERROR) * half_norms - (
            INVARIANT_RADIUS * scales
        ) ** 2 / 2
        for row, i in enumerate(range(block.start, block.stop)):
            is_near = products[row, :i] >= np.float32(limits[row])
            indices = np.flatnonzero(is_near & is_eligible[:i])
            references = grids.take(indices, axis=0)
            squares = _compute_tangent_squares(grids[i], bases[row], references).ravel()
            max_square = np.float32(TANGENT_RADIUS * GRID_SIDE * scales[row]) ** 2
            matches = np.flatnonzero(squares <= max_square)
            nearest = matches[squares[matches].argsort(kind="stable")[:MAX_CANDIDATES]]
            orientations, columns = np.divmod(nearest, len(indices))
            yield indices[columns], orientations


def _sample_grid(images: FloatArray) -> FloatArray:
    centers = np.linspace(-GRID_EXTENT, GRID_EXTENT, GRID_SIDE)[:, None]
    weights = np.exp(-(((_POSITIONS - centers) / GRID_SIGMA) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ images @ weights.T


def _compute_invariants(samples: FloatArray) -> FloatArray:
    """Return vectors whose distance bounds that of `samples` in any orientation."""
    spectra = dctn(samples, axes=(2, 3), norm="ortho") / GRID_SIDE
    spectra = spectra[..., :N_FREQUENCIES, :N_FREQUENCIES]
    # A reflection negates odd frequencies, and a transposition exchanges coefficients.
    unsigned = abs(spectra)
    unsigned[..., ::2, ::2] = spectra[..., ::2, ::2]
    pairs = unsigned, unsigned.swapaxes(2, 3)
    invariants = np.triu(np.maximum(*pairs)) + np.tril(np.minimum(*pairs), -1)
    return invariants.reshape(len(samples), -1)


def _compute_tangents(luma: FloatArray) -> FloatArray:
    """Return the grid's derivatives by a shift and a scale on each axis, as columns."""
    dy, dx = np.gradient(luma, axis=(1, 2))
    derivatives = np.array([dy, dx, 2 * _POSITIONS[:, None] * dy, 2 * _POSITIONS * dx])
    return np.stack([_sample_grid(x).reshape(len(luma), -1) for x in derivatives], 2)


def _compute_tangent_squares(
    query: FloatArray, basis: FloatArray, references: FloatArray
) -> FloatArray:
    """Return the squared distances to a plane, (N_ORIENTATIONS, n_references).

    The plane passes through `query`, and is spanned by the orthonormal `basis`.
    `references` is overwritten.
    """
    # Centring prevents cancellation, where the contrast is far below the intensity.
    references -= query[0]
    query = query - query[0]
    foot = query - basis @ (query @ basis)
    # Orienting the few vectors of the query inversely is cheaper than the references.
    vectors = np.vstack([2 * foot, basis.T])[:, _INVERSE_ORIENTATIONS]
    products = vectors.reshape(-1, len(query)) @ references.T
    products = products.reshape(len(vectors), N_ORIENTATIONS, len(references))
    squares = np.einsum("ij,ij->i", references, references) + foot @ foot
    return squares - products[0] - np.einsum("ijk,ijk->jk", products[1:], products[1:])
