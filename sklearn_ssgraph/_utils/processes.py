"""Run a function that holds the GIL in a subprocess, so that other threads can run.

Unlike a process pool, this needs no ``__main__`` guard in the caller's script, leaves
no idle worker, and does not delay the caller's exit.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar, cast

Result = TypeVar("Result")


def run_in_subprocess(function: Callable[[], Result]) -> Result:
    """Return the result of a picklable `function`, or raise its exception."""
    process = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps(function),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if process.returncode:
        raise ChildProcessError(
            f"A subprocess exited with status {process.returncode}. It may have run "
            f"out of memory. {process.stderr.decode(errors='replace')[-1000:]}"
        )
    result, error = pickle.loads(process.stdout)
    if error is not None:
        raise error
    return cast(Result, result)


def _answer_call() -> None:
    function, output = pickle.load(sys.stdin.buffer), sys.stdout.buffer
    sys.stdout = sys.stderr
    outcome: tuple[object, Exception | None]
    try:
        outcome = function(), None
    except Exception as error:
        outcome = None, error
    output.write(pickle.dumps(outcome))


if __name__ == "__main__":
    _answer_call()
