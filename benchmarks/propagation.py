"""Each classifier on a precomputed graph, against conjugate gradient (CG) solvers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
from graphlearning.utils import conjgrad
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, cg
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

import sklearn_ssgraph as ssg

from .data import load_fashion_mnist, sample_labels
from .harness import Result, measure_seconds

TOLERANCE = 1e-6

LinearSystem = tuple[Any, np.ndarray]  # The matrix and the right-hand sides.


def run_benchmarks() -> Iterator[Result]:
    X, y_true = load_fashion_mnist()
    W = sparse.csr_array(ssg.RankKNNGraph().fit_transform(X))
    clusters = MiniBatchKMeans(100, random_state=0).fit_predict(X)
    for y in sample_labels(y_true), sample_labels(clusters):
        for model_class, build_system in (
            (ssg.LGCClassifier, _build_lgc_system),
            (ssg.GFHFClassifier, _build_gfhf_system),
            (ssg.QCClassifier, _build_qc_system),
            (ssg.DRClassifier, _build_dr_system),
        ):
            yield _time_classifier(model_class(tol=TOLERANCE), build_system, W, y)


def _time_classifier(
    model: Any, build_system: Callable[..., LinearSystem], W: Any, y: np.ndarray
) -> Result:
    def run_baseline(solve: Callable[..., np.ndarray]) -> np.ndarray:
        Y = (y[:, None] == np.arange(y.max() + 1)).astype(float)
        with threadpool_limits(1):
            return solve(*build_system(model, W, Y)).argmax(axis=1)

    seconds = measure_seconds(lambda: model.fit(W, y))
    solvers = {"SciPy's CG": _solve_scipy, "GraphLearning's CG": _solve_graphlearning}
    baseline_seconds = {
        name: measure_seconds(partial(run_baseline, solve), 1)
        for name, solve in solvers.items()
    }
    fastest = min(baseline_seconds, key=baseline_seconds.__getitem__)
    agreement = (run_baseline(solvers[fastest]) == model.transduction_)[y < 0].mean()
    return Result(
        f"{type(model).__name__} on a graph, {y.max() + 1} classes",
        fastest,
        seconds,
        baseline_seconds[fastest],
        2,
        f"label agreement {agreement:.2%}",
        agreement > 0.999,
    )


def _solve_scipy(A: Any, B: np.ndarray) -> np.ndarray:
    tasks = (joblib.delayed(cg)(A, b, rtol=TOLERANCE) for b in B.T.copy())
    return np.column_stack([x for x, _ in joblib.Parallel(-1, prefer="threads")(tasks)])


def _solve_graphlearning(A: Any, B: np.ndarray) -> np.ndarray:
    # The tolerance of `conjgrad` is absolute, and applies to all columns together.
    def solve_block(block: np.ndarray) -> np.ndarray:
        return conjgrad(A, block.copy(), tol=TOLERANCE * np.linalg.norm(block))

    blocks = np.array_split(B, joblib.cpu_count(), axis=1)
    tasks = map(joblib.delayed(solve_block), blocks)
    return np.hstack(joblib.Parallel(-1, prefer="threads")(tasks))


def _precondition_system(W: Any, diagonal: np.ndarray, B: np.ndarray) -> LinearSystem:
    """Apply Jacobi scaling to ``(diag - W) F = B``; each row keeps its argmax."""
    scales = diagonal**-0.5
    M = W.copy()
    M.data *= np.repeat(scales, np.diff(W.indptr)) * scales[W.indices]
    return sparse.eye_array(len(B), format="csr") - M, B * scales[:, None]


def _build_lgc_system(model: Any, W: Any, Y: np.ndarray) -> LinearSystem:
    W = W.maximum(W.T)
    return _precondition_system(W, W.sum(axis=1) / model.alpha, Y)[0], Y


def _build_gfhf_system(model: Any, W: Any, Y: np.ndarray) -> LinearSystem:
    W = W.maximum(W.T)
    diagonal = np.where(Y.any(axis=1), np.inf, W.sum(axis=1))
    return _precondition_system(W, diagonal, W @ Y)


def _build_qc_system(model: Any, W: Any, Y: np.ndarray) -> LinearSystem:
    W = W.maximum(W.T)
    diagonal = Y.sum(axis=1) / model.mu + W.sum(axis=1) + model.epsilon
    return _precondition_system(W, diagonal, Y)


def _build_dr_system(model: Any, W: Any, Y: np.ndarray) -> LinearSystem:
    n_samples, teleport = len(Y), model.teleport
    P = sparse.diags_array((1 - teleport) / W.sum(axis=1)) @ W
    identity, ones = sparse.eye_array(n_samples, format="csr"), np.ones(n_samples)
    stationary, _ = bicgstab((identity - P.T).tocsr(), ones, ones, rtol=TOLERANCE)
    roots = np.sqrt(stationary)
    M = sparse.diags_array(roots) @ P @ sparse.diags_array(1 / roots)
    A = identity - model.alpha / 2 * (M + M.T)
    U, V = np.array([roots, 1 / roots]).T, np.array([1 / roots, roots])
    V *= model.alpha * teleport / (2 * n_samples)

    def apply_operator(F: np.ndarray) -> np.ndarray:
        return A @ F - U @ (V @ F)

    return LinearOperator(
        A.shape, apply_operator, matmat=apply_operator, dtype=float
    ), Y
