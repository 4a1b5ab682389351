"""The torch back end, against transformers."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import normalize

from sklearn_ssgraph import PretrainedEmbedding

from ...models import (
    IMAGES,
    compute_cosines,
    edit_json,
    embed_images,
    embed_texts,
    load_processor,
)


def make_embedding(model, **parameters):
    return PretrainedEmbedding(model, device="cpu", precision="float32", **parameters)


@pytest.mark.parametrize(
    ("family", "resize_mode", "select_output"),
    [
        ("vit", "stretch", lambda output: output[0][:, 0]),
        ("tall", "stretch", lambda output: output[0][:, 0]),
        ("swin", "stretch", None),
        ("resnet", "crop", None),
        ("clip", "crop", None),
        ("mobilevit", "crop", None),  # Its input is BGR.
    ],
)
def test_matches_transformers(save_model, tmp_path, family, resize_mode, select_output):
    embedding = make_embedding(save_model(tmp_path, family), resize_mode=resize_mode)
    actual = embedding.transform(IMAGES)
    assert actual.dtype == np.float32
    assert_allclose(actual, embed_images(tmp_path, select_output), atol=1e-4)


@pytest.mark.parametrize("family", ["vit", "clip", "mae"])
def test_size_is_rounded_to_whole_patches(save_model, tmp_path, family):
    image = np.zeros((126, 126), np.uint8)
    marked = np.pad(image[:-8], [(0, 8), (0, 0)], constant_values=255)
    save_model(tmp_path, family)
    rounded, exact = (
        make_embedding(tmp_path, size=size).transform([image, marked])
        for size in (126, 128)
    )
    assert_array_equal(rounded, exact)
    assert abs(rounded[0] - rounded[1]).max() > 1e-3


def test_size_is_rounded_to_the_stride_of_overlapping_patches(save_model, tmp_path):
    embedding = make_embedding(save_model(tmp_path, "hiera"), size=256)
    assert embedding._copy_and_validate()._get_read_size() == 256


def test_mae_masks_nothing(save_model, tmp_path):
    import torch

    embedding = make_embedding(save_model(tmp_path, "mae")).fit(IMAGES)
    rng_state = torch.get_rng_state()
    actual = embedding.transform(IMAGES)
    assert torch.equal(torch.get_rng_state(), rng_state)
    edit_json(tmp_path / "config.json", mask_ratio=0.0)
    expected = embed_images(tmp_path, lambda output: output[0].mean(1))
    assert_allclose(actual, expected, atol=1e-5)


def test_untrained_projection_is_left_out(save_model, tmp_path):
    import transformers

    save_model(tmp_path, "clip", auto_class="AutoModelForImageClassification")
    model = transformers.CLIPForImageClassification.from_pretrained(tmp_path)
    processor = load_processor(tmp_path)
    output = model.vision_model(**processor(IMAGES[:1], return_tensors="pt"))
    embedding = make_embedding(tmp_path, resize_mode="crop")
    expected = normalize(output.pooler_output.detach())
    assert_allclose(embedding.transform(IMAGES[:1]), expected, atol=1e-4)
    with pytest.raises(ValueError, match="has no supported text encoder"):
        embedding.encode_text(["cat"])


@pytest.mark.parametrize(
    ("family", "message"),
    [("vit", "lacks weights"), ("dinov2", "cannot be loaded.*fc1")],
)
def test_missing_weight_raises(save_model, tmp_path, family, message):
    from safetensors.numpy import load_file, save_file

    path = save_model(tmp_path, family) / "model.safetensors"
    weights = {name: array.copy() for name, array in load_file(path).items()}
    del weights[next(x for x in weights if re.search("(fc1|intermediate.dense).w", x))]
    save_file(weights, path, {"format": "pt"})
    with pytest.raises((ValueError, OSError), match=message):
        make_embedding(tmp_path).fit(IMAGES)


def test_swin_at_a_non_training_size_works_or_raises(save_model, tmp_path):
    save_model(tmp_path, "swin")
    assert make_embedding(tmp_path, size=256).transform(IMAGES).shape == (3, 96)
    with pytest.raises(ValueError, match=r"at size=128\. Pass size=None"):
        make_embedding(tmp_path, size=126).fit(IMAGES)


def test_naflex_raises(save_model, tmp_path):
    with pytest.raises(OSError, match="not an image of a fixed size"):
        make_embedding(save_model(tmp_path, "naflex")).fit(IMAGES)


def test_pickled_weights_are_refused(save_model, tmp_path):
    import torch
    from safetensors.torch import load_file

    path = save_model(tmp_path, "dinov2") / "model.safetensors"
    torch.save(load_file(path), tmp_path / "pytorch_model.bin")
    path.unlink()
    with pytest.raises(OSError, match="must be safetensors"):
        make_embedding(tmp_path).transform(IMAGES)


@pytest.mark.parametrize("is_latest", [True, False])
@pytest.mark.usefixtures("unload_models")
def test_hub_conversion_of_pickled_weights(
    save_model, tmp_path, monkeypatch, is_latest
):
    """The Hub converts only the latest commit, which is no substitute for another."""
    from huggingface_hub import constants
    from transformers import modeling_utils

    from sklearn_ssgraph.descriptors._pretrained import _torch

    repository, commit = tmp_path / "models--owner--pickled", "a" * 40
    snapshot = save_model(repository / "snapshots" / commit, "vit")
    expected = make_embedding(snapshot).transform(IMAGES)
    converted = (snapshot / "model.safetensors").rename(tmp_path / "model.safetensors")
    (snapshot / "pytorch_model.bin").write_text("never opened")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)

    # All files come from the cache, and the mock replaces the conversion service.
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    conversion = str(converted), "refs/pr/1", False
    monkeypatch.setattr(modeling_utils, "auto_conversion", lambda *_, **__: conversion)
    latest_commit = commit if is_latest else "b" * 40
    monkeypatch.setattr(_torch, "fetch_hub_commit", lambda *_: latest_commit)
    embedding = make_embedding("owner/pickled")
    if is_latest:
        assert_array_equal(embedding.transform(IMAGES), expected)
    else:
        with pytest.raises(OSError, match="must be safetensors"):
            embedding.transform(IMAGES)


@pytest.mark.parametrize("family", ["dinov2", "siglip"])
def test_bfloat16_is_close_to_onnx_runtime(save_model, tmp_path, family):
    expected = make_embedding(save_model(tmp_path, family)).transform(IMAGES)
    actual = PretrainedEmbedding(tmp_path, precision="bfloat16").transform(IMAGES)
    assert 0.999 < compute_cosines(actual, expected).min() < 0.9999999


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_text_matches_transformers(save_model, tmp_path, family):
    texts = ["a cat", "dog", "a a dog"]
    expected = embed_texts(save_model(tmp_path, family), texts, 8)
    actual = PretrainedEmbedding(tmp_path, precision="bfloat16").encode_text(texts)
    assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.usefixtures("save_model")
def test_each_gpu_type_has_one_device_thread():
    from sklearn_ssgraph.descriptors._pretrained._devices import run_on_device

    def get_device_thread(device):
        barrier.wait()
        return threading.get_ident(), run_on_device(device, threading.get_ident)

    barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        callers, device_threads = zip(
            *pool.map(get_device_thread, ["mps", "mps:0"] * 2), strict=True
        )
        assert (len(set(callers)), len(set(device_threads))) == (4, 1)
        assert all(a == b for a, b in pool.map(get_device_thread, ["cpu"] * 4))


def run_in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_thread_limit_is_invisible_to_other_threads(
    save_model, tmp_path, request, n_jobs
):
    import torch

    def get_thread_counts():
        info = torch.__config__.parallel_info()
        return set(re.findall(r"(?:get_num|get_max)_threads\(\) : (\d+)", info))

    n_threads = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(n_threads))
    torch.set_num_threads(2)  # After this call, MKL ignores OpenMP's limit.
    expected, observed = get_thread_counts(), []
    embedding = make_embedding(save_model(tmp_path, "vit"), n_jobs=n_jobs)

    def record_thread_counts(*_):
        existing = existing_thread.submit(get_thread_counts).result()
        new = run_in_new_thread(get_thread_counts)
        observed.append((get_thread_counts(), existing, new))

    model = embedding._copy_and_validate()._get_backend()._model
    with (
        ThreadPoolExecutor(1) as existing_thread,
        model.register_forward_pre_hook(record_thread_counts),
    ):
        assert existing_thread.submit(get_thread_counts).result() == expected
        embedding.transform(IMAGES)
    assert "2" in expected
    assert observed
    assert all(counts == ({"1"}, expected, expected) for counts in observed)
    assert get_thread_counts() == expected
