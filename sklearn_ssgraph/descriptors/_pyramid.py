"""Spatial pyramids (Lazebnik et al.): level l has ``2**l`` × ``2**l`` cells."""

import numpy as np

from .._utils.typing import Array, FloatArray, IntArray

MAX_LEVELS = 6


def get_grid_size(levels: int) -> int:
    """Return the number of cells along each axis of the finest level."""
    return 1 << (levels - 1)


def compute_pyramid_histograms(
    bins: IntArray,
    positions: FloatArray,
    n_bins: int,
    levels: int,
    weights: FloatArray | None = None,
) -> Array:
    """Return each cell's histogram of `bins`, given (y, x) `positions` in [0, 1)."""
    size = get_grid_size(levels)
    row, column = (positions * size).astype(np.intp).clip(0, size - 1).T
    indices = (row * size + column) * n_bins + bins
    finest = np.bincount(indices, weights, size * size * n_bins)
    return pool_levels(finest.reshape(size, size, n_bins))


def pool_levels(grid: Array) -> Array:
    """Sum the finest cells, (..., size, size, n_bins), to (..., n_cells, n_bins).

    Cells are ordered by level, row and column.
    """
    grids = [grid]
    while grid.shape[-2] > 1:
        grid = grid[..., ::2, :, :] + grid[..., 1::2, :, :]
        grid = grid[..., ::2, :] + grid[..., 1::2, :]
        grids.append(grid)
    shape = *grid.shape[:-3], -1, grid.shape[-1]
    return np.concatenate([level.reshape(shape) for level in grids[::-1]], axis=-2)


def compute_cell_weights(levels: int) -> FloatArray:
    """Return the pyramid match kernel's weights, (n_cells, 1); the levels' sum to 1."""
    level = np.arange(levels)
    return (2.0 ** (np.maximum(level, 1) - levels)).repeat(4**level)[:, None]
