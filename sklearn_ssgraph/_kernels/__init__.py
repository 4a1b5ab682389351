"""numba kernels: arrays in, arrays out.

Kernels check no bounds and allocate nothing; their callers do both. They are serial
and release the GIL, so that all threads come from `_utils.parallel`.

numba's cache is not invalidated by a change to a callee in another file. After editing
a module that other kernels import, such as ``simd.py``, run ``make clean``.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from .._utils.typing import Array, CSRArray, IntArray

Function = TypeVar("Function", bound=Callable[..., object])


def jit_kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, and cache it on disk if possible.

    Two private features of numba are used, each only if it exists.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    # Without numba's runtime (NRT), passing an array needs no atomic reference count,
    # on which the threads that share the array would contend.
    with suppress(AttributeError):
        if hasattr(numba.core.cpu.CPUTargetOptions, "_nrt"):
            options["_nrt"] = False
    try:
        kernel = numba.njit(function, cache=True, **options)
    except RuntimeError:  # No cache directory is writable.
        kernel = numba.njit(function, **options)
    with suppress(AttributeError):
        _ignore_write_errors(kernel)
    return cast("Function", kernel)


def _ignore_write_errors(kernel: Any) -> None:
    """Patch the cache of `kernel`, so that a full disk only costs a recompilation."""
    cache = kernel._cache  # noqa: SLF001 (numba has no public hook for a failed write)
    save_overload, clear_index = cache.save_overload, cache.flush

    def try_save_overload(*args: object) -> None:
        try:
            save_overload(*args)
        except OSError:
            with suppress(OSError):
                clear_index()  # It must not refer to code that was never written.

    cache.save_overload = try_save_overload


def jit_reduction(function: Function) -> Function:
    """Compile a kernel whose sums may be reassociated, so that they vectorise."""
    return jit_kernel(function, fastmath={"reassoc", "nsz"})


def jit_inline(function: Function) -> Function:
    """Compile a small kernel that is always inlined into its callers."""
    return jit_kernel(function, forceinline=True)


def define_intrinsic(function: Callable[..., Any]) -> Any:
    """Define an operation for kernels by the LLVM IR that `function` emits."""
    return intrinsic(function)


def as_readonly(array: Array) -> Array:
    """Return a read-only view, so that one compiled signature serves every input."""
    view = array.view()
    view.flags.writeable = False
    return view


def get_csr_arrays(matrix: CSRArray) -> tuple[IntArray, IntArray, Array]:
    """Return read-only views of the `indptr`, `indices` and `data` of `matrix`."""
    indptr, indices = as_readonly(matrix.indptr), as_readonly(matrix.indices)
    return indptr, indices, as_readonly(matrix.data)


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Allocate an array aligned to a cache line, so that no vector load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
