"""Krylov solvers of the sparse linear system ``(diag(a) - W) X = B``.

Conjugate gradients if W is symmetric; otherwise BiCGSTAB, with GCROT(m, k) as fallback.
SciPy's `bicgstab` calls BLAS, whose busy-waiting threads compete with ours: `fit` then
takes 2 to 3.7 times the CPU time on a directed graph of 30,000 samples.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gcrotmk

from .._kernels import allocate_aligned, get_csr_arrays
from .._kernels import solve as kernels
from .._kernels.solve import ROW_BYTES, SplitMatrix
from .._utils.parallel import Workers, raise_if_cancelled, split_range
from .._utils.typing import BoolArray, CSRArray, FloatArray, Matrix
from .._utils.validation import to_canonical_csr

_MatVec = Callable[[FloatArray], FloatArray]
_BlockResult = tuple[FloatArray, FloatArray, int, bool]  # X, R, n_iter, converged
_MIN_DIVISOR = 1e-280
_dot = partial(np.einsum, "i,i")  # Unlike np.dot, it does not call BLAS.


class Solution(NamedTuple):
    """The result of a solve, and its accuracy."""

    values: FloatArray  # (n_samples, n_columns)
    is_inaccurate: BoolArray  # (n_samples,) where the residual is large for the row.
    n_iter: int
    converged: bool


class Solver(NamedTuple):
    """The stopping criteria and the threads of the iterative solvers."""

    tol: float
    max_iter: int | None
    workers: Workers
    # float32 suits symmetric systems of moderate scale.
    dtype: type[np.floating] = np.float64

    def solve(
        self,
        off_diagonal: CSRArray,
        diagonal: FloatArray,
        rhs: Matrix,
        *,
        symmetric: bool,
        n_classes: int | None = None,
    ) -> Solution:
        """Solve each column of `rhs` to the relative residual `tol`.

        The system is scaled to a unit diagonal, then preconditioned by Gauss-Seidel.
        A row with an infinite `diagonal` is 0, and negative values are clipped to 0.
        Only the first `n_classes` columns count towards `is_inaccurate`.
        """
        n_columns = rhs.shape[1]
        scales = diagonal**-0.5
        M = _build_split_matrix(off_diagonal, scales, self.dtype)
        B = sparse.csc_array(rhs)
        solve_scaled = self._solve_symmetric if symmetric else self._solve_nonsymmetric
        values = np.empty(rhs.shape, self.dtype)

        def solve_block(columns: slice) -> tuple[FloatArray, float, int, bool]:
            block = B[:, columns].tocoo()
            block.data = block.data * scales[block.row]
            # Normalise the columns: far from the labels, their squares would underflow.
            maxima = np.full(block.shape[1], _MIN_DIVISOR)
            np.maximum.at(maxima, block.col, block.data)
            block.data /= maxima[block.col]
            X, R, n_iter, converged = solve_scaled(M, block)
            X = np.maximum(X, 0, out=X)[:, : len(maxima)]
            factors = maxima.astype(self.dtype)
            maxima *= np.arange(n_columns)[columns] < (n_classes or n_columns)
            residual = np.abs(R, out=R).max() * maxima.max()
            row_sums = np.einsum("ij,j->i", X, maxima.astype(self.dtype))
            X *= scales.astype(self.dtype)[:, None]
            np.multiply(X, factors, out=values[:, columns])
            return row_sums, residual, n_iter, converged

        blocks = split_range(
            n_columns, ROW_BYTES // values.itemsize if symmetric else 1
        )
        results = self.get_workers(off_diagonal).map(solve_block, blocks, "Propagation")
        row_sums, residuals, n_iters, converged = zip(*results, strict=True)
        with np.errstate(over="ignore"):
            ratios = np.add.reduce(row_sums) / max(*residuals, _MIN_DIVISOR)
        # A caller who stops the solver early has asked for approximate scores.
        min_ratio = self.tol**-0.5 if all(converged) else 1
        return Solution(values, ratios <= min_ratio, max(n_iters), all(converged))

    def get_workers(self, graph: CSRArray) -> Workers:
        """Return `workers`, with one thread if `graph` is too small for more."""
        return self.workers if graph.nnz > 20_000 else replace(self.workers, n_jobs=1)

    def _solve_symmetric(self, M: SplitMatrix, B: sparse.coo_array) -> _BlockResult:
        """Solve ``(I - M) X = B`` by conjugate gradients; R is the residual."""
        n_samples, width = B.shape[0], ROW_BYTES // M.data.itemsize
        blocks = allocate_aligned((5, n_samples, width), self.dtype)
        X, R = blocks[:2]
        blocks[:3] = 0
        R[B.row, B.col] = B.data
        state = np.zeros((5, width), self.dtype)
        residuals = state[kernels.RESIDUAL_SQUARED]
        tolerances = state[kernels.TOLERANCE_SQUARED]
        tolerances[:] = self.tol**2 * np.bincount(B.col, B.data**2, width)
        kernels.precondition_residual(M, R, state)
        n_iter, max_iter = 0, self.max_iter or _get_default_max_iter(n_samples)
        steps_per_check = 1 + 20_000_000 // (len(M.data) + n_samples)
        while (residuals > tolerances).any() and n_iter < max_iter:
            raise_if_cancelled()
            n_steps = min(steps_per_check, max_iter - n_iter)
            n_iter += kernels.run_conjugate_gradients(M, blocks, state, n_steps)
        return X, R, n_iter, bool((residuals <= tolerances).all())

    def _solve_nonsymmetric(self, M: SplitMatrix, B: sparse.coo_array) -> _BlockResult:
        """Solve ``(I - M) X = B`` by BiCGSTAB, for a `B` of one column."""
        rhs = B.toarray().ravel()
        b, zeros = np.zeros((2, len(rhs)))
        kernels.sweep_gauss_seidel(M, rhs, b)

        def matvec(x: FloatArray) -> FloatArray:
            swept = x.copy()
            kernels.sweep_gauss_seidel(M, zeros, swept)
            return np.subtract(x, swept, out=swept)

        atol = self.tol * _compute_norm(rhs)
        max_iter = self.max_iter or _get_default_max_iter(len(b))
        x, n_iter, converged = _solve_krylov(matvec, b, atol, max_iter)
        return x[:, None], (b - matvec(x))[:, None], n_iter, converged


def compute_pagerank(transitions: CSRArray, tol: float) -> FloatArray:
    """Solve ``x = transitionsᵀ x + 1`` to convergence, and scale x to a mean of 1."""
    n = transitions.shape[0]
    matrix, x = get_csr_arrays(transitions), np.empty(n)

    def matvec(y: FloatArray) -> FloatArray:
        """Apply the right-preconditioned matrix, and set `x` to the sweep of `y`."""
        residual = y.copy()
        kernels.push_residual(*matrix, residual, x)
        return np.subtract(y, residual, out=residual)

    y, _, _ = _solve_krylov(matvec, np.ones(n), tol * n**0.5, _get_default_max_iter(n))
    matvec(y)
    x.clip(min=1, out=x)
    return x / x.mean()


def _get_default_max_iter(n_samples: int) -> int:
    return 10 * n_samples + 1000


def _build_split_matrix(
    matrix: CSRArray, scales: FloatArray, dtype: type[np.floating]
) -> SplitMatrix:
    """Scale `matrix` on both sides, and split it into its two triangles."""
    indptr, indices, data = arrays = get_csr_arrays(to_canonical_csr(matrix))
    lower, upper = np.empty((2, len(indptr)), indptr.dtype)
    padded_indices = np.zeros(len(data) + kernels.PREFETCH_DISTANCE, indices.dtype)
    M = SplitMatrix(lower, upper, padded_indices, np.empty(len(data), dtype))
    kernels.fill_split_matrix(arrays, scales, M)
    return M


def _compute_norm(vector: FloatArray) -> float:
    return math.sqrt(_dot(vector, vector))


def _solve_krylov(
    matvec: _MatVec, b: FloatArray, atol: float, max_iter: int
) -> tuple[FloatArray, int, bool]:
    """Solve ``matvec(x) = b`` to the residual `atol`; return x, n_iter, converged."""
    n_iter = 0

    def count_iteration(x: FloatArray) -> None:
        nonlocal n_iter
        n_iter += 1
        raise_if_cancelled()

    with np.errstate(all="ignore"):
        x, n_iter = _run_bicgstab(matvec, b, atol, min(max_iter, 2000))
        residual = _compute_norm(b - matvec(x))
        # BiCGSTAB is fast, but breaks down on nearly acyclic graphs.
        if not residual <= 10 * atol and n_iter < max_iter:
            A = LinearOperator((len(b), len(b)), matvec, dtype=np.float64)
            x0 = x if residual <= _compute_norm(b) else None
            limit = math.ceil((max_iter - n_iter) / 20)  # An iteration is 20 products.
            x, _ = gcrotmk(
                A, b, x0, rtol=0, atol=atol, maxiter=limit, callback=count_iteration
            )
            residual = _compute_norm(b - matvec(x))
    return np.nan_to_num(x, posinf=0, neginf=0), n_iter, residual <= 10 * atol


def _run_bicgstab(
    matvec: _MatVec, b: FloatArray, atol: float, max_iter: int
) -> tuple[FloatArray, int]:
    x, r = b.copy(), b - matvec(b)
    shadow_residual, p = r.copy(), r.copy()
    rho = _dot(r, r)
    for iteration in range(max_iter):
        if not _compute_norm(r) > atol:
            return x, iteration
        raise_if_cancelled()
        v = matvec(p)
        alpha = rho / _dot(shadow_residual, v)
        x += alpha * p
        r -= alpha * v
        t = matvec(r)
        omega = _dot(t, r) / (_dot(t, t) or 1)
        x += omega * r
        r -= omega * t
        previous_rho, rho = rho, _dot(shadow_residual, r)
        p -= omega * v
        p *= rho / previous_rho * alpha / omega
        p += r
    return x, max_iter
