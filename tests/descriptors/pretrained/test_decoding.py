"""Decoding in worker processes, as for a GPU. The model itself runs on the CPU."""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile

from sklearn_ssgraph import PretrainedEmbedding
from sklearn_ssgraph._io.images import check_images
from sklearn_ssgraph.descriptors._pretrained import _backend, _estimator
from sklearn_ssgraph.descriptors._pretrained._decoding import read_in_processes

N_FILES = 40


def write_images(directory, seed=0):
    directory.mkdir(exist_ok=True)
    pixels = np.random.default_rng(seed).integers(256, size=(N_FILES, 24, 32, 3))
    paths = [directory / f"{i}.jpg" for i in range(N_FILES)]
    for path, image in zip(paths, pixels.astype(np.uint8), strict=True):
        Image.fromarray(image).save(path)
    return paths


@pytest.fixture
def paths(tmp_path):
    return write_images(tmp_path / "images")


def read_process_state(images):
    return np.array([[os.getpid(), "torch" in sys.modules]] * len(images))


def read_rgb(images):
    return np.array(images.read_pil_images())


@pytest.mark.parametrize("resize_mode", ["stretch", "pad"])
def test_gpu_route_equals_the_cpu_route(
    save_model, tmp_path, paths, monkeypatch, resize_mode
):
    paths[3] = paths[3].with_suffix(".png")
    Image.fromarray(np.arange(900, dtype=np.uint16).reshape(30, 30)).save(paths[3])
    model = save_model(tmp_path / "model", "vit")
    options = {"device": "cpu", "precision": "float32", "n_jobs": 2}
    embedding = PretrainedEmbedding(model, resize_mode=resize_mode, **options)
    expected = embedding.fit_transform(paths)
    backend = embedding._copy_and_validate()._get_backend()
    gpu = _backend.Runtime(True, "cuda:0", "float32")
    monkeypatch.setattr(_estimator, "choose_runtime", lambda *_: gpu)
    monkeypatch.setattr(_estimator, "get_backend", lambda *_: backend)
    monkeypatch.setattr(Image, "open", None)  # Only other processes can decode.
    assert_allclose(embedding.transform(paths), expected, atol=1e-6)


def test_workers_do_not_import_torch(paths):
    states = read_in_processes(read_process_state, check_images(paths), 2)
    assert os.getpid() not in states[:, 0]
    assert not states[:, 1].any()


def test_other_inputs_stay_in_this_process(paths, monkeypatch):
    def get_pids(X, n_processes=2):
        states = read_in_processes(read_process_state, check_images(X), n_processes)
        return set(states[:, 0])

    assert get_pids(paths, n_processes=1) == get_pids(paths[:5]) == {os.getpid()}
    assert get_pids([*paths, np.zeros((5, 5))]) == {os.getpid()}
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert get_pids(paths) == {os.getpid()}


def test_relative_paths_follow_the_working_directory(tmp_path, monkeypatch):
    for seed in range(2):
        monkeypatch.chdir(write_images(tmp_path / str(seed), seed)[0].parent)
        images = check_images(list(os.scandir()))  # A DirEntry cannot be pickled.
        assert_array_equal(read_in_processes(read_rgb, images, 2), read_rgb(images))


def test_error_names_the_file_as_given_and_leaves_no_files(
    paths, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(paths[0].parent)
    Path("30.jpg").write_text("not an image")
    images = check_images([path.name for path in paths])
    with pytest.raises(ValueError, match=r"index 30 \(30\.jpg\) is in no format"):
        read_in_processes(read_rgb, images, 2)
    assert os.listdir(tmp_path) == ["images"]


def test_pillow_settings_of_the_caller_apply(paths, monkeypatch):
    paths[30].write_bytes(paths[30].read_bytes()[:-200])
    images = check_images(paths)
    with pytest.raises(ValueError, match="truncated"):
        read_in_processes(read_rgb, images, 2)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_array_equal(read_in_processes(read_rgb, images, 2), read_rgb(images))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(ValueError, match=r"index 0 .*MAX_IMAGE_PIXELS"):
        read_in_processes(read_rgb, images, 2)


def test_workers_survive_sigint(paths):
    images = check_images(paths)
    pids = set(read_in_processes(read_process_state, images, 2)[:, 0])
    assert os.getpid() not in pids
    for pid in pids:
        os.kill(pid, signal.SIGINT)
    assert_array_equal(read_in_processes(read_rgb, images, 2), read_rgb(images))


def test_terminated_worker_raises_and_is_replaced(paths):
    images = check_images(paths)
    with pytest.raises(RuntimeError, match="lower n_jobs"):
        read_in_processes(lambda _: os._exit(1), images, 2)
    assert_array_equal(read_in_processes(read_rgb, images, 2), read_rgb(images))
