"""Choose a torch device, and run functions on it from any thread."""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TypeVar

import torch
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import ThreadpoolController

from ..._io.models import summarize_error

Result = TypeVar("Result")

# The OpenMP runtimes whose limit is thread-local; that of Microsoft's vcomp is not.
_OPENMP = ThreadpoolController().select(prefix=["libgomp", "libiomp", "libomp"])


def resolve_device(name: str | None) -> str:
    """Return the full name of a usable device; by default a GPU if there is one."""
    default = "mps" if torch.backends.mps.is_available() else "cpu"
    device = name or ("cuda" if torch.cuda.is_available() else default)
    try:
        return run_on_device(device, lambda: str(torch.zeros(1, device=device).device))
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"device={device!r} is not available. Pass device='cpu', or hide the GPU "
            f"with CUDA_VISIBLE_DEVICES=''. Cause: {summarize_error(error)}"
        ) from error


def has_bfloat16(device: str) -> bool:
    """Return whether `device` supports it natively; emulation is slower."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


def run_on_device(device: str, function: Callable[[], Result]) -> Result:
    """Call `function` on one core: in this thread or, for a GPU, in the GPU's thread.

    Concurrent calls crash torch's back end for Apple's GPUs.
    """

    def run_function() -> Result:
        with _disable_intraop_threads():
            return function()

    if device == "cpu":
        return run_function()
    return (
        _get_executor(os.getpid(), torch.device(device).type)
        .submit(run_function)
        .result()
    )


@cache
def _get_executor(pid: int, device_type: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "ssgraph-device")


@contextmanager
def _disable_intraop_threads() -> Iterator[None]:
    """Run torch's operators on the calling thread alone, without affecting others.

    `torch.set_num_threads` also sets a process-wide default, which every thread adopts
    permanently on its first use of torch. This sets only the thread-local limits.
    """
    torch.get_num_threads()  # A thread's first call would overwrite the limits.
    with _OPENMP.limit(limits=1), ExitStack() as stack:
        # MKL follows OpenMP's limit, unless the application has set a thread count.
        with suppress(OSError, AttributeError):  # Only Linux on x86 exports it.
            set_mkl_threads = ctypes.CDLL("libtorch_cpu.so").MKL_Set_Num_Threads_Local
            stack.callback(set_mkl_threads, set_mkl_threads(1))
        yield
