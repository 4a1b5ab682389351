"""The parameters of `PretrainedEmbedding`, its errors, and its choice of back end."""

import sys
from importlib import metadata

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ssgraph import PretrainedEmbedding
from sklearn_ssgraph._io.models import DINOV2, resolve_model
from sklearn_ssgraph.descriptors import _pretrained
from sklearn_ssgraph.descriptors._pretrained import _backend, _estimator

from ...models import IMAGES, embed_texts


@pytest.fixture(scope="module")
def tiny_model(save_model, tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), "siglip")


def test_padding_equals_a_padded_image(tiny_model):
    image = np.pad(IMAGES[1][:20, :62], 1, constant_values=200)
    padded = np.pad(image, [(21, 21), (0, 0)], constant_values=200)
    embedding = PretrainedEmbedding(tiny_model, resize_mode="pad")
    assert_allclose(*embedding.transform([image, padded]), atol=1e-5)


def test_deep_images_use_the_fitted_range(tiny_model):
    image = np.pad(IMAGES[1], 9, constant_values=(0, 255))
    deep = 100 + 2 * image.astype(np.uint16)
    deep[0, -1], image[0, -1] = 65535, 255
    assert_allclose(
        *PretrainedEmbedding(tiny_model).fit_transform([image, deep]), atol=1e-5
    )


@pytest.mark.parametrize("texts", ["cat", [], [1], None, ["cat", None], [b"cat"]])
def test_invalid_texts_raise(tiny_model, texts):
    with pytest.raises(ValueError, match=r"texts=.* a non-empty list of strings"):
        PretrainedEmbedding(tiny_model).encode_text(texts)


def test_long_text_is_truncated_with_a_warning(tiny_model):
    texts = np.array(["cat", "dog " * 20])
    with pytest.warns(UserWarning, match=r"texts\[1\] is truncated .* 8 tokens"):
        actual = PretrainedEmbedding(tiny_model).encode_text(texts)
    assert_allclose(actual, embed_texts(tiny_model, texts.tolist(), 8), atol=1e-5)


def test_text_from_an_undecodable_file_name(tiny_model):
    assert_allclose(*PretrainedEmbedding(tiny_model).encode_text(["a \udce9", "a ?"]))


def test_model_without_text_encoder_raises(save_model, tmp_path):
    with pytest.raises(ValueError, match=r"no supported text encoder.*siglip2"):
        PretrainedEmbedding(save_model(tmp_path, "dinov2")).encode_text(["cat"])


@pytest.mark.parametrize(
    ("family", "parameters", "message"),
    [
        ("dinov2", {"device": "unknown"}, "device='unknown' is not available"),
        ("dinov2", {"device": "cuda", "precision": "int8"}, "on the CPU"),
        ("vit", {"precision": "int8"}, "requires a DINOv2 or SigLIP model"),
        ("vit", {"precision": "half"}, "precision='half'"),
    ],
)
def test_invalid_runtime_raises(save_model, tmp_path, family, parameters, message):
    with pytest.raises(ValueError, match=message):
        PretrainedEmbedding(save_model(tmp_path, family), **parameters).fit(IMAGES)


@pytest.mark.parametrize(
    "filename", ["config.json", "preprocessor_config.json", "model.safetensors"]
)
@pytest.mark.parametrize("content", [None, b"", b"[]", b"\xff" * 20])
def test_missing_or_corrupt_file_raises(save_model, tmp_path, filename, content):
    path = save_model(tmp_path, "dinov2") / filename
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(OSError, match="cannot be loaded"):
        PretrainedEmbedding(tmp_path).fit(IMAGES)


def test_only_other_models_need_the_extra(save_model, tmp_path, monkeypatch):
    dinov2, vit = (save_model(tmp_path / name, name) for name in ("dinov2", "vit"))
    monkeypatch.delattr(_pretrained, "_torch", raising=False)
    monkeypatch.setitem(sys.modules, f"{_pretrained.__name__}._torch", None)
    assert PretrainedEmbedding(dinov2, device="cpu").transform(IMAGES).shape == (3, 64)
    for embedding in (
        PretrainedEmbedding(vit),
        PretrainedEmbedding(dinov2, precision="bfloat16"),
    ):
        with pytest.raises(ImportError, match=r"pip install '\.\[embeddings\]'"):
            embedding.fit(IMAGES)


@pytest.mark.parametrize(
    ("version", "default_device", "expected"),
    [
        ("2.13.0+cu130", "cuda:0", (True, "cuda:0", "bfloat16")),
        ("2.13.0+cu130", "cpu", (False, "cpu", "int8")),
        ("2.13.0+cpu", None, (False, "cpu", "int8")),
    ],
)
@pytest.mark.usefixtures("save_model", "unload_models")
def test_default_is_a_gpu_if_torch_sees_one(
    require_model, monkeypatch, version, default_device, expected
):
    from sklearn_ssgraph.descriptors._pretrained import _devices

    require_model(DINOV2)
    monkeypatch.setattr(
        metadata, "version", {"torch": version, "transformers": "5.0"}.get
    )
    monkeypatch.setattr(_devices, "resolve_device", lambda _: default_device)
    monkeypatch.setattr(_devices, "has_bfloat16", lambda _: True)
    assert _backend.choose_runtime(resolve_model(DINOV2), None, "auto") == expected


@pytest.mark.usefixtures("unload_models")
def test_unusable_gpu_falls_back_to_the_cpu(tiny_model, monkeypatch):
    import torch

    def raise_cuda_error(*_, **__):
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(metadata, "version", lambda _: "5.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", raise_cuda_error)
    with pytest.warns(UserWarning, match="Using the CPU.*out of memory"):
        assert PretrainedEmbedding(tiny_model).transform(IMAGES).shape == (3, 64)


def test_model_is_resolved_once_per_call(tiny_model, monkeypatch):
    calls = []
    monkeypatch.setattr(
        _estimator, "resolve_model", lambda *x: calls.append(x) or resolve_model(*x)
    )
    PretrainedEmbedding(tiny_model, n_jobs=2).transform(IMAGES * 3)
    assert len(calls) == 1


@pytest.mark.parametrize("family", ["dinov2", "siglip", "clip", "resnet"])
def test_feature_names_need_no_image(save_model, tmp_path, monkeypatch, family):
    embedding = PretrainedEmbedding(save_model(tmp_path, family))
    n_features = embedding.transform(IMAGES).shape[1]
    monkeypatch.setattr(PretrainedEmbedding, "_extract_batch", None)
    assert len(embedding.get_feature_names_out()) == n_features
