"""Post-training int8 quantization of a linear layer, without calibration data."""

import numpy as np
from scipy.linalg import hadamard

from ..._utils.typing import Array, FloatArray

# An orthogonal transform of blocks of channels, applied to activations and weights
# alike. It spreads an outlier over its block, as in QuaRot (Ashkboos et al. 2024).
BLOCK_SIZE = 32
HADAMARD = hadamard(BLOCK_SIZE, np.float32) / np.float32(BLOCK_SIZE**0.5)
_TINY = np.float32(1e-12)


def compute_smoothing_factors(weight: FloatArray) -> FloatArray:
    """Return the factor of each input channel to move from `weight` to its input.

    This is SmoothQuant (Xiao et al. 2023) at α = 1/2, for standardised inputs.
    """
    return np.sqrt(np.linalg.norm(weight, axis=0) + _TINY)


def rotate_channels(weight: FloatArray) -> FloatArray:
    """Return the weight for inputs whose blocks are multiplied by `HADAMARD`."""
    return (weight.reshape(-1, BLOCK_SIZE) @ HADAMARD).reshape(weight.shape)


def quantize_weight(weight: FloatArray) -> tuple[Array, FloatArray]:
    """Return int8 values of shape (n_inputs, n_outputs), and each output's scale.

    An x86 CPU without VNNI adds the products of two adjacent inputs in a saturating
    int16. The usual remedy is 7-bit weights. Bounding the sum of each pair by 128 is as
    safe, since 255 × 128 < 2¹⁵, and halves the squared error.
    """
    pair_sums = weight[:, ::2] + weight[:, 1::2]
    bounds = np.maximum(abs(weight).max(axis=1), abs(pair_sums).max(axis=1))
    scales = bounds / np.float32(127) + _TINY
    return np.rint(weight.T / scales).astype(np.int8), scales
