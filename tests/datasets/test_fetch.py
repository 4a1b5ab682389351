"""The fetchers, against a server on the loopback interface."""

import gzip
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sklearn_ssgraph.datasets import (
    _multiview,
    _pascal,
    fetch_coil20,
    fetch_cropped_pascal,
    fetch_eth80,
)

ETH80 = [
    "eth80/car14/car14-090-045.png",
    "eth80/apple1/apple1-022-090.png",
    "eth80/apple1/maps/apple1-022-090-map.png",
]


def build_archive(names):
    image, buffer = io.BytesIO(), io.BytesIO()
    Image.effect_noise((40, 40), 50).save(image, "PNG")
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(image.getvalue())
            tar.addfile(member, io.BytesIO(image.getvalue()))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, n_missing_bytes = self.server.responses.pop(0)
        self.send_response(status)
        self.send_header("Content-Length", len(body) + n_missing_bytes)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/images.tgz"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_eth80_is_downloaded_once(server, tmp_path):
    server.responses = [(200, build_archive(ETH80), 0)]
    downloaded, data = (fetch_eth80(server.url, data_home=tmp_path) for _ in range(2))
    assert_array_equal(downloaded.paths, data.paths)
    assert data.target_names[data.target].tolist() == ["apple", "car"]
    assert data.groups.tolist() == ["apple1", "car14"]
    assert data.angles.tolist() == [[22, 90], [90, 45]]


@pytest.mark.parametrize(
    "response",
    [
        (404, b"", 0),
        (200, build_archive(ETH80)[:900], 500),
        (200, build_archive(ETH80)[:-5], 0),
        (200, gzip.decompress(build_archive(ETH80))[:2560], 0),
        (200, b"<html>Sign in</html>", 0),
        (200, build_archive([*ETH80, "../../../outside.png"]), 0),
    ],
    ids=[
        "404",
        "short body",
        "truncated gzip",
        "truncated tar",
        "html",
        "path traversal",
    ],
)
def test_failed_download_leaves_no_files(server, tmp_path, response):
    server.responses = [response, (200, build_archive(ETH80), 0)]
    with pytest.raises(OSError, match=r"images\.tgz.*source="):
        fetch_eth80(server.url, data_home=tmp_path / "home")
    assert [path.name for path in tmp_path.rglob("*")] == ["home"]
    assert len(fetch_eth80(server.url, data_home=tmp_path).paths) == 2


def test_default_url_checksum_is_verified(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_multiview, "COIL20", (server.url, _multiview.COIL20[1]))
    server.responses = [(200, build_archive(["obj1__0.png"]), 0)]
    with pytest.raises(OSError, match="SHA1"):
        fetch_coil20(data_home=tmp_path)


def test_default_urls_use_https_and_checksums():
    assert _pascal.VOC2008[0].startswith("https://thor.robots.ox.ac.uk/pascal/VOC/")
    assert _multiview.ETH80[0].startswith("https://")
    assert _multiview.ETH80[1].startswith("sha256:3552a8199bbf")


def test_extraction_without_the_filters_of_python_3_11_4(tmp_path, monkeypatch):
    for name in "extract", "extractall":  # Their signatures have no `filter`.
        monkeypatch.setattr(tarfile.TarFile, name, lambda self, path: None)
    (tmp_path / "eth80.tgz").write_bytes(build_archive(ETH80))
    assert len(fetch_eth80(tmp_path / "eth80.tgz", data_home=tmp_path).paths) == 2


@pytest.mark.parametrize("link_type", [tarfile.SYMTYPE, tarfile.LNKTYPE])
@pytest.mark.parametrize("target", ["obj1__0.png", "../outside.png", "obj1__1.png"])
def test_link_is_extracted_only_as_a_copy_of_a_member(tmp_path, link_type, target):
    path = tmp_path / "coil.tar"
    path.write_bytes(gzip.decompress(build_archive(["obj1__0.png"])))
    with tarfile.open(path, "a") as tar:
        link = tarfile.TarInfo("obj1__1.png")
        link.type, link.linkname = link_type, target
        tar.addfile(link)
    if target == "obj1__0.png":
        original, copy = map(Path, fetch_coil20(path, data_home=tmp_path).paths)
        assert copy.read_bytes() == original.read_bytes()
        assert not copy.is_symlink()
    else:
        with pytest.raises(OSError, match="is corrupt"):
            fetch_coil20(path, data_home=tmp_path)


def test_coil20_from_a_local_archive(tmp_path):
    path = tmp_path / "coil.tar.gz"
    path.write_bytes(
        build_archive(["c/obj10__1.png", "c/obj2__10.png", "c/obj2__9.png"])
    )
    data = fetch_coil20(path, data_home=tmp_path)
    assert data.target_names[data.target].tolist() == ["obj02", "obj02", "obj10"]
    assert data.angles.tolist() == [45, 50, 5]
    assert path.exists()


def test_local_directories(data, tmp_path):
    assert len(set(fetch_eth80(data / "eth80").groups)) == 80
    assert_array_equal(fetch_coil20(data / "coil20").angles, np.arange(1440) % 72 * 5)
    assert len(fetch_cropped_pascal(data / "cropped-pascal").paths) == 6175
    for fetch in fetch_eth80, fetch_coil20, fetch_cropped_pascal:
        with pytest.raises(ValueError, match="Check source="):
            fetch(data / "vehicles")
        with pytest.raises(FileNotFoundError, match="does not exist"):
            fetch(tmp_path / "missing")


def test_voc_from_a_server(data, server, tmp_path):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        tar.add(data / "voc-sample", "VOCdevkit/VOC2012")
    server.responses = [(200, buffer.getvalue(), 0)]
    served = fetch_cropped_pascal(server.url, data_home=tmp_path)
    local = fetch_cropped_pascal(data / "voc-sample", data_home=tmp_path)
    assert_array_equal(served.target, local.target)
    assert {"person", "aeroplane"} <= set(local.target_names)
    assert {Image.open(path).size for path in local.paths} == {(102, 102)}
    subsampled = fetch_cropped_pascal(
        data / "voc-sample", max_share=0.05, data_home=tmp_path
    )
    assert len(subsampled.paths) == len(subsampled.target) < len(local.paths)


def test_archive_of_crops(tmp_path):
    for name in "cat", "dog":
        (tmp_path / "crops" / name).mkdir(parents=True)
        Image.new("RGB", (102, 102)).save(tmp_path / "crops" / name / "1.png")
    with tarfile.open(tmp_path / "crops.tar", "w") as tar:
        tar.add(tmp_path / "crops", "crops")
    data = fetch_cropped_pascal(tmp_path / "crops.tar", data_home=tmp_path / "home")
    assert data.target_names.tolist() == ["cat", "dog"]


def create_voc_directory(directory, *objects):
    for name in "Annotations", "JPEGImages":
        (directory / name).mkdir(parents=True)
    gradients = np.indices((150, 200), np.uint8).transpose(1, 2, 0)[:, :, [0, 1, 1]]
    Image.fromarray(gradients).save(directory / "JPEGImages/a.jpg", "PNG")
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    template = f"<object><name>{{}}</name><bndbox>{box}</bndbox></object>"
    text = "".join(template.format(*values) for values in objects)
    (directory / "Annotations/a.xml").write_text(f"<annotation>{text}</annotation>")
    return directory


def test_crop_is_square_and_edge_padded(tmp_path):
    directory = create_voc_directory(
        tmp_path / "voc", ("cat", 11, 1, 112, 40), ("dog", 1, 1, 49, 49)
    )
    data = fetch_cropped_pascal(directory, data_home=tmp_path)
    assert data.target_names.tolist() == ["cat"]
    crop = np.asarray(Image.open(data.paths[0]))
    assert_array_equal(crop[:, 0, 0], np.arange(-31, 71).clip(0))
    assert_array_equal(crop[0, :, 1], np.arange(10, 112))


@pytest.mark.parametrize(
    "invalid_object", [("../cat", 1, 1, 99, 99), ("cat", 1, "", 99, 99)]
)
def test_invalid_annotation_error_names_the_file(tmp_path, invalid_object):
    with pytest.raises(ValueError, match=r"a\.xml"):
        fetch_cropped_pascal(
            create_voc_directory(tmp_path / "voc", invalid_object),
            data_home=tmp_path / "home",
        )
    assert not list((tmp_path / "home").iterdir())
