"""Software prefetching, for access patterns that the CPU cannot predict."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext

from .._utils.typing import Array, IntArray
from . import define_intrinsic, jit_inline

CACHE_LINE_BYTES = 64
# Past this many bytes of a row, the hardware prefetcher takes over.
MAX_PREFETCH_BYTES = 4096


@define_intrinsic
def prefetch(_: object, array: types.Array, offset: types.Integer) -> object:
    """Start loading the byte at `offset` in `array` into the cache."""

    def emit(context: CPUContext, b: ir.IRBuilder, _: object, args: list) -> None:
        data = context.make_array(array)(context, b, args[0]).data
        address = b.gep(b.bitcast(data, cgutils.voidptr_t), args[1:])
        i32 = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, i32, i32, i32])
        callee = cgutils.get_or_insert_function(b.module, signature, "llvm.prefetch.p0")
        b.call(callee, [address, i32(0), i32(3), i32(1)])

    return types.void(array, types.intp), emit


@jit_inline
def prefetch_row_ahead(X: Array, rows: IntArray, position: int) -> None:
    """Prefetch the row of `X` that comes two after ``rows[position]``."""
    start = rows[min(position + 2, len(rows) - 1)] * X.strides[0]
    for offset in range(0, min(X.strides[0], MAX_PREFETCH_BYTES), CACHE_LINE_BYTES):
        prefetch(X, start + offset)
