"""The file: crashes, concurrent writers, a full disk, and files of other kinds."""

import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

from sklearn_ssgraph.workspace import Workspace, _store

from ..io.images.process import finish, needs_linux, start
from .conftest import get_given, get_rows

# Forking spares each child the imports. A decision labels two images, so a partial one
# would show.
KILL_SCRIPT = """
import os, random, signal, sqlite3, time
from sklearn_ssgraph.workspace import Workspace

paths = sorted(os.listdir("photos"))

def get_decision(i):
    return {paths[(i + j) % 35]: f"class {i % 11}" for j in (0, 17)}

def read_labels():
    with Workspace.open("w.ssgraph", auto_update=False) as workspace:
        result = workspace.get_predictions()
    return {path: label for path, label in zip(result.path, result.label) if label}

with Workspace.open("w.ssgraph", cache_directory="cache") as workspace:
    workspace.set_labels(get_decision(0))  # This loads the kernels.
rng, expected, n_decisions, n_journals = random.Random(0), get_decision(0), 1, 0
for _ in range(200):
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        workspace = Workspace.open("w.ssgraph", cache_directory="cache")
        for i in range(n_decisions, 10**9):
            workspace.set_labels(get_decision(i))
            os.write(writer, b".")
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read(1)
        time.sleep(rng.uniform(0, 0.01))
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        n_acknowledged = 1 + len(pipe.read())
    n_journals += os.path.exists("w.ssgraph-journal")
    for _ in range(n_acknowledged):
        expected |= get_decision(n_decisions)
        n_decisions += 1
    if (labels := read_labels()) != expected:  # One more was saved, but not reported.
        expected |= get_decision(n_decisions)
        n_decisions += 1
    assert labels == expected
assert sqlite3.connect("w.ssgraph").execute("PRAGMA quick_check").fetchone() == ("ok",)
print(n_decisions, n_journals)
"""
TWO_WRITERS_SCRIPT = """
import os
from sklearn_ssgraph.workspace import Workspace

pid = os.fork()
with Workspace.open("w.ssgraph", cache_directory="cache") as workspace:
    workspace.get_status()  # Both scan the new files, and extract their features.
    for path in sorted(os.listdir("photos"))[bool(pid) :: 2]:
        workspace.set_labels({path: path[:3]})
assert not pid or os.waitpid(pid, 0)[1] == 0
"""


@needs_linux
def test_sigkill_loses_no_acknowledged_decision(workspace):
    workspace.update_images()
    n_decisions, n_journals = map(int, finish(start(KILL_SCRIPT))[0].split())
    assert n_decisions >= 200
    assert n_journals > 0  # Some kills have interrupted a transaction.


@needs_linux
def test_two_processes_lose_nothing(workspace, photos):
    for path in list(photos.iterdir()):
        (photos / f"{path.stem}b.png").write_bytes(path.read_bytes() + b"\0")
    finish(start(TWO_WRITERS_SCRIPT))
    assert get_given(workspace) == {p.name: p.name[:3] for p in photos.iterdir()}
    assert len(workspace.get_features().X) == 72


def test_threads_lose_nothing(labeled, reopen):
    workspaces, paths = [labeled, reopen()], list(get_rows(labeled))

    def label_image(i):
        workspaces[i % 2].set_labels({paths[i]: paths[i][0]})
        assert get_given(workspaces[i // 2 % 2])[paths[i]] == paths[i][0]

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(label_image, range(0, 36, 3)))
    assert get_given(labeled) == {path: path[0] for path in paths[::3]}


def test_a_full_disk_keeps_the_earlier_decisions(labeled, reopen):
    store, expected = labeled._database.store, get_rows(labeled)
    store.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the file's size.
    with pytest.raises(OSError, match=r"w\.ssgraph.*The disk is full"):
        labeled.set_labels(dict.fromkeys(expected, "x" * 1000))
    assert get_rows(labeled) == get_rows(reopen()) == expected
    store.execute("PRAGMA max_page_count = 100000")
    labeled.exclude("red1.png")
    assert get_rows(reopen())["red1.png"] == ("", "excluded")


def test_a_lock_of_another_program_gives_an_error(labeled, reopen, monkeypatch):
    monkeypatch.setattr(_store, "LOCK_TIMEOUT_SECONDS", 0)
    other = reopen(auto_update=False)
    with closing(sqlite3.connect("w.ssgraph")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(OSError, match="Another program has locked it"):
            other.exclude("red1.png")
    other.exclude("red1.png")


def test_a_decision_on_a_deleted_file_is_not_acknowledged(labeled):
    Path("w.ssgraph").unlink()
    with pytest.raises(OSError, match="not moved"):
        labeled.exclude("red1.png")


def write_other_file(kind, path):
    if kind == "directory":
        path.mkdir()
    elif kind in ("newer", "database"):
        if kind == "newer":
            shutil.copy("w.ssgraph", path)
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(f"PRAGMA user_version = {_store.FORMAT_VERSION + 1}")
    else:
        path.write_text(kind)


@pytest.mark.parametrize("kind", ["newer", "database", "directory", "", "file,label\n"])
def test_other_files_are_refused_and_untouched(workspace, photos, tmp_path, kind):
    (directory := tmp_path / "other").mkdir()
    write_other_file(kind, path := directory / "a.ssgraph")

    def read_files():
        return {
            p: (p.stat().st_mtime_ns, p.stat().st_size) for p in directory.iterdir()
        }

    before = read_files()
    message = "from a newer release" if kind == "newer" else "is not a workspace"
    with pytest.raises(ValueError, match=message):
        Workspace.open(path)
    with pytest.raises(FileExistsError, match=r"Workspace\.open"):
        Workspace.create(path, photos, "color")
    assert read_files() == before


def test_a_truncated_file_gives_an_error(labeled):
    Path("half.ssgraph").write_bytes(Path("w.ssgraph").read_bytes()[:30_000])
    with pytest.raises(OSError, match="damaged"):
        Workspace.open("half.ssgraph")


def test_missing_and_closed_files_give_errors(labeled):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        Workspace.open("absent.ssgraph")
    assert not Path("absent.ssgraph").exists()
    labeled.close()
    with pytest.raises(ValueError, match="is closed"):
        labeled.undo()


@pytest.mark.parametrize(
    "arguments",
    [
        {"labels": "photos/red0.png"},
        {"features": "unknown"},
        {"features": "invalid.npz"},
        {"classes": ["one"]},
        {"directory": "absent"},
    ],
)
def test_a_failed_create_leaves_no_file(photos, options, arguments):
    Path("invalid.npz").write_text("no archive")
    arguments = {"directory": photos, "features": "color"} | arguments
    with pytest.raises((ValueError, OSError)):
        Workspace.create("w.ssgraph", **arguments, **options)
    assert not Path("w.ssgraph").exists()


def test_a_file_name_with_uri_characters(photos, options):
    with Workspace.create(
        "a?b#c%20 é.ssgraph", photos, "color", **options
    ) as workspace:
        assert workspace.get_status().n_images == 36
    assert [path.name for path in Path().glob("a*")] == ["a?b#c%20 é.ssgraph"]


def test_an_interrupt_at_any_call_loses_no_later_decision(labeled, reopen, request):
    # A background job inherits SIG_IGN.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    workspace, other = reopen(auto_update=False), reopen(auto_update=False)

    def send_interrupt(frame, event, argument):
        if event == "call" and next(calls) == index:
            signal.raise_signal(signal.SIGINT)

    tracebacks = []  # A notebook keeps them, and with them any suspended generator.
    for index in count():
        calls = count()
        try:
            sys.setprofile(send_interrupt)
            workspace.set_labels({"red1.png": "ab"[index % 2]})
            workspace.get_classes()
            break
        except KeyboardInterrupt as interrupt:
            tracebacks.append(interrupt.__traceback__)
        finally:
            sys.setprofile(None)
        assert not workspace._database.store._connection.in_transaction
        assert workspace.get_classes() == other.get_classes()
    assert len(tracebacks) > 100
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_decision_that_was_rolled_back_is_not_acknowledged(labeled, photos):
    # The signature needs a new page, and its failure alone would be no error.
    Image.fromarray(data.camera()).save(photos / "camera.png")
    labeled.update_images()
    labeled._database.store.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OSError, match="saved nothing"), labeled.apply_once("key"):
        labeled.set_labels({"camera.png": "red"})
