"""The linear learners: ridge and logistic regression, and a Gaussian mixture."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..._utils.parallel import Workers, split_range
from ..._utils.typing import Array, CSRArray, FloatArray
from ._representation import Inputs

# The weight of the prior in each estimate, relative to the mean of what it shrinks: of
# the variances in a covariance, and of the class sizes in a class proportion.
SHRINKAGE = 0.15
# The L2 penalty of the logistic regression, on rows with an RMS norm of 1.
LOGISTIC_PENALTY = 0.02
N_EM_STEPS, N_LBFGS_STEPS = 5, 12
# The E-step's weights on the log-likelihood, which is tempered as classes are not
# Gaussian, on the log class sizes, and on a point's influence on its own class mean.
LIKELIHOOD_WEIGHT, SIZE_WEIGHT, INFLUENCE_WEIGHT = 0.45, 1.5, 2
# Scores are computed for this many samples × classes at a time, which fit in a cache.
BLOCK_SIZE = 2**17


class LinearModel(NamedTuple):
    """Class scores that are affine in a sample's point and in its context."""

    point_coef: FloatArray
    context_coef: FloatArray
    intercept: FloatArray

    def score(self, inputs: Inputs) -> FloatArray:
        scores = inputs.points @ self.point_coef
        scores += inputs.contexts @ self.context_coef
        scores += self.intercept
        return scores


class Mixture(NamedTuple):
    """The log-likelihoods ``points @ coef``, and the class sizes."""

    coef: FloatArray
    sizes: FloatArray
    mean_scales: FloatArray  # The factors that gave the means one norm.


def fit_ridge(contexts: FloatArray, Y: CSRArray, variances: FloatArray) -> FloatArray:
    """Return the coefficients of a ridge regression on columns with these `variances`.

    A context has little noise, so it is whitened fully.
    """
    scales = (variances + SHRINKAGE * variances.mean()) ** -0.5
    scales = _normalize_scales(scales, variances)
    rows = (contexts - contexts.mean(axis=0)) * scales
    gram = (rows.T @ rows).astype(float) + SHRINKAGE * np.eye(len(scales))
    # NumPy's solver, since SciPy's BLAS has a second thread pool that would compete.
    coef = np.linalg.solve(gram, (Y.T @ rows).T) * scales[:, None]
    return coef.astype(np.float32)


def fit_logistic(
    points: FloatArray, Y: CSRArray, scales: FloatArray, variances: FloatArray
) -> LinearModel:
    """Fit a logistic regression that penalises ``coef / scales``, stopping early.

    At the mean of the points, it predicts the proportions of the one-hot labels `Y`.
    """
    scales, origin = _normalize_scales(scales, variances), points.mean(axis=0)
    rows, targets = (points - origin) * scales, Y.nonzero()
    log_prior = np.log(Y.mean(axis=0), dtype=np.float32)

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        coef = parameters.reshape(len(scales), -1).astype(np.float32)
        residuals = apply_softmax(rows @ coef + log_prior)
        loss = LOGISTIC_PENALTY / 2 * float(parameters @ parameters)
        loss -= np.log(residuals[targets]).sum(dtype=float)
        residuals[targets] -= 1
        return loss, (rows.T @ residuals).ravel() + LOGISTIC_PENALTY * parameters

    start = np.zeros(len(scales) * Y.shape[1])
    options = {"maxiter": N_LBFGS_STEPS, "maxcor": 3}
    result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options)
    coef = result.x.reshape(len(scales), -1).astype(np.float32) * scales[:, None]
    return LinearModel(coef, np.zeros_like(coef), log_prior - origin @ coef)


def _normalize_scales(scales: FloatArray, variances: FloatArray) -> FloatArray:
    """Return `scales` that give columns of these `variances` an RMS row norm of 1."""
    return (scales / np.sqrt(scales**2 @ variances)).astype(np.float32)


def fit_mixtures(
    points: FloatArray,
    logits: FloatArray,
    offsets: FloatArray,
    Y: CSRArray,
    workers: Workers,
) -> list[Mixture]:
    """Run EM for Gaussians with a shared covariance, and return every M-step.

    EM starts from `logits`, which it overwrites, and adds `offsets` to those of each
    E-step. The first points have the fixed responsibilities `Y`. The means
    are scaled to one Mahalanobis norm, so no class gains from being central.
    """
    n_points, n_features = points.shape
    blocks = split_scores(*logits.shape)
    products = workers.map(lambda rows: points[rows].T @ points[rows], blocks)
    scatter = reduce(np.add, products).astype(float)
    penalty = SHRINKAGE * (scatter.trace() or 1) / n_features * np.eye(n_features)
    mixtures: list[Mixture] = []

    def run_e_step(rows: slice) -> FloatArray:
        """Return the size and the sum of the points of each class, in one row."""
        block = logits[rows]  # After the first step, these are responsibilities.
        if mixtures:
            coef, sizes, mean_scales = mixtures[-1]
            block *= -INFLUENCE_WEIGHT * n_features / sizes * mean_scales
            block += points[rows] @ coef
            block *= LIKELIHOOD_WEIGHT
            block += offsets[rows]
            block += SIZE_WEIGHT * compute_log_prior(sizes)
        apply_softmax(block)
        if rows.start < Y.shape[0]:
            block[: Y.shape[0] - rows.start] = Y[rows].toarray()
        return np.column_stack([block.sum(axis=0), block.T @ points[rows]])

    for _ in range(N_EM_STEPS):
        statistics = reduce(np.add, workers.map(run_e_step, blocks))
        sizes, sums = statistics[:, 0], statistics[:, 1:]
        means = sums / sizes[:, None].astype(float)
        covariance = (scatter - means.T @ sums + penalty) / n_points / (1 + SHRINKAGE)
        coef = np.linalg.solve(covariance, means.T)
        squared_norms = np.einsum("ij,ji->i", means, coef) + 1e-12
        factors = np.sqrt(squared_norms.mean() / squared_norms).astype(np.float32)
        mixtures.append(Mixture((coef * factors).astype(np.float32), sizes, factors))
    return mixtures


def split_scores(n_rows: int, n_classes: int) -> list[slice]:
    """Split the rows of a score matrix into blocks, whatever the number of threads."""
    return split_range(n_rows, BLOCK_SIZE // n_classes)


def compute_log_prior(sizes: Array) -> Array:
    """Return the logarithm of smoothed class proportions, up to a constant."""
    return np.log(sizes / sizes.mean() + SHRINKAGE).astype(np.float32)


def apply_softmax(logits: FloatArray) -> FloatArray:
    """Replace each row of `logits` by its softmax, and return the array."""
    logits -= logits.max(axis=1, keepdims=True)
    # The floor avoids subnormal numbers, on which matrix products are slow.
    np.exp(logits.clip(-50, 0, out=logits), out=logits)
    logits /= np.einsum("ij->i", logits)[:, None]
    return logits


def compute_mean_confidence(logits: FloatArray) -> float:
    """Return the mean of each row's largest probability. It overwrites `logits`."""
    return float(apply_softmax(logits).max(axis=1).mean(dtype=float))
