"""Cached features and results are reused, and cache failures cost only time."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_ssgraph import ColorHistogram, HOGTransformer, PretrainedEmbedding
from sklearn_ssgraph._io import digests
from sklearn_ssgraph._io.cache import LIMIT_VARIABLE, Cache
from sklearn_ssgraph._io.models import DINOV2
from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.descriptors._pretrained import _backend, _estimator
from sklearn_ssgraph.workspace import _features, _presets
from sklearn_ssgraph.workspace._extraction import RecordExtractor
from sklearn_ssgraph.workspace._presets import PRESETS, View

from ..cli.conftest import are_labels_correct

OTHER_LABELS = "red3.png,red\ngreen3.png,green\nblue3.png,blue"


@pytest.fixture
def decoded_names(monkeypatch):
    """A list that receives the name of each file that is decoded for its features."""
    names, original = [], RecordExtractor.decode_file

    def decode_file(self, file):
        names.append(os.path.basename(file.path))
        return original(self, file)

    monkeypatch.setattr(RecordExtractor, "decode_file", decode_file)
    return names


@pytest.fixture(params=["compute_features", "load_or_fit_vocabularies"])
def run_with_event(request, run_command, monkeypatch):
    """Call `event` during a run: after hashing, or after estimating the pixel range."""

    def run_with_event(event, **options):
        original = getattr(_features, request.param)
        with monkeypatch.context() as patch:
            patch.setattr(
                _features, request.param, lambda *a: (event(), original(*a))[1]
            )
            return run_command(**options)

    return run_with_event


def test_no_image_is_extracted_twice(run_command, photos, monkeypatch):
    extracted, original = [], ColorHistogram._extract_batch

    def extract_batch(self, pixels):
        if should_interrupt and len(extracted) >= 12:
            raise KeyboardInterrupt
        extracted.extend(pixels)
        return original(self, pixels)

    monkeypatch.setattr(ColorHistogram, "_extract_batch", extract_batch)
    monkeypatch.setattr(Workers, "n_threads", 1)
    should_interrupt = True
    assert run_command().status == 130
    should_interrupt = False
    assert are_labels_correct(run_command().rows)
    (photos / "red1.png").rename(photos / "red99.png")
    Image.open(photos / "blue1.png").rotate(10).save(photos / "blue2.png")
    Path("labels.csv").write_text(OTHER_LABELS)
    assert are_labels_correct(run_command().rows)
    assert len(extracted) == 37


def test_vocabulary_is_reused_until_half_of_the_images_are_new(
    run_command, photos, decoded_names
):
    counts = []
    for pattern in "", "blue1.png", "[rg]*.png":
        for path in photos.glob(pattern) if pattern else ():
            Image.open(path).rotate(90).save(path)
        decoded_names.clear()
        assert are_labels_correct(run_command(features="classic").rows)
        counts.append(len(decoded_names))
    assert counts == [36, 1, 36]


@pytest.mark.parametrize("features", ["color", "classic"])
def test_an_edit_during_a_run_affects_no_later_run(
    run_with_event, run_command, photos, features
):
    path, content = photos / "red5.png", (photos / "red5.png").read_bytes()
    result = run_with_event(
        lambda: shutil.copy(photos / "blue5.png", path), features=features
    )
    assert "red5.png cannot be read: It was modified during the run" in result.out
    assert run_command(features=features).rows["red5.png"]["label"] == "blue"
    path.write_bytes(content)
    rows = run_command(features=features).rows
    assert len(rows) == 36
    assert are_labels_correct(rows)


def test_files_that_vanish_during_a_run_return(run_with_event, run_command, photos):
    shutil.copy(photos / "red5.png", photos / "red55.png")
    names = "red5.png", "blue5.png"
    result = run_with_event(lambda: [os.rename(photos / n, n) for n in names])
    assert list(result.rows).count("red55.png") == 1
    assert len(result.rows) == 35
    for name in names:
        os.rename(name, photos / name)
    assert len(run_command().rows) == 37


def test_a_decoder_failure_is_retried_but_the_analysis_is_reused(
    run_command, monkeypatch, analyzed_matrices
):
    original = RecordExtractor.decode_file

    def decode_file(self, file):
        if file.path.endswith("red5.png"):
            raise MemoryError
        return original(self, file)

    with monkeypatch.context() as patch:
        patch.setattr(RecordExtractor, "decode_file", decode_file)
        for _ in range(2):
            assert "red5.png does not fit in memory" in run_command().out
    assert len(run_command().rows) == 36
    assert list(map(len, analyzed_matrices)) == [35, 36]


def test_digest_is_cached_only_for_a_file_older_than_the_timestamp_resolution(
    run_command, monkeypatch
):
    hashed, original = [], digests.hash_file
    monkeypatch.setattr(digests, "hash_file", lambda p: hashed.append(p) or original(p))
    for resolution, expected_count in (1000, 72), (0, 36):
        monkeypatch.setattr(digests, "_TIMESTAMP_RESOLUTION_SECONDS", resolution)
        hashed.clear()
        run_command()
        run_command()
        assert len(hashed) == expected_count


def test_an_edit_that_preserves_the_status_is_skipped_only_once(
    run_command, photos, monkeypatch
):
    monkeypatch.setattr(digests, "_TIMESTAMP_RESOLUTION_SECONDS", 0)
    monkeypatch.setattr(digests, "format_status", lambda status: "constant")
    run_command()
    shutil.copy(photos / "blue5.png", photos / "red5.png")
    assert "red5.png" not in run_command(features="hog").rows
    assert run_command().rows["red5.png"]["label"] == "blue"


def test_the_resize_mode_is_in_the_key(
    run_command, photos, monkeypatch, analyzed_matrices
):
    Image.open(photos / "red1.png").resize((72, 24)).save(photos / "red1.png")
    for table, mode in ("red0.png,red", "crop"), (OTHER_LABELS, "pad"):
        specs = [View("HOGTransformer", {"resize_mode": mode})]
        monkeypatch.setitem(_presets.PRESETS, "hog", specs)
        Path("labels.csv").write_text(table)
        run_command(features="hog")
        descriptor = HOGTransformer(resize_mode=mode)
        expected = descriptor.fit_transform(sorted(photos.iterdir()))
        assert_array_equal(analyzed_matrices.pop(), expected)


def test_vectors_of_two_model_revisions_are_never_mixed(
    run_command, photos, monkeypatch, save_model, analyzed_matrices
):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(photos.parent / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = Path("hub/models--owner--model")
    (repository / "refs").mkdir(parents=True)
    # The second run differs from the first only in the revision.
    for seed, should_add_image in enumerate([False, False, True]):
        snapshot = repository / "snapshots" / (40 * str(seed))
        save_model(snapshot, "dinov2", seed)
        (repository / "refs/main").write_text(snapshot.name)
        if should_add_image:
            Image.open(photos / "red1.png").rotate(90).save(photos / "red99.png")
        assert run_command(features="owner/model").status == 0
        model = PretrainedEmbedding(snapshot)
        expected = model.fit_transform(sorted(photos.iterdir()))
        assert_allclose(analyzed_matrices.pop(), expected, atol=1e-4)


def test_vectors_of_two_precisions_are_never_mixed(
    run_command, photos, monkeypatch, save_model, analyzed_matrices
):
    save_model("model", "dinov2")
    assert run_command(features="model").status == 0
    # As on a machine that shares the cache, and resolves "auto" differently.
    int8 = _backend.Runtime(False, "cpu", "int8")
    monkeypatch.setattr(_estimator, "choose_runtime", lambda *_: int8)
    Image.open(photos / "red1.png").rotate(90).save(photos / "red99.png")
    assert run_command(features="model").status == 0
    expected = PretrainedEmbedding("model").fit_transform(sorted(photos.iterdir()))
    assert_array_equal(analyzed_matrices.pop(), expected)


def test_a_cached_run_belongs_to_its_precision(
    run_command, photos, monkeypatch, save_model, analyzed_matrices
):
    save_model("model", "dinov2")
    for precision in "float32", "int8", "float32":
        runtime = _backend.Runtime(False, "cpu", precision)
        monkeypatch.setattr(_estimator, "choose_runtime", lambda *_, x=runtime: x)
        assert run_command(features="model").status == 0
    float32, int8 = analyzed_matrices
    assert 0 < abs(float32 - int8).max() < 0.1


@pytest.mark.parametrize("features", [DINOV2, "best"])
def test_precision_of_a_pinned_model_is_resolved_only_if_a_gpu_is_possible(
    monkeypatch, features
):
    source = _presets.identify_features(features)
    gpu = _backend.Runtime(True, "cuda:0", "bfloat16")
    monkeypatch.setattr(_estimator, "choose_runtime", lambda *_: gpu)
    monkeypatch.setattr(_presets, "has_gpu_libraries", lambda: False)
    assert source.resolve_precisions() is None
    monkeypatch.setattr(_presets, "has_gpu_libraries", lambda: True)
    assert set(source.resolve_precisions()) == {"bfloat16"}


def test_a_changed_preset_is_recomputed(run_command, monkeypatch, analyzed_matrices):
    run_command()
    monkeypatch.setitem(PRESETS, "color", [View("ColorHistogram", {"n_bins": 2})])
    run_command()
    assert [X.shape[1] for X in analyzed_matrices] == [16**3, 2**3]


def test_a_feature_file_replaced_with_the_same_size_and_mtime(run_command, photos):
    names = sorted(path.name for path in photos.iterdir())
    vectors = np.eye(3).repeat(12, axis=0) + np.linspace(0, 0.01, 36)[:, None]
    for expected_label in "red", "blue":
        np.savez("features.npz", paths=names, features=vectors)
        os.utime("features.npz", (0, 0))
        rows = run_command(features="features.npz").rows
        assert rows["red9.png"]["label"] == expected_label
        vectors[-1] = vectors[1]


def test_a_run_larger_than_the_limit(run_command, photos, monkeypatch):
    rng = np.random.default_rng(0)
    for i in range(150):
        pixels = rng.integers(256, size=(24, 24, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(photos / f"noise{i}.png")
    expected = run_command("--cache", "large", features="hog").rows
    assert Path("large/cache.sqlite").stat().st_size > 2 * 10**6
    monkeypatch.setenv(LIMIT_VARIABLE, "1")
    assert run_command(features="hog").rows == expected
    assert sum(path.stat().st_size for path in Path("cache").iterdir()) <= 10**6
    cached_run = run_command(features="hog")
    assert cached_run.rows == expected
    assert "Extracting" not in cached_run.err


def test_pca_runs_once_for_each_set_of_images(run_command, photos, monkeypatch):
    sizes, original = [], _features.compute_principal_components
    monkeypatch.setattr(_features, "MIN_PCA_SAMPLES", 10)
    monkeypatch.setattr(
        _features,
        "compute_principal_components",
        lambda X, workers: sizes.append(len(X)) or original(X, workers),
    )
    run_command(features="classic")
    Path("labels.csv").write_text(OTHER_LABELS)
    assert are_labels_correct(run_command(features="classic").rows)
    Image.open(photos / "blue1.png").rotate(90).save(photos / "blue2.png")
    assert are_labels_correct(run_command(features="classic").rows)
    assert sizes == [36, 36]


@pytest.mark.parametrize("offset", [0, 5000, 40_000])
def test_a_corrupt_cache_is_rebuilt(run_command, offset):
    expected, path = run_command().rows, Path("cache/cache.sqlite")
    content = bytearray(path.read_bytes())
    content[offset::97] = bytes(len(content[offset::97]))
    path.write_bytes(content)
    assert run_command().rows == expected
    assert "Extracting" not in run_command().err


def test_result_is_cached_after_corruption_is_detected_late(run_command, monkeypatch):
    original, was_corrupted = Cache.put, False

    def put(self, values):
        nonlocal was_corrupted
        if values and not was_corrupted:
            was_corrupted = True
            self.close()
            self.path.write_bytes(b"corrupt" * 999)
        original(self, values)

    run_command()
    Path("labels.csv").write_text(OTHER_LABELS)
    with monkeypatch.context() as patch:
        patch.setattr(Cache, "put", put)
        assert are_labels_correct(run_command().rows)
    assert run_command().err == "Found 36 images. Features: color\n"


def test_an_unusable_cache_costs_only_time(run_command):
    Path("cache").touch()
    assert are_labels_correct(run_command().rows)
