"""Partial PCA whitening, with a row scaling that is selected from the data."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._utils.global_state import limit_blas_threads
from .._utils.parallel import Workers, split_range
from .._utils.sampling import shuffle_by_content
from .._utils.sparse import to_dense
from .._utils.typing import Array, FloatArray, Matrix
from .._utils.validation import check_limit

# With fewer features, a row's norm is kept, rather than only its direction.
MIN_ANGULAR_FEATURES = 32
# Non-negative features that are more skewed than this are counts or energies.
MAX_SKEW = 1.5
N_COMPONENTS = 192
_MAX_PCA_SAMPLES = 6000
# Up to this width, PCA takes less time than BLAS threads cost.
MAX_SERIAL_PCA_FEATURES = 512
# Wider features are first reduced by a randomised SVD,
MAX_EXACT_PCA_FEATURES = 1500
# which holds several hundred floats per feature.
MAX_FEATURES = 2**23


class RowScaling(NamedTuple):
    """The preprocessing of rows before PCA. Only "l2" subtracts the `origin`."""

    metric: str
    origin: FloatArray | float = 0

    def __call__(self, rows: Matrix) -> Matrix:
        rows = rows.astype(self.get_dtype(rows), copy=False)
        if self.metric == "l2":
            return to_dense(rows) - self.origin
        if self.metric == "hellinger" and not isinstance(rows, np.ndarray):
            rows = rows.maximum(0).sqrt()
        elif self.metric == "hellinger":
            rows = np.sqrt(rows.clip(0))
        # Scaling by the maximum first keeps the squares from overflowing.
        return normalize(_scale_to_unit_max(rows), copy=False)

    def get_dtype(self, rows: Matrix) -> type:
        is_float32 = self.metric != "l2" and rows.dtype == np.float32
        return np.float32 if is_float32 else np.float64


class _PCAResult(NamedTuple):
    """The principal axes of scaled rows, by descending variance."""

    scaling: RowScaling
    axes: FloatArray  # As columns.
    means: FloatArray
    variances: FloatArray


class PartialWhitening:
    """PCA in which each component is divided by the root of its standard deviation.

    That is half of a whitening: dominant components, such as pose and lighting, no
    longer decide the distances, and the weakest, which are noise, stay weak. If all but
    a few components are white noise (a spiked covariance), those few are kept unscaled.
    With `standardize`, the columns of a dense `X` are first scaled to unit variance.
    """

    def __init__(
        self,
        X: Matrix,
        rng: np.random.Generator,
        workers: Workers,
        *,
        standardize: bool = False,
    ) -> None:
        hint = "Drop the unused columns, or reduce them with TruncatedSVD."
        check_limit("X has", X.shape[1], MAX_FEATURES, "features", hint)
        sample = X[shuffle_by_content(X, rng)[:_MAX_PCA_SAMPLES]]
        self.column_moments = compute_column_moments(sample) if standardize else None
        sample = self._scale_columns(sample)
        # The first is of the centred rows, and the last of the normalised ones.
        candidates = _fit_candidate_pcas(sample, int(rng.integers(2**31)), workers)
        self.scaling, axes, means, variances = candidates[0]
        n_rows = sample.shape[0]
        edge = 0 if self.is_angular else _estimate_noise_edge(variances, n_rows)
        if edge and variances[0] > edge:
            gains = np.ones((variances > edge).sum())
        else:
            self.scaling, axes, means, variances = candidates[-1]
            gains = _compute_gains(variances[:N_COMPONENTS])
        selected = slice(len(gains))
        variances = variances[selected]
        gains /= np.sqrt((variances * gains**2).sum()) or 1
        self.shift = means[selected] * gains
        self._unselected_mean_norm = np.linalg.norm(means[len(gains) :])
        self.axes = axes[:, selected] * gains
        # These factors undo half of the whitening.
        rms_norm = np.sqrt((variances * gains).sum()) or 1
        self.inverse_sqrt_gains = gains**-0.5 / rms_norm

    @property
    def is_angular(self) -> bool:
        return self.scaling.metric != "l2"

    @limit_blas_threads
    def transform(self, X: Matrix, workers: Workers) -> FloatArray:
        """Return points of norm 1 or, if not `is_angular`, of mean square norm 1."""
        shape = X.shape[0], self.axes.shape[1]
        points: FloatArray = np.empty(shape, self.scaling.get_dtype(X))
        axes = self.axes.astype(points.dtype)

        def transform_block(rows: slice) -> None:
            block = self.scaling(self._scale_columns(X[rows])) @ axes
            block = block - self.shift.astype(points.dtype)
            points[rows] = normalize(block, copy=False) if self.is_angular else block

        block_size = 2**18 // X.shape[1] + 128
        workers.run(transform_block, split_range(len(points), block_size))
        return points

    def restore_variances(self, points: FloatArray) -> FloatArray:
        """Undo the gain of each axis, up to a factor. No row depends on the others."""
        return points * (self.inverse_sqrt_gains**2).astype(points.dtype)

    def unwhiten(self, points: FloatArray) -> FloatArray:
        """Return `restore_variances`, at a mean square norm of 1."""
        result = self.restore_variances(points)
        result /= np.sqrt(np.einsum("ij,ij->", result, result) / len(result)) or 1
        return result

    def reconstruct_rows(self, points: FloatArray) -> FloatArray:
        """Invert `transform` up to a rotation, as far as the selected axes allow.

        The distances and, if `is_angular`, the cosines are those of the scaled rows.
        """
        gains = np.linalg.norm(self.axes, axis=0)
        rows = points / gains.astype(points.dtype)
        if not self.is_angular:
            return rows
        # A last column holds the part of the mean outside the selected axes.
        mean = np.append(self.shift / gains, self._unselected_mean_norm)
        mean = mean.astype(points.dtype)
        directions = np.pad(normalize(rows, copy=False), [(0, 0), (0, 1)])
        # Each row is where its ray from the mean meets the unit sphere.
        dots = np.einsum("ij,j->i", directions, mean)
        lengths = np.sqrt((dots**2 + 1 - mean @ mean).clip(0)) - dots
        return mean + lengths[:, None] * directions

    def _scale_columns(self, rows: Matrix) -> Matrix:
        if self.column_moments is None:
            return rows
        means, stds = self.column_moments
        return (to_dense(rows) - means) / np.where(stds > 0, stds, np.inf)


def compute_column_moments(X: Array) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, which is 0 for a constant."""
    # Scaling by the range first keeps the squares from overflowing.
    minima = X.min(axis=0).astype(float)
    ranges = X.max(axis=0) - minima
    scaled = (X - minima) / np.where(ranges > 0, ranges, 1)
    return minima + ranges * scaled.mean(axis=0), ranges * scaled.std(axis=0)


def compute_principal_components(X: Matrix, workers: Workers) -> FloatArray:
    """Return the coordinates of `X` on its principal axes, without whitening."""
    whitening = PartialWhitening(X, np.random.default_rng(0), workers)
    return whitening.unwhiten(whitening.transform(X, workers))


def _fit_candidate_pcas(
    sample: Matrix, seed: int, workers: Workers
) -> list[_PCAResult]:
    """Fit PCA to the centred rows and to the normalised rows, as their width allows."""
    n_features = sample.shape[1]
    scalings = []
    if n_features <= MAX_EXACT_PCA_FEATURES:
        scalings.append(RowScaling("l2", to_dense(sample).mean(axis=0, dtype=float)))
    if n_features >= MIN_ANGULAR_FEATURES:
        are_counts = sample.min() >= 0 and _compute_skewness(sample) > MAX_SKEW
        scalings.append(RowScaling("hellinger" if are_counts else "cosine"))
    decompose = partial(_fit_pca, sample, seed)
    if n_features > MAX_SERIAL_PCA_FEATURES:
        return list(map(decompose, scalings))
    with limit_blas_threads:
        return list(workers.map(decompose, scalings))


def _fit_pca(sample: Matrix, seed: int, scaling: RowScaling) -> _PCAResult:
    rows, basis = scaling(sample), None
    if rows.shape[1] > MAX_EXACT_PCA_FEATURES:
        basis = randomized_svd(rows, N_COMPONENTS + 1, n_iter=2, random_state=seed)[2].T
        rows = rows @ basis
    rows = to_dense(rows)
    mean = rows.mean(axis=0)
    rows -= mean
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(float) / len(rows))
    # The signs are arbitrary, and rounding must not decide them.
    axes = (axes * np.where(np.einsum("ij,ij,ij->j", *[axes] * 3) < 0, -1, 1))[:, ::-1]
    components = axes if basis is None else basis @ axes
    return _PCAResult(scaling, components, mean @ axes, variances[::-1].clip(0))


def _scale_to_unit_max(rows: Matrix) -> Matrix:
    if sparse.issparse(rows):
        return normalize(rows, "max")
    # `normalize` does not scale a dense row if all its values are tiny.
    maxima = np.abs(rows).max(axis=1, keepdims=True)
    return rows / np.where(maxima > 0, maxima, 1)


def _compute_gains(variances: FloatArray) -> FloatArray:
    gains = (variances + 0.05 * (variances.mean() or 1)) ** -0.25
    # A flat tail, as for sparse counts, is a noise floor: apply a Wiener filter.
    quarter = N_COMPONENTS // 4
    if (
        len(variances) == N_COMPONENTS
        and variances[quarter] < 2 * variances[3 * quarter]
    ):
        gains *= (1 - variances[N_COMPONENTS // 2] / variances.clip(1e-300)).clip(0.05)
    return gains


def _estimate_noise_edge(variances: FloatArray, n: int) -> float:
    """Return the upper edge of the noise eigenvalues; 0 if their bulk is not flat.

    The Marchenko-Pastur law gives the spread that sampling causes in equal variances.
    """
    m = min(len(variances), n - 1)
    if m < MIN_ANGULAR_FEATURES:
        return 0
    sqrt_ratio = (m / max(len(variances), n)) ** 0.5
    if variances[m // 4] >= 1.1 * np.exp(2 * sqrt_ratio) * variances[3 * m // 4]:
        return 0
    edge = variances[m // 2] * (1 + sqrt_ratio) ** 2 / (1 - sqrt_ratio**2 / 3)
    return float(1.05 * edge)


def _compute_skewness(sample: Matrix) -> float:
    """Return the skewness of the values in a hundred of the rows."""
    stride = -(-sample.shape[0] // 100)
    values = to_dense(sample[::stride]).ravel().astype(float)
    if np.ptp(values) <= 1e-6 * values.max():
        return 0
    return float(stats.skew(values / values.max()))
