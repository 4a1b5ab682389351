"""The ONNX Runtime back end, against transformers."""

import json
import pickle
import shutil
import tracemalloc
from operator import methodcaller

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ssgraph import PretrainedEmbedding
from sklearn_ssgraph._io.models import DINOV2, SIGLIP2, resolve_model
from sklearn_ssgraph.descriptors._pretrained import (
    _architectures,
    _onnx,
    _quantization,
    _transformer,
)
from sklearn_ssgraph.descriptors._pretrained._checkpoint import Checkpoint

from ...models import (
    IMAGES,
    TEXT_ENCODER,
    compute_cosines,
    edit_json,
    embed_images,
    embed_texts,
)
from ...test_process import run_script

FAMILIES = "dinov2", "siglip"


def stretch_to(size):
    return {"size": {"height": size, "width": size}, "do_center_crop": False}


def make_embedding(model, **parameters):
    return PretrainedEmbedding(model, device="cpu", **parameters)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("size", "expected_size"),
    [(None, 64), (32, 32), (112, 112), (126, 128), (135, 128)],
)
def test_float32_matches_transformers(
    save_model, tmp_path, family, size, expected_size
):
    embedding = make_embedding(save_model(tmp_path, family), size=size)
    actual = embedding.fit_transform(IMAGES)
    assert type(embedding._copy_and_validate()._get_backend()).__name__ == "OnnxBackend"
    assert actual.dtype == np.float32
    assert_allclose(
        actual, embed_images(tmp_path, **stretch_to(expected_size)), atol=1e-5
    )


def test_crop_matches_transformers(save_model, tmp_path):
    images = [*IMAGES, IMAGES[0].transpose(1, 0, 2), IMAGES[1][:9]]
    actual = make_embedding(
        save_model(tmp_path, "dinov2"), resize_mode="crop"
    ).transform(images)
    assert_allclose(actual, embed_images(tmp_path, images=images), atol=1e-4)


@pytest.mark.parametrize("name", [DINOV2, SIGLIP2])
def test_published_models_match_transformers(require_model, save_model, name):
    expected = embed_images(require_model(name), **stretch_to(224))
    actual = make_embedding(name, precision="float32").transform(IMAGES)
    assert_allclose(actual, expected, atol=1e-4)
    default = make_embedding(name)
    assert default.resolve_parameters()["precision"] == "int8"
    # Quantization with one range per tensor gives under 0.99, and 0.8 for SigLIP2.
    assert compute_cosines(default.transform(IMAGES), expected).mean() > 0.995
    assert len(pickle.dumps(default)) < 1000


def test_published_text_encoder_matches_transformers(require_model, save_model):
    texts = ["a photo of a cat", "Une tasse de CAFÉ", "猫 🐈", "", "an astronaut"]
    expected = embed_texts(require_model(SIGLIP2), [x.lower() for x in texts], 64)
    embedding = make_embedding(SIGLIP2)
    actual = embedding.encode_text(texts)
    assert compute_cosines(actual, expected).min() > 0.997
    similarities = embedding.transform(IMAGES[:1]) @ actual[[0, 1, 4]].T
    assert similarities.argmax() == 0


def test_text_matches_transformers(save_model, tmp_path):
    texts = ["a cat", "a dog", "dog", "unknown", "cat cat", "a"]
    expected = embed_texts(save_model(tmp_path, "siglip"), texts, 8)
    actual = make_embedding(tmp_path).encode_text(text.upper() for text in texts)
    assert actual.dtype == np.float32
    assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_vector_is_independent_of_the_batch(save_model, tmp_path, family, precision):
    embedding = make_embedding(save_model(tmp_path, family), precision=precision)
    images = [*IMAGES, np.zeros((5, 5), np.uint8), np.eye(2, 900)]
    alone = np.vstack([embedding.transform([image]) for image in images])
    assert np.isfinite(alone).all()
    for n_jobs in 1, 2:
        assert_array_equal(embedding.set_params(n_jobs=n_jobs).transform(images), alone)


def measure_int8_error(add_block, x):
    """Return the relative error of each row, against the float32 graph."""
    outputs = []
    for builder_class in (
        _transformer.TransformerBuilder,
        _transformer.Int8TransformerBuilder,
    ):
        builder = builder_class(1, 1e-6, "gelu")
        graph = builder.serialize(x.shape, add_block(builder))
        outputs += _onnx.onnxruntime.InferenceSession(graph).run(None, {"input": x})
    expected, actual = outputs
    return np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)


def test_smoothing_withstands_an_outlier_channel(monkeypatch):
    """The channel dominates the norm, and its gain is small."""
    x, weight = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    gains, zeros = np.ones(64, np.float32), np.zeros(64, np.float32)
    x[:, 3], gains[3] = 200, 0.01
    layers = _transformer.Affine(weight, zeros), _transformer.Affine(gains, zeros)
    add_block = methodcaller("add_linear", "input", *layers)
    error = measure_int8_error(add_block, x).mean()
    monkeypatch.setattr(_transformer, "compute_smoothing_factors", lambda _: zeros + 1)
    assert error < min(0.03, measure_int8_error(add_block, x).mean() / 2)


def test_rotation_withstands_an_outlier_value(monkeypatch):
    x, weight = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    x[0, 3] = 100
    linear = _transformer.Affine(weight, np.zeros(64, np.float32))
    add_block = methodcaller("add_linear", "input", linear)
    error = measure_int8_error(add_block, x).mean()
    for module in _transformer, _quantization:
        monkeypatch.setattr(module, "HADAMARD", np.eye(32, dtype=np.float32))
    assert error < min(0.05, measure_int8_error(add_block, x).mean() / 2)


def test_int8_withstands_an_outlier_token():
    rng = np.random.default_rng(0)
    x, weight = rng.standard_normal((2, 64, 64), np.float32)
    x[0] *= 1000
    linear = _transformer.Affine(weight, np.zeros(64, np.float32))
    per_token, per_tensor = (
        measure_int8_error(
            lambda g, f=method: getattr(g, f)(g._add_gelu("input"), linear), x
        )
        for method in ("_add_mlp_output", "add_linear")
    )
    assert 0.001 < per_token.max() < 0.03
    assert per_tensor.mean() > 0.5


@pytest.mark.parametrize("family", FAMILIES)
def test_int8_is_close_to_float32_but_not_the_default(save_model, tmp_path, family):
    save_model(tmp_path, family)
    int8, default = (
        make_embedding(tmp_path, precision=precision).transform(IMAGES)
        for precision in ("int8", "auto")
    )
    assert 0.998 < compute_cosines(int8, default).min() < 0.999999


def test_directory_of_a_pinned_model_equals_its_name(require_model):
    by_directory = make_embedding(require_model(DINOV2)).transform(IMAGES[:1])
    assert_array_equal(by_directory, make_embedding(DINOV2).transform(IMAGES[:1]))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "changes",
    [
        {"do_normalize": None, "resample": None},
        {"do_normalize": False},
        {"image_mean": None},
        {"rescale_factor": 1 / 127.5},
        {"do_rescale": False, "image_mean": [120, 110, 100], "image_std": [60, 50, 40]},
        {"do_center_crop": None},
        {"crop_size": [64, 64]},
        {
            "image_processor_type": "ViTImageProcessor",
            "size": 64,
            "do_center_crop": False,
        },
    ],
)
def test_other_processor_settings_match_transformers(
    save_model, tmp_path, family, changes
):
    edit_json(save_model(tmp_path, family) / "preprocessor_config.json", **changes)
    images = [IMAGES[0][:73, :73]]  # Here a crop equals a stretch, if it trims nothing.
    embedding = make_embedding(tmp_path, resize_mode="crop", precision="float32")
    assert_allclose(
        embedding.transform(images), embed_images(tmp_path, images=images), atol=1e-4
    )


def test_unsupported_activation_runs_on_torch(save_model, tmp_path):
    config = save_model(tmp_path, "siglip") / "config.json"
    edit_json(config, text_config=TEXT_ENCODER | {"hidden_act": "relu"})
    actual = make_embedding(tmp_path).encode_text(["a cat"])
    assert_allclose(actual, embed_texts(tmp_path, ["a cat"], 8), atol=1e-5)


def test_corrupt_weight_raises(save_model, tmp_path):
    from safetensors.numpy import load_file, save_file

    path = save_model(tmp_path, "dinov2") / "model.safetensors"
    weights = {name: array.copy() for name, array in load_file(path).items()}
    weights["layernorm.bias"][0] = np.nan
    save_file(weights, path)
    with pytest.raises(OSError, match="gives NaN"):
        make_embedding(tmp_path).transform(IMAGES)


def test_quantized_weights_cannot_saturate_int16():
    weight = np.random.default_rng(0).standard_t(3, (500, 64)).astype(np.float32)
    weight[0], weight[1], weight[2] = 0, 1, -1
    values, scales = _quantization.quantize_weight(weight)
    pairs = values.astype(int).reshape(32, 2, -1)
    for sign in 1, -1:
        assert 255 * (sign * pairs).clip(0).sum(axis=1).max() < 2**15
    assert (abs(values * scales - weight.T) <= 0.501 * scales).all()


def test_graph_is_cached_by_weights_size_and_precision(
    save_model, tmp_path, monkeypatch, unload_models
):
    builds, build = [], _architectures.build_dinov2_graph
    monkeypatch.setattr(
        _architectures, "build_dinov2_graph", lambda *x: builds.append(x) or build(*x)
    )

    def embed_in_new_process(**parameters):
        unload_models()
        return make_embedding(tmp_path, **parameters).transform(IMAGES).tobytes()

    save_model(tmp_path, "dinov2")
    results = [embed_in_new_process()]
    (tmp_path / "train.log").write_text("not a part of the model")
    results.append(embed_in_new_process())
    assert len(builds) == len(set(results)) == 1
    results += embed_in_new_process(size=32), embed_in_new_process(precision="int8")
    save_model(tmp_path, "dinov2", seed=1)
    results.append(embed_in_new_process())
    assert len(builds) == len(set(results)) == 4


def test_corrupt_or_unwritable_cache_changes_nothing(
    save_model, tmp_path, cache_directory, unload_models
):
    embedding = make_embedding(save_model(tmp_path, "dinov2"))
    expected, path = embedding.transform(IMAGES), cache_directory / "cache.sqlite"
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 + 100)
        file.write(b"\xff" * 1000)
    unload_models()
    assert_array_equal(embedding.transform(IMAGES), expected)
    shutil.rmtree(cache_directory)
    cache_directory.touch()
    unload_models()
    with pytest.warns(UserWarning, match="Continuing without the cache"):
        assert_array_equal(embedding.transform(IMAGES), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_weights(save_model, tmp_path, dtype):
    import transformers

    model = transformers.AutoModel.from_pretrained(
        save_model(tmp_path, "siglip"), dtype=dtype
    )
    embedding = make_embedding(tmp_path)
    expected = np.vstack([embedding.transform(IMAGES), embedding.encode_text(["cat"])])
    (tmp_path / "model.safetensors").unlink()  # The model maps this file.
    model.save_pretrained(tmp_path)
    actual = np.vstack([embedding.transform(IMAGES), embedding.encode_text(["cat"])])
    assert compute_cosines(actual, expected).min() > 0.999


def test_settings_nested_by_a_processor(save_model, tmp_path):
    embedding = make_embedding(save_model(tmp_path, "siglip"))
    expected, path = embedding.transform(IMAGES), tmp_path / "preprocessor_config.json"
    nested = {"image_processor": json.loads(path.read_text())}
    path.rename(tmp_path / "processor_config.json").write_text(json.dumps(nested))
    assert_array_equal(embedding.transform(IMAGES), expected)


def test_imports_are_lazy_and_without_torch_or_telemetry(save_model, tmp_path):
    save_model(tmp_path, "siglip")
    script = f"""
        import os, sys
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        from sklearn_ssgraph import PretrainedEmbedding
        embedding = PretrainedEmbedding({str(tmp_path)!r}, device="cpu")
        print(*sys.modules)
        embedding.transform([[[0.5]]]), embedding.encode_text(["cat"])
        print(*sys.modules)
        print(os.environ["ORT_DISABLE_TELEMETRY"])
    """
    output = run_script(script, SSGRAPH_CACHE_LIMIT_MB="0")
    before, after, telemetry = (set(line.split()) for line in output.splitlines())
    libraries = {"onnx", "onnxruntime", "safetensors", "tokenizers"}
    assert not before & {*libraries, "huggingface_hub"}
    assert after & {*libraries, "torch", "transformers", "numba"} == libraries
    assert telemetry == {"1"}


def test_token_table_is_not_read_whole(require_model):
    require_model(SIGLIP2)
    checkpoint = Checkpoint(resolve_model(SIGLIP2))
    tracemalloc.start()
    rows = checkpoint.read_token_embeddings(np.arange(0, 256_000, 4000))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows.shape == (64, 768)
    assert peak_bytes < 5 * rows.nbytes
