"""``ssgraph serve``: its options, and a process that is killed and interrupted."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sklearn_ssgraph._app._server import Server
from sklearn_ssgraph.cli import main
from sklearn_ssgraph.workspace import Workspace

from .servers import TIMEOUT_SECONDS, Client, list_given_labels, wait_until

# The command, which also prints the slow modules that precede its first output.
SCRIPT = """
import builtins, signal, sys
from sklearn_ssgraph.cli import main

def print_with_modules(*args, **kwargs):
    builtins.print = original_print
    print(*args, *{"numpy", "sklearn", "starlette"} & set(sys.modules), **kwargs)

original_print, builtins.print = print, print_with_modules
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
sys.exit(main())
"""
ARGUMENTS = "serve", "photos", "--no-browser", "--cache", "cache"


@pytest.fixture
def start_process(photos):
    """A function that returns a process of the command, and a client of its URL."""
    processes = []

    def start_process(*options):
        command = [sys.executable, "-c", SCRIPT, *ARGUMENTS, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, text=True, **pipes))
        url, *slow_modules = processes[-1].stdout.readline().split()
        assert not slow_modules
        return processes[-1], Client(url)

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def run_serve(photos, monkeypatch):
    """A function that runs the command until it is idle, and then interrupts it."""
    wait_until_stopped = Server.wait_until_stopped

    def interrupt_when_idle(self):
        monkeypatch.setattr(Server, "wait_until_stopped", wait_until_stopped)

        def is_idle():
            summary = self.session.get_collection(None)["summary"]
            return summary["modelVersion"] and not summary["pendingFeatures"]

        wait_until(is_idle)
        raise KeyboardInterrupt

    def run_serve(directory, *options):
        monkeypatch.setattr(Server, "wait_until_stopped", interrupt_when_idle)
        return main(["serve", directory, "--no-browser", "--cache", "cache", *options])

    return run_serve


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
def test_a_killed_server_loses_no_decision(start_process, open_tab):
    process, client = start_process("--features", "color", "--labels", "labels.csv")
    tab = open_tab(client.url, "search")
    tab.expect(".counts").to_have_text("3 of 36 labeled")
    tab.page.reload()
    tab.locate_tile("blue1.png").click()
    tab.page.keyboard.type("123")
    tab.wait_until_saved()
    tab.page.keyboard.type("1231")
    process.kill()
    process.wait()
    tab.press_keys("2")
    tab.expect(".connection").to_contain_text("not responding")
    expected, saved = {}, {}
    for source, labels in ("given", saved), ("unsaved", expected):
        for tile in tab.page.locator(f".tile[data-source={source}]").all():
            path = tile.locator(".file-name").text_content()
            labels[path] = tile.locator(".class-name").text_content()
    assert len(saved) >= 4
    assert expected
    with Workspace.open("photos.ssgraph", auto_update=False) as workspace:
        assert list_given_labels(workspace).items() >= saved.items()

    process, new_client = start_process()
    assert new_client.port == client.port
    open_tab(new_client.url)
    tab.wait_until_saved()
    process.send_signal(signal.SIGINT)
    _, error_output = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, "Traceback" in error_output) == (0, False)
    with Workspace.open("photos.ssgraph", auto_update=False) as workspace:
        assert list_given_labels(workspace).items() >= (saved | expected).items()
        assert len(list(iter(workspace.undo, None))) == 8


def test_options_update_a_workspace_and_override_no_decision(run_serve, photos, capsys):
    assert run_serve("photos", "--features", "color", "--labels", "labels.csv") == 0
    with Workspace.open("photos.ssgraph", auto_update=False) as workspace:
        workspace.set_labels({"red1.png": "corrected"})
    Path("other.csv").write_text("file,label\nred1.png,red\nred2.png,red\n")
    photos.rename("renamed")
    assert run_serve("renamed", "--features", "color") == 0
    assert "images of photos.ssgraph, press Ctrl-C" in capsys.readouterr().out
    options = "--labels", "other.csv", "--classes", "cat,dog", "--features", "hog"
    assert run_serve("renamed", "--workspace", "photos.ssgraph", *options) == 0
    with Workspace.open("photos.ssgraph", auto_update=False) as workspace:
        labels = list_given_labels(workspace)
        assert (labels["red1.png"], labels["red2.png"]) == ("corrected", "red")
        assert {"cat", "dog"} < {each.name for each in workspace.get_classes()}
        assert workspace.get_status().features == "hog"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing is not a directory"),
        (["photos", "--labels", "missing.csv"], "missing.csv"),
        (["photos", "--workspace", "labels.csv"], "is not a workspace"),
    ],
)
def test_an_invalid_option_gives_one_error(photos, capsys, arguments, message):
    assert main(["serve", *arguments, "--no-browser", "--features", "color"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().glob("*.ssgraph"))
