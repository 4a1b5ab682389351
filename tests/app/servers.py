"""Run the app's server in this process, and send it requests."""

import http.client
import json
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from sklearn_ssgraph._app._address import Address
from sklearn_ssgraph._app._server import Server
from sklearn_ssgraph._app._session import Session
from sklearn_ssgraph.workspace import Workspace

TIMEOUT_SECONDS = 120  # The first fit may compile kernels.


def wait_until(predicate):
    """Return the first true result of `predicate`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline, "The condition has not become true."
        time.sleep(0.02)
    return result


def list_given_labels(workspace):
    """Return each given label by path."""
    rows = workspace.get_predictions()
    is_given = rows.source == "given"
    return dict(zip(rows.path[is_given], rows.label[is_given], strict=True))


def list_verified_paths(workspace):
    rows = workspace.get_predictions()
    return set(rows.path[rows.is_verified])


class Client:
    """The JSON API at `url`, as the page uses it."""

    def __init__(self, url):
        self.url = url
        self.port, self.base_path = urlsplit(url).port, urlsplit(url).path

    def send_request(self, path, body=None, headers=None):
        """`path` is relative to the URL, unless it starts with a slash."""
        path = path if path.startswith("/") else self.base_path + path
        body = json.dumps(body) if isinstance(body, dict) else body
        method = "GET" if body is None else "POST"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
        return response

    def get_json(self, path):
        return json.loads(self.send_request(path).body)

    def get_summary(self):
        return self.get_json("api/collection")["summary"]

    def build_operation(self, kind, **fields):
        return {
            "id": str(uuid.uuid4()),
            "workspaceId": self.get_summary()["workspaceId"],
            "endedAttempt": 0,
            "action": {"kind": kind, **fields},
        }

    def build_decision(self, image_id, name, kind="label", **fields):
        fields |= {"imageIds": [image_id], "classIndices": [0], "classNames": [name]}
        return self.build_operation(kind, isVerified=True, **fields)

    def wait_until_idle(self):
        wait_until(lambda: self.get_json("api/status")["collectionVersion"])
        wait_until(lambda: self.get_summary()["modelVersion"])
        wait_until(lambda: not self.get_json("api/status")["activities"])


@contextmanager
def run_server(directory="photos", *, labels=None, file=None, port=0, wait=True):
    """Yield a `client` and its `url`, the `workspace`, and a `stop` function."""
    file, options = Path(file or f"{directory}.ssgraph"), {"cache_directory": "cache"}
    if not file.exists():
        with Workspace.create(
            file, directory, "color", random_state=0, **options
        ) as workspace:
            for path, name in (labels or {}).items():
                workspace.set_labels({path: name})
    with ExitStack() as stack:
        address = Address(port, file)
        workspace = stack.enter_context(
            Workspace.open(file, auto_update=False, **options)
        )
        session = stack.enter_context(Session(workspace))
        stack.enter_context(Server(address)).session = session
        client = Client(address.url)
        if wait:
            client.wait_until_idle()
        yield SimpleNamespace(
            url=address.url, client=client, workspace=workspace, stop=stack.close
        )
