"""The functions that run in the worker process of a tree.

`cases` imports the package, so it is imported only after `initialize` selected a tree.
"""

import gc
import io
import os
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import mkdtemp

from .comparison import take_snapshot

# A faster call is repeated until a run has taken this much CPU time.
MIN_RUN_SECONDS = 0.02

_warm_calls: dict[str, Callable[[], object]] = {}


def initialize(tree: Path, working_directory: Path) -> None:
    """Select the package in `tree`, for this process and its subprocesses."""
    sys.path.insert(0, str(tree))
    os.chdir(working_directory)
    # Downloaded models stay in the user's cache; the command's cache is temporary.
    user_cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", f"{user_cache}/huggingface")
    os.environ.update(
        PYTHONPATH=str(tree), XDG_CACHE_HOME=str(working_directory), MPLBACKEND="agg"
    )
    # Subprocesses import from cached bytecode, as in an installation.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(tree / "build" / "bytecode")
    import sklearn_ssgraph

    if Path(sklearn_ssgraph.__file__).parents[1] != tree:
        raise ImportError(f"Expected the package in {tree}; got {sklearn_ssgraph}.")


@contextmanager
def _capture_output() -> Iterator[list[warnings.WarningMessage]]:
    """Discard printed text, and record warnings."""
    with (
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(record=True) as records,
    ):
        warnings.simplefilter("always", UserWarning)
        yield records


def list_cases() -> list[str]:
    """Return the name of each case, in the order of their indices."""
    from .cases import CASES

    return [case.name for case in CASES]


def record_outputs(index: int) -> dict[str, object]:
    """Return a snapshot of each call's result, and the categories of the warnings."""
    from .cases import CASES

    with _capture_output() as records:
        calls = CASES[index].make_calls()
        outputs = {name: take_snapshot(call()) for name, call in calls.items()}
    categories = {record.category.__name__ for record in records}
    return outputs | {"warnings": " ".join(sorted(categories))}


def warm_up_case(index: int) -> list[str]:
    """Run each call of a case once, keep them for `time_call`, and return the names."""
    from .cases import CASES

    _warm_calls.clear()
    with _capture_output():
        _warm_calls.update(CASES[index].make_calls())
        for call in _warm_calls.values():
            call()
    return list(_warm_calls)


def _read_cpu_seconds() -> float:
    """Return the CPU time of all threads and of all terminated subprocesses."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def time_call(name: str) -> float:
    """Return the CPU seconds of one call, without garbage collection as in `timeit`."""
    gc.disable()
    try:
        with _capture_output():
            n_calls, seconds, start = 0, 0.0, _read_cpu_seconds()
            while seconds < MIN_RUN_SECONDS:
                _warm_calls[name]()
                n_calls, seconds = n_calls + 1, _read_cpu_seconds() - start
    finally:
        gc.enable()
    return seconds / n_calls


def run_script(name: str, source: str) -> None:
    """Execute `source` as a main module, in an empty directory."""
    from matplotlib import pyplot

    with _capture_output(), chdir(mkdtemp(dir=Path.cwd())):
        exec(compile(source, name, "exec"), {"__name__": "__main__"})
    pyplot.close("all")
