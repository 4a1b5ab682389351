"""Preconditioned conjugate gradients on blocks of columns, and Gauss-Seidel sweeps.

A row of a block is one cache line and one SIMD vector, so each edge of the graph costs
a single load and a single multiply-add. That is 8 columns in float64, and 16 in
float32. The columns are solved independently.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite.ir import FunctionType, IntType, IRBuilder, Value, VectorType
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import models, register_model

from .._utils.typing import FloatArray, IntArray
from . import define_intrinsic, jit_inline, jit_kernel
from .prefetch import prefetch

ROW_BYTES = 64
PREFETCH_DISTANCE = 32  # In matrix entries.
# The rows of `state`, which holds the scalars of conjugate gradients for each column.
RESIDUAL_SQUARED, TOLERANCE_SQUARED, INNER_PRODUCT, ALPHA, BETA = range(5)

Args: TypeAlias = Sequence[Value]
Lowering: TypeAlias = tuple[Signature, Callable[..., Value | None]]


class _RowType(types.Type):
    """The numba type of `ROW_BYTES` of floats in a SIMD register."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(f"block_row({dtype})")
        self.dtype, self.width = dtype, 8 * ROW_BYTES // dtype.bitwidth


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, row: _RowType) -> None:
        vector = VectorType(manager.lookup(row.dtype).get_value_type(), row.width)
        super().__init__(manager, row, vector)


def _get_ptr(ctx: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
    block = ctx.make_array(sig.args[0])(ctx, builder, args[0])
    vector = ctx.get_value_type(_RowType(sig.args[0].dtype))
    return builder.gep(builder.bitcast(block.data, vector.as_pointer()), [args[1]])


@define_intrinsic
def _load_row(typing_ctx: Context, block: types.Array, row: types.Integer) -> Lowering:
    """Return ``block[row]``."""

    def emit(ctx: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        return builder.load(_get_ptr(ctx, builder, sig, args), align=4)

    return _RowType(block.dtype)(block, types.intp), emit


@define_intrinsic
def _store_row(
    typing_ctx: Context, block: types.Array, row: types.Integer, value: _RowType
) -> Lowering:
    """Set ``block[row] = value``."""

    def emit(ctx: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> None:
        builder.store(args[2], _get_ptr(ctx, builder, sig, args), align=4)

    return types.void(block, types.intp, value), emit


@define_intrinsic
def _broadcast(typing_ctx: Context, value: types.Float) -> Lowering:
    """Return a row with `value` in every column."""

    def emit(ctx: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        vector = ctx.get_value_type(sig.return_type)
        first = builder.insert_element(vector(None), args[0], IntType(32)(0))
        zeros = VectorType(IntType(32), vector.count)(None)
        return builder.shuffle_vector(first, first, zeros)

    return _RowType(value)(value), emit


@define_intrinsic
def _fma(typing_ctx: Context, a: _RowType, b: _RowType, c: _RowType) -> Lowering:
    """Return the fused multiply-add ``a * b + c``."""

    def emit(ctx: BaseContext, builder: IRBuilder, sig: Signature, args: Args) -> Value:
        prototype = FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{a.width}f{a.dtype.bitwidth}"
        return builder.call(builder.module.declare_intrinsic(name, (), prototype), args)

    return a(a, b, c), emit


class SplitMatrix(NamedTuple):
    """The triangular splitting M = L + U: L's rows in order, then U's in reverse.

    Both sweeps thus read their entries sequentially.
    """

    lower: IntArray  # Row i of L is the entries from lower[i] to lower[i + 1].
    upper: IntArray  # Row i of U is the entries from upper[i + 1] to upper[i].
    indices: IntArray  # Padded with `PREFETCH_DISTANCE` zeros.
    data: FloatArray


@jit_kernel
def fill_split_matrix(
    A: tuple[IntArray, IntArray, FloatArray], scales: FloatArray, M: SplitMatrix
) -> None:
    """Fill `M` with ``diag(scales) A diag(scales)``, for a CSR matrix `A`."""
    indptr, indices, data = A
    low, high = 0, indptr[-1] + 0
    M.lower[0], M.upper[0] = low, high
    for i in range(len(scales)):
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            j = indices[entry]
            target = np.uint64(low if j < i else high - 1)
            M.indices[target] = j
            M.data[target] = data[entry] * scales[i] * scales[np.uint64(j)]
            low += j < i
            high -= j >= i
        M.lower[i + 1], M.upper[i + 1] = low, high


@jit_inline
def _add_product(
    total: _RowType, M: SplitMatrix, start: int, stop: int, block: FloatArray
) -> _RowType:
    """Return `total` plus the product of the entries ``start:stop`` with `block`."""
    for entry in range(np.uint64(start), np.uint64(stop)):
        upcoming_row = M.indices[entry + np.uint64(PREFETCH_DISTANCE)]
        prefetch(block, upcoming_row * ROW_BYTES)
        row = _load_row(block, M.indices[entry])
        total = _fma(_broadcast(M.data[entry]), row, total)
    return total


@jit_kernel
def precondition_residual(M: SplitMatrix, R: FloatArray, state: FloatArray) -> None:
    """Replace `R` by ``(I - L)⁻¹ R``, and store its squared column norms in `state`."""
    total = _broadcast(R.dtype.type(0))
    for i in range(len(R)):
        r = _add_product(_load_row(R, i), M, M.lower[i], M.lower[i + 1], R)
        _store_row(R, i, r)
        total = _fma(r, r, total)
    _store_row(state, RESIDUAL_SQUARED, total)


@jit_kernel
def run_conjugate_gradients(
    M: SplitMatrix, blocks: FloatArray, state: FloatArray, max_iter: int
) -> int:
    """Iterate on ``(I - M) X = B`` for a symmetric `M`; return the iteration count.

    The preconditioner is symmetric Gauss-Seidel, which in Eisenstat's form costs no
    more than one product with `M`. `blocks` holds X, the preconditioned residual, the
    search direction and two scratch blocks. Converged columns are left unchanged.
    """
    X, R, P, T, S = blocks[0], blocks[1], blocks[2], blocks[3], blocks[4]
    residuals, tolerances = state[RESIDUAL_SQUARED], state[TOLERANCE_SQUARED]
    products, alphas, betas = state[INNER_PRODUCT], state[ALPHA], state[BETA]
    zero, one = _broadcast(X.dtype.type(0)), _broadcast(X.dtype.type(1))
    minus_one = _broadcast(X.dtype.type(-1))
    for iteration in range(max_iter):
        beta = _load_row(state, BETA)
        for i in range(len(X) - 1, -1, -1):  # T = (I - U)⁻¹ P
            p = _fma(beta, _load_row(P, i), _load_row(R, i))
            _store_row(P, i, p)
            _store_row(T, i, _add_product(p, M, M.upper[i + 1], M.upper[i], T))
        total = zero
        for i in range(len(X)):  # S = (I - L)⁻¹ (P - T), and the product is S + T.
            p, t = _load_row(P, i), _load_row(T, i)
            s = _add_product(_fma(minus_one, t, p), M, M.lower[i], M.lower[i + 1], S)
            _store_row(S, i, s)
            total = _fma(p, _fma(one, s, t), total)
        _store_row(state, INNER_PRODUCT, total)
        for c in range(len(alphas)):
            is_active = residuals[c] > tolerances[c] and products[c] > 0
            alphas[c] = residuals[c] / products[c] if is_active else 0.0

        alpha, total = _load_row(state, ALPHA), zero
        minus_alpha = _fma(minus_one, alpha, total)
        for i in range(len(X)):
            t = _load_row(T, i)
            _store_row(X, i, _fma(alpha, t, _load_row(X, i)))
            r = _fma(minus_alpha, _fma(one, _load_row(S, i), t), _load_row(R, i))
            _store_row(R, i, r)
            total = _fma(r, r, total)
        _store_row(state, INNER_PRODUCT, total)
        n_active = 0
        for c in range(len(alphas)):
            betas[c] = products[c] / residuals[c] if alphas[c] > 0 else 0.0
            residuals[c] = products[c]
            n_active += residuals[c] > tolerances[c]
        if n_active == 0:
            return iteration + 1
    return max_iter


@jit_kernel
def sweep_gauss_seidel(M: SplitMatrix, b: FloatArray, x: FloatArray) -> None:
    """Update the vector `x` by one Gauss-Seidel sweep of ``x = M x + b``."""
    for i in range(len(x)):
        total = b[i]
        for start, stop in (M.lower[i], M.lower[i + 1]), (M.upper[i + 1], M.upper[i]):
            for entry in range(np.uint64(start), np.uint64(stop)):
                total += M.data[entry] * x[np.uint32(M.indices[entry])]
        x[i] = total


@jit_kernel
def push_residual(
    indptr: IntArray, indices: IntArray, data: FloatArray, b: FloatArray, x: FloatArray
) -> None:
    """Run one Gauss-Seidel sweep of ``x = Mᵀ x + b`` from zero, for a CSR matrix M.

    Each entry of `b` is pushed along its row of M, which leaves the residual in `b`.
    """
    for i in range(len(x)):
        x[i] = residual = b[i]
        b[i] = 0
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            b[np.uint32(indices[entry])] += data[entry] * residual
