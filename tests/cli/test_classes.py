"""``ssgraph label --classes``, mostly with a mock model that embeds colours."""

import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from sklearn_ssgraph import PretrainedEmbedding
from sklearn_ssgraph._io.models import DINOV2, PINNED_COMMITS, SIGLIP2
from sklearn_ssgraph.descriptors._pretrained import _backend, _estimator
from sklearn_ssgraph.descriptors._pretrained._preprocessing import ImagePreprocessor
from sklearn_ssgraph.workspace import _features, _runs, label_directory

from ..io.images.process import finish, start
from .conftest import COLORS, are_labels_correct, read_page_data

NAMES = "red,green,blue"


def list_page_classes():
    classes = read_page_data()["collection"]["summary"]["classes"]
    return [each["name"] for each in classes]


def read_run_key():
    return read_page_data()["labeling"]["storageKeys"]["verdicts"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Replace both pinned models. Images and colour words embed as their mean RGB."""
    calls = SimpleNamespace(n_images=0, texts=[], weight_files=[])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    for name, model_type in (DINOV2, "dinov2"), (SIGLIP2, "siglip"):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (snapshot := repository / "snapshots" / PINNED_COMMITS[name]).mkdir(
            parents=True
        )
        (snapshot / "config.json").write_text(json.dumps({"model_type": model_type}))
        calls.weight_files.append(snapshot / "model.safetensors")
        calls.weight_files[-1].touch()
    projection = np.random.default_rng(0).normal(size=(3, 16)).astype(np.float32)

    def embed_images(pixels):
        calls.n_images += len(pixels)
        return pixels.mean(axis=(1, 2), dtype=np.float32) @ projection

    def encode_text(self, texts):
        assert self.model == SIGLIP2
        calls.texts.append(texts)
        colors = [COLORS.get(text.split()[-1], (1, 1, 1)) for text in texts]
        return normalize(colors @ projection)

    backend = SimpleNamespace(
        preprocessor=ImagePreprocessor(32, 1, 2, np.ones(3), np.zeros(3)),
        n_features=16,
        max_batch_size=16,
        embed_images=embed_images,
    )
    runtime = _backend.Runtime(False, "cpu", "int8")
    monkeypatch.setattr(_estimator, "choose_runtime", lambda *_: runtime)
    monkeypatch.setattr(_estimator, "get_backend", lambda *_: backend)
    monkeypatch.setattr(PretrainedEmbedding, "encode_text", encode_text)
    return calls


@pytest.fixture
def run_names(run_command):
    """Run the command with ``--classes``, by default without labels or features."""

    def run_names(classes=NAMES, *options, labels=None, features=None):
        options = "--classes", classes, *options
        return run_command(*options, labels=labels, features=features)

    return run_names


def test_names_alone_label_a_flat_directory(run_names, model):
    result = run_names()
    assert len(result.rows) == 36
    assert are_labels_correct(result.rows)
    assert {row["source"] for row in result.rows.values()} == {"predicted"}
    for text in "Features: best", "36: 0 given, 36 predicted", "Classes: 3":
        assert text in result.out
    assert "Next:" not in result.out
    assert "Class names:" not in result.out
    page = read_page_data()
    assert list_page_classes() == ["blue", "green", "red"]
    assert page["collection"]["summary"]["nLabeled"] == 0
    assert page["labeling"]["suggestedIds"]


def test_the_cost_is_printed_before_it_is_incurred(run_names, model):
    line = "imply --features best: about 1 min for 36 images"
    err = run_names().err
    assert err.index(line) < err.index("Extracting")
    assert "imply" not in run_names().err  # The run is cached.
    assert "imply" not in run_names("red,blue", features="best").err
    for weight_file, size in zip(model.weight_files, ["88 MB", "1.6 GB"], strict=True):
        weight_file.unlink()
        assert run_names("green,blue").err.count(f"a download of {size}, then") == 1


def test_explicit_features_with_a_text_encoder(run_names, model):
    result = run_names(features=SIGLIP2)
    assert are_labels_correct(result.rows)
    assert f"Features: {SIGLIP2}" in result.out


@pytest.mark.parametrize("features", ["color", DINOV2, "features.npz"])
def test_other_features_take_only_the_list(run_names, run_command, model, features):
    paths = [f"{name}{i}.png" for name in COLORS for i in range(12)]
    X = np.random.default_rng(0).normal(np.repeat([*COLORS.values()], 12, axis=0))
    np.savez("features.npz", paths=paths, features=X)
    expected = run_command(features=features).rows
    result = run_names(f"amber,{NAMES}", labels="labels.csv", features=features)
    assert result.rows == expected
    assert result.out.count("have no text encoder") == 1
    assert list_page_classes() == ["amber", "blue", "green", "red"]

    result = run_names(features=features)
    assert "0 given, 0 predicted, 36 unsure" in result.out
    assert "Next: label two classes or more" in result.out
    assert list_page_classes() == ["blue", "green", "red"]
    assert model.texts == []


@pytest.mark.parametrize("min_confidence", ["0", "1"])
@pytest.mark.parametrize("features", [None, "color"])
def test_predictions_as_labels(run_names, model, min_confidence, features):
    options = NAMES, "--min-confidence", min_confidence
    expected = run_names(*options, features=features).rows
    shutil.copy("predictions.csv", "previous.csv")
    result = run_names(*options, labels="previous.csv", features=features)
    assert result.rows == expected
    assert "36: 0 given" in result.out


def test_a_corrected_prediction_is_given(run_names, model):
    rows = run_names().rows
    rows["red3.png"] |= {"label": "Amber", "source": "given"}
    with open("previous.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows["red3.png"], *map(dict.values, rows.values())])
    result = run_names(labels="previous.csv")
    assert result.rows["red3.png"]["label"] == "Amber"
    assert "1 given, 35 predicted" in result.out
    assert "Labeled classes not in --classes: 1, first 'Amber'" in result.out


def test_labels_take_the_spelling_of_a_name(run_names, model):
    table = "red0.png,dark_red\nred1.png,DARK  red\nred2.png,Dark_Red\nblue0.png,Blue"
    Path("labels.csv").write_text(table)
    result = run_names("Dark red,green,blue", labels="labels.csv")
    assert list_page_classes() == ["Dark red", "blue", "green"]
    assert {result.rows[f"red{i}.png"]["label"] for i in range(12)} == {"Dark red"}
    assert "4 given" in result.out
    assert "resembles" not in result.err


@pytest.mark.parametrize(
    ("directories", "n_moved", "n_given"),
    [
        (("2023", "2024", "2025"), 11, 0),
        (("Red", "green", "other"), 11, 33),
        (("a", "b", "c"), 2, 6),
    ],
)
def test_subdirectories(run_names, model, photos, directories, n_moved, n_given):
    for color, directory in zip(COLORS, directories, strict=True):
        (photos / directory).mkdir()
        for i in range(n_moved):
            shutil.move(photos / f"{color}{i}.png", photos / directory)
    result = run_names()
    assert f"36: {n_given} given" in result.out
    assert ("not read as classes" in result.out) == (n_given == 0)
    assert n_given or are_labels_correct(result.rows)


@pytest.mark.parametrize("name", COLORS)
def test_one_label_among_named_classes(run_names, model, name):
    Path("labels.csv").write_text(f"{name}0.png,{name}")
    result = run_names(labels="labels.csv")
    assert are_labels_correct(result.rows)
    assert "1 given, 35 predicted" in result.out
    page = read_page_data()
    labeled = page["collection"]["paths"].index(f"{name}0.png")
    expected = [[labeled] * (i != labeled) for i in range(36)]
    assert page["labeling"]["nearestLabeledIds"] == expected


def test_descriptions_are_in_the_keys(run_names, model):
    run_keys = set()
    for first, second in ("red", "blue"), ("blue", "red"):
        Path("classes.txt").write_text(f"b: it is {second}\na: it is {first}\ngreen")
        rows = run_names("classes.txt").rows
        assert rows[f"{first}5.png"]["label"] == "a"
        assert rows[f"{second}5.png"]["label"] == "b"
        run_keys.add(read_run_key())
    assert len(run_keys) == 2
    assert model.n_images == 2 * 36


def test_new_labels_embed_nothing(run_names, model):
    run_names()
    assert "3 given" in run_names("blue,red,green", labels="labels.csv").out
    assert (model.n_images, len(model.texts)) == (2 * 36, 1)


def test_a_cached_run_imports_no_numerical_library(run_names, model, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub").resolve()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("sklearn_ssgraph.workspace._presets.has_gpu_libraries", bool)
    run_names()
    code = "import sys; from sklearn_ssgraph.workspace import _presets\n"
    code += "_presets.has_gpu_libraries = bool\n"
    code += "from sklearn_ssgraph.cli import main; print(main(), *sys.modules)"
    out = finish(
        start(code, "label", "photos", "--cache", "cache", "--classes", NAMES)
    )[0]
    assert "36 predicted" in out
    assert not {"numba", "numpy", "scipy", "sklearn"} & set(out.split())


def test_pca_is_not_applied_to_the_text_space(
    run_names, run_command, model, monkeypatch
):
    monkeypatch.setattr(_features, "MIN_PCA_SAMPLES", 10)
    monkeypatch.setattr(_features, "MAX_EXACT_PCA_FEATURES", 10)
    assert are_labels_correct(run_command(features="best").rows)  # It caches the PCA.
    assert are_labels_correct(run_names().rows)
    assert model.n_images == 2 * 36


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ("missing.txt", "is not a file"),
        ("", "is not a file"),
        ("red,Red", "repeats the class"),
        ("red,", "at least 2"),
        ("same.txt", "texts are the same"),
    ],
)
def test_invalid_names_fail_before_embedding(run_names, model, classes, message):
    Path("same.txt").write_text("a: a colour\nb: A colour")
    result = run_names(classes)
    assert result.status == 2
    assert message in result.err.splitlines()[-1]
    assert (model.n_images, model.texts) == (0, [])


@pytest.mark.parametrize("option", ["--out", "--report"])
def test_the_class_file_is_never_overwritten(run_names, model, option):
    Path("classes.txt").write_text("red\nblue")
    result = run_names("classes.txt", option, "photos/../classes.txt")
    assert f"{option} would overwrite the input" in result.err
    assert Path("classes.txt").read_text() == "red\nblue"


def test_label_directory(photos, model, capsys):
    classes = {"warm": "something red", "green": None, "blue": None}
    result = label_directory(photos, classes=classes, cache_directory="cache")
    assert result.classes == result.named_classes == ["blue", "green", "warm"]
    assert result.predicted_classes == [0] * 12 + [1] * 12 + [2] * 12
    assert (result.features, result.uses_class_names) == ("best", True)
    assert capsys.readouterr() == ("", "")


def test_results_of_other_code_are_not_reused(run_command, monkeypatch):
    run_command()
    run_key = read_run_key()
    monkeypatch.setattr(_runs, "compute_code_key", lambda: "another revision")
    err = run_command().err
    assert "Building the graph" in err
    assert "Extracting" not in err
    assert read_run_key() == run_key


def test_real_photographs(run_names, photos, data, require_model):
    require_model(DINOV2), require_model(SIGLIP2)
    shutil.rmtree(photos)
    photos.mkdir()
    for name in "Sphynx", "beagle", "great_pyrenees":
        for path in sorted((data / "pets" / name).iterdir())[:3]:
            shutil.copy(path, photos)
    rows = run_names("Sphynx,beagle,great_pyrenees").rows
    assert len(rows) == 9
    assert are_labels_correct(rows)
