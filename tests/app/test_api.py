"""The server's guards, operations and images, without a browser."""

import io
import json
import socket
import threading

import numpy as np
import pytest
import tifffile
from PIL import Image

from sklearn_ssgraph._app._address import Address
from sklearn_ssgraph._app._server import MAX_BODY_BYTES
from sklearn_ssgraph.workspace import Explorer, Workspace

from .servers import list_given_labels, wait_until


def test_foreign_requests_are_refused(server):
    client = server.client
    operation = client.build_decision(5, "intruder")
    requests = [
        ("", None),
        ("main.js", None),
        ("api/status", None),
        ("api/collection", None),
        ("api/images/0/thumbnail", None),
        ("api/queries", {"id": "a", "query": {"name": "suggestions"}}),
        ("api/operations", operation),
    ]
    foreign_headers = [
        {"Host": "example.invalid"},
        {"Host": f"127.0.0.1.example.invalid:{client.port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{client.port + 1}"},
        {"Origin": "null"},
    ]
    for path, body in requests:
        for prefix in "/", "/%C3%A9/", client.base_path[:-2] + "/":
            assert client.send_request(prefix + path, body).status == 403
        for headers in foreign_headers:
            assert client.send_request(path, body, headers).status == 403
    assert "intruder" not in list_given_labels(server.workspace).values()

    own_headers = {"Origin": f"http://127.0.0.1:{client.port}"}
    for path, body in requests:
        response = client.send_request(path, body, own_headers)
        assert response.status == 200
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")
    assert "intruder" in list_given_labels(server.workspace).values()


def test_invalid_requests_change_nothing(server):
    client, revision = server.client, server.workspace.get_status().revision
    valid = client.build_decision(5, "red")
    declared = {"Content-Length": str(MAX_BODY_BYTES + 1)}
    assert client.send_request("api/operations", b"", declared).status == 413
    chunks = iter([json.dumps(valid).encode(), b" " * MAX_BODY_BYTES])
    assert client.send_request("api/operations", chunks).status == 413

    changes = [
        {"imageIds": [36]},
        {"imageIds": [-1]},
        {"imageIds": ["red1.png"]},
        {"classIndices": [1]},
        {"classNames": ["\n"]},
        {"kind": "delete"},
        {"kind": "answer", "attempt": 1},
    ]
    bodies = [valid | {"action": valid["action"] | change} for change in changes]
    for body in [*bodies, valid | {"workspaceId": "other"}, b"[", b"\xff", b""]:
        assert client.send_request("api/operations", body).status == 400, body
    for path in "36/full", "0/raw", "red0.png/full", f"{2**70}/full":
        assert client.send_request(f"api/images/{path}").status == 404
    for path in "../_server.py", "%2e%2e/_server.py":
        assert client.send_request(path).status == 404
    assert server.workspace.get_status().revision == revision


def test_a_repeated_operation_is_applied_once_across_a_restart(server, start_server):
    undo = server.client.build_operation("undo")
    assert server.client.send_request("api/operations", undo).status == 200
    server.stop()
    server = start_server()
    assert server.client.send_request("api/operations", undo).status == 200
    assert list(list_given_labels(server.workspace)) == ["green0.png", "red0.png"]


def test_a_failed_write_is_not_acknowledged(server, monkeypatch):
    def raise_disk_full(*args, **kwargs):
        raise OSError("The disk is full.")

    decision = server.client.build_decision(5, "new")
    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "set_labels", raise_disk_full)
        response = server.client.send_request("api/operations", decision)
    assert (response.status, response.body) == (503, b"The disk is full.")
    assert server.client.send_request("api/operations", decision).status == 200
    assert "new" in list_given_labels(server.workspace).values()


def test_an_audit_takes_one_answer_for_an_image_and_guards_itself(server):
    client, workspace = server.client, server.workspace
    audit = workspace.start_audit(0.2)
    [image_id] = workspace.get_image_ids(audit.draw_paths())
    for expected_status in 200, 400:  # The second answer is from a stale tab.
        answer = client.build_decision(image_id, "new", "answer", attempt=1)
        assert client.send_request("api/operations", answer).status == expected_status
    assert (
        client.send_request("api/operations", client.build_operation("undo")).status
        == 200
    )
    for operation in client.build_operation("undo"), client.build_decision(5, "red"):
        assert client.send_request("api/operations", operation).status == 409
    assert audit.status == "running"
    assert (
        client.send_request("api/operations", operation | {"endedAttempt": 1}).status
        == 200
    )
    assert audit.status == "abandoned"


def test_a_decision_waits_for_no_background_work(server, monkeypatch):
    release_event, blocked_names = threading.Event(), set()

    def block_method(cls, name):
        def wait_for_release(*args, **kwargs):
            blocked_names.add(name)
            release_event.wait()
            return original(*args, **kwargs)

        original = getattr(cls, name)
        monkeypatch.setattr(cls, name, wait_for_release)

    client = server.client
    decisions = [client.build_decision(image_id, "new") for image_id in (5, 6)]
    query = {"id": "a", "query": {"name": "groups", "resolution": 1}}
    for name in "update_model", "update_features", "get_predictions":
        block_method(Workspace, name)
    block_method(Explorer, "find_groups")
    try:
        client.send_request("api/operations", decisions[0])
        assert json.loads(client.send_request("api/queries", query).body) == {
            "isDone": False
        }
        wait_until(lambda: len(blocked_names) == 4)
        assert client.send_request("api/operations", decisions[1]).status == 200
    finally:
        release_event.set()
    wait_until(
        lambda: json.loads(client.send_request("api/queries", query).body)["isDone"]
    )


@pytest.mark.parametrize("has_estimated_range", [True, False])
def test_images_are_decoded_by_the_projects_reader(
    photos, start_server, import_optional, monkeypatch, has_estimated_range
):
    if not has_estimated_range:  # As with features from an .npz file.
        monkeypatch.setattr(Workspace, "get_pixel_range", lambda self: None)
    ramp = np.tile(np.arange(100, dtype=np.uint16), (40, 1))
    tifffile.imwrite(photos / "bright.tif", 40 * ramp)
    tifffile.imwrite(photos / "dark.tif", 20 * ramp)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (800, 400), "red").save(photos / "rotated.jpg", exif=exif)
    with open(photos / "rotated.jpg", "ab") as file:
        file.write(b"<script>trailing bytes</script>")
    import_optional("pillow_heif").from_pillow(Image.new("RGB", (64, 32), "blue")).save(
        photos / "phone.heic"
    )
    server = start_server()

    def fetch_image(path, size="preview"):
        [image_id] = server.workspace.get_image_ids([path])
        response = server.client.send_request(f"api/images/{image_id}/{size}")
        image = Image.open(io.BytesIO(response.body))
        assert response.getheader("Content-Type") == image.get_format_mimetype()
        assert b"<script>" not in response.body
        return image

    assert np.max(fetch_image("bright.tif")) == pytest.approx(255, abs=5)
    assert np.max(fetch_image("dark.tif")) == pytest.approx(128, abs=5)
    assert fetch_image("rotated.jpg", "full").size == (400, 800)
    assert fetch_image("rotated.jpg", "thumbnail").size == (160, 320)
    assert fetch_image("phone.heic").getpixel((9, 9)) == pytest.approx(
        (0, 0, 255), abs=5
    )


def test_the_default_port_belongs_to_the_workspace(tmp_path):
    file = tmp_path / "a.ssgraph"
    first, second = Address(None, file), Address(None, file)
    with first.socket, second.socket:
        host, port = first.socket.getsockname()
        assert (host, first.socket.family) == ("127.0.0.1", socket.AF_INET)
        assert second.socket.getsockname()[1] != port
        with pytest.raises(OSError, match=f"--port {port} cannot be used"):
            Address(port, file)
    restarted = Address(None, file)
    with restarted.socket:
        assert restarted.socket.getsockname()[1] == port
    assert len({first.token, second.token, restarted.token}) == 3
