"""The command with unusable disks, home directories and streams, and concurrently."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from ..io.images.process import finish, needs_linux, start
from .conftest import read_page_data

MAIN_SCRIPT = """
    import sys
    from sklearn_ssgraph.cli import main
    sys.exit(main())
"""
# Limit files to 2,000 bytes: enough for the table, but not for the page.
LIMIT_FILE_SIZE = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
"""
LABEL_ARGUMENTS = "label", "photos", "--labels", "labels.csv", "--features", "color"


@needs_linux
def test_a_full_disk(run_command, photos):
    run_command()
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    (photos / "red1.png").touch()  # Its digest must be cached again.
    options = "--cache", "cache", "--min-confidence", "1"
    _, err = finish(
        start(LIMIT_FILE_SIZE + MAIN_SCRIPT, *LABEL_ARGUMENTS, *options), status=2
    )
    _, notice, error = err.splitlines()
    assert notice.startswith("Continuing without the cache")
    assert error.startswith("ssgraph: review.html cannot be written: File too large")
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
    assert "Extracting" not in run_command().err


@needs_linux
def test_concurrent_runs_and_an_unwritable_home(run_command):
    expected = run_command().rows
    Path("home").touch()  # Nothing can be written under a file, even by root.
    environment = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME"], str(Path("home").absolute())
    )
    processes = [
        start(MAIN_SCRIPT, *LABEL_ARGUMENTS, "--out", "0.csv", "--cache", "shared"),
        start(MAIN_SCRIPT, *LABEL_ARGUMENTS, "--out", "1.csv", "--cache", "shared"),
        start(MAIN_SCRIPT, *LABEL_ARGUMENTS, "--out", "2.csv", **environment),
    ]
    notice_counts = [
        finish(process)[1].count("without the cache") for process in processes
    ]
    assert notice_counts == [0, 0, 1]
    for i in range(3):
        assert Path(f"{i}.csv").read_text() == Path("predictions.csv").read_text()
    cached_run = run_command("--cache", "shared")
    assert cached_run.rows == expected
    assert "Building the graph" not in cached_run.err


@needs_linux
@pytest.mark.parametrize(
    "redirection", [">&-", "2>&-", "<&- >&- 2>&-", ">/dev/full 2>&1", ""]
)
def test_unwritable_standard_streams(photos, redirection):
    """Without a redirection, both streams are a pipe whose reader has exited."""
    read_end, write_end = os.pipe()
    os.close(read_end)
    script = dedent(MAIN_SCRIPT)
    command = [sys.executable, "-c", script, *LABEL_ARGUMENTS, "--cache", "cache"]
    with open(write_end, "wb") as pipe:
        stream = subprocess.DEVNULL if redirection else pipe
        subprocess.run(
            ["sh", "-c", f'"$@" {redirection}', "sh", *command],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            stdout=stream,
            stderr=stream,
            check=True,
        )
    assert len(Path("predictions.csv").read_text().splitlines()) == 37


def test_images_on_another_windows_drive(run_command, photos, monkeypatch):
    monkeypatch.setattr(
        os.path, "relpath", lambda *_: ntpath.relpath("D:/photos", "C:/reports")
    )
    assert len(run_command().rows) == 36
    assert read_page_data()["directoryUrl"] == photos.resolve().as_uri()


def test_outputs_keep_their_mode(run_command):
    run_command()
    outputs = Path("predictions.csv"), Path("review.html")
    for path in outputs:
        path.chmod(0o600)
    expected = [path.stat().st_mode for path in outputs]
    run_command()
    assert [path.stat().st_mode for path in outputs] == expected
