"""Calls in a subprocess."""

import os
from functools import partial

import pytest

from sklearn_ssgraph._utils.processes import run_in_subprocess


def test_function_runs_in_another_process():
    assert run_in_subprocess(os.getpid) not in (None, os.getpid())


def test_output_and_current_directory_do_not_interfere(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert run_in_subprocess(partial(print, "text")) is None


def test_exception_reaches_the_caller():
    with pytest.raises(ValueError, match="invalid literal"):
        run_in_subprocess(partial(int, "text"))


def test_abnormal_exit_is_reported():
    with pytest.raises(ChildProcessError, match="status 3"):
        run_in_subprocess(partial(os._exit, 3))
