"""Run a script in a subprocess, where it can set resource limits."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="Requires Linux.")


def start(script, *arguments, **environment):
    environment["PYTHONPATH"] = str(Path(__file__).parents[3])
    return subprocess.Popen(
        [sys.executable, "-c", dedent(script), *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    """Wait for `process` to exit with `status`, and return its stdout and stderr."""
    with process:
        try:
            out, err = process.communicate(timeout=240)
        finally:
            process.kill()
    assert process.returncode == status, err
    return out, err
