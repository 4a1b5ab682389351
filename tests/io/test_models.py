"""Resolving and downloading models, with a mock Hub on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants
from PIL import Image

from sklearn_ssgraph._io import models
from sklearn_ssgraph._io.models import DINOV2, PINNED_COMMITS, resolve_model

from ..test_process import PACKAGE_DIRECTORY


@pytest.fixture
def run_explore(tmp_path):
    """A function that runs the command with its default features, and a Hub's port."""
    (tmp_path / "photos").mkdir()
    for color in "red", "green", "blue":
        Image.new("RGB", (8, 8), color).save(tmp_path / "photos" / f"{color}.png")

    def run_explore(port):
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_ETAG_TIMEOUT": "10",
            "NO_PROXY": "127.0.0.1",
            "PYTHONPATH": str(PACKAGE_DIRECTORY.parent),
            "SSGRAPH_CACHE_LIMIT_MB": "0",
        }
        command = [sys.executable, "-m", "sklearn_ssgraph.cli", "explore", "photos"]
        options = {"capture_output": True, "text": True, "timeout": 200}
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, **options
        )

    return run_explore


def test_no_network_ends_in_one_line(run_explore):
    with socket.socket() as closed_port:  # Bound, but not listening.
        closed_port.bind(("127.0.0.1", 0))
        result = run_explore(closed_port.getsockname()[1])
    assert result.returncode == 2
    status, error = result.stderr.splitlines()
    assert status.endswith(f"Features: {DINOV2}")
    assert error.startswith(f"ssgraph: model='{DINOV2}' cannot be downloaded")
    assert "--features classic" in error


def test_unresponsive_hub_times_out(monkeypatch, tmp_path):
    monkeypatch.setattr(models, "_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        api = huggingface_hub.HfApi(
            f"http://127.0.0.1:{silent_server.getsockname()[1]}"
        )
        monkeypatch.setattr(huggingface_hub, "model_info", api.model_info)
        with pytest.raises(OSError, match=r"cannot be downloaded.*timed out"):
            resolve_model(DINOV2).fetch_file("config.json")


@pytest.mark.parametrize("is_nested", [False, True])
def test_pinned_commit_is_downloaded_once(run_explore, save_model, tmp_path, is_nested):
    model, requests = save_model(tmp_path / "model", "dinov2"), []
    if is_nested:  # The 404 of the usual file is cached too.
        path = model / "preprocessor_config.json"
        nested = json.dumps({"image_processor": json.loads(path.read_text())})
        path.rename(model / "processor_config.json").write_text(nested)
    commit = PINNED_COMMITS[DINOV2]

    class MockHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.command, self.path))
            path = model / self.path.rpartition("/")[2]
            body = (
                path.read_bytes()
                if path.is_file()
                else json.dumps({"id": DINOV2}).encode()
            )
            is_missing = "/resolve/" in self.path and not path.is_file()
            self.send_response(404 if is_missing else 200)
            self.send_header("X-Error-Code", "EntryNotFound" if is_missing else "")
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", sha256(body).hexdigest())
            self.send_header("Content-Length", len(body))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), MockHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        first = run_explore(server.server_port)
        n_requests = len(requests)
        second = run_explore(server.server_port)
        server.shutdown()
    assert first.returncode == second.returncode == 0, first.stderr
    assert len(requests) == n_requests
    downloads = [
        path for method, path in requests if method == "GET" and "/resolve/" in path
    ]
    assert sorted(downloads) == sorted(
        f"/{DINOV2}/resolve/{commit}/{path.name}" for path in model.iterdir()
    )


def test_cached_revisions_resolve_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    old, new = "a" * 40, "b" * 40
    for name in "test/tiny", DINOV2:
        repository = tmp_path / f"models--{name.replace('/', '--')}"
        (repository / "snapshots" / old).mkdir(parents=True)
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(new)
        assert resolve_model(name).commit == PINNED_COMMITS.get(name, new)
        assert resolve_model(name, "main").commit == new
        assert resolve_model(name, old).commit == old
    assert resolve_model(tmp_path).commit is None
    with pytest.raises(OSError, match="model='test/absent' cannot be downloaded"):
        resolve_model("test/absent")
