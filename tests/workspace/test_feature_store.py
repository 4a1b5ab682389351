"""Stored features: resuming, changing them, and predicting new images from them."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph import ColorHistogram, HOGTransformer, ZeroShotGraphClassifier
from sklearn_ssgraph._io.cache import LIMIT_VARIABLE
from sklearn_ssgraph.workspace import Workspace, _extraction, _recipes, label_directory
from sklearn_ssgraph.workspace._files import ImageFiles

from ..cli.test_classes import model  # noqa: F401
from .conftest import COLORS, create_blobs, get_color, get_given, get_rows


@pytest.fixture
def decoded(monkeypatch):
    """A list that receives the name of each file that is decoded for its features."""
    names, original = [], _extraction.RecordExtractor.decode_file
    monkeypatch.setattr(
        _extraction.RecordExtractor,
        "decode_file",
        lambda self, file: names.append(Path(file.path).name) or original(self, file),
    )
    return names


@pytest.fixture
def new_photos(photos):
    """Other noisy squares of each colour, a yellow one, and a broken file."""
    rng, directory = np.random.default_rng(1), Path("new")
    directory.mkdir()
    for name, color in (COLORS | {"yellow": (220, 220, 30)}).items():
        pixels = rng.normal(color, 25, (24, 24, 3)).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(directory / f"{name}.png")
    (directory / "broken.png").write_text("no image")
    return directory


def interrupt_after_a_batch(n_done, n_total):
    if n_done:
        raise KeyboardInterrupt


def test_labeling_starts_early_and_extraction_resumes(
    photos, options, reopen, decoded, monkeypatch
):
    monkeypatch.setenv(LIMIT_VARIABLE, "0")
    with Workspace.create(
        "w.ssgraph", photos, "color", auto_update=False, **options
    ) as workspace:
        workspace.update_images()
        assert len(set(workspace.suggest_labels(5))) == 5
        workspace.set_labels(
            {f"{name}{i}.png": name for name in COLORS for i in range(6)}
        )
        assert get_rows(workspace)["red7.png"] == ("", "pending")
        with pytest.raises(KeyboardInterrupt):
            workspace.update_features(interrupt_after_a_batch)
        workspace.update_model()
        assert workspace.get_status().n_pending == 24
        sources = {source for _, source in get_rows(workspace).values()}
        assert sources == {"given", "predicted", "pending"}
        with pytest.raises(ValueError, match="24 images have no features yet"):
            workspace.start_audit()
    decoded.clear()
    features = reopen().get_features()
    assert len(decoded) == 24
    expected = ColorHistogram(16).fit_transform([photos / p for p in features.path])
    np.testing.assert_array_equal(features.X, expected)


def test_only_added_files_are_extracted(labeled, new_photos, photos, decoded, reopen):
    shutil.rmtree("cache")
    shutil.copy(new_photos / "green.png", photos)
    (photos / "red1.png").rename(photos / "moved.png")
    assert get_rows(reopen())["green.png"] == ("green", "predicted")
    assert decoded == ["green.png"]


@pytest.mark.parametrize("features", ["gist", "sift"])
def test_the_cache_is_shared_with_label_directory(photos, options, decoded, features):
    label_directory(photos, features=features, **options)
    decoded.clear()
    Workspace.create("w.ssgraph", photos, features, **options).close()
    assert not decoded


def test_a_failure_is_tried_again_by_the_next_process(photos, options, reopen):
    def fail(self, file):
        raise MemoryError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_extraction.RecordExtractor, "decode_file", fail)
        with Workspace.create("w.ssgraph", photos, "color", **options) as workspace:
            assert len(workspace.get_status().skipped_files) == 36
    assert reopen().get_status().n_images == 36


def test_new_features_replace_the_old_only_when_complete(labeled, photos, reopen):
    given, other = get_given(labeled), reopen(auto_update=False)
    other.set_features("hog")
    with pytest.raises(KeyboardInterrupt):
        other.update_features(interrupt_after_a_batch)
    status = other.get_status()
    assert (status.features, status.pending_features) == ("color", "hog")
    assert len(other.get_features().X) == 36
    features = reopen().get_features()
    expected = HOGTransformer().fit_transform([photos / p for p in features.path])
    np.testing.assert_array_equal(features.X, expected)
    assert get_given(labeled) == given
    assert labeled.get_status().pending_features is None


def test_features_that_fail_leave_the_old_ones(labeled, reopen):
    np.savez("other.npz", ["absent.png"], [[1.0]])
    with pytest.raises(ValueError, match="matches no image"):
        labeled.set_features("other.npz")
    assert get_rows(reopen())["red1.png"] == ("red", "predicted")


def test_a_feature_file_is_needed_only_once(tmp_path, monkeypatch, reopen):
    monkeypatch.chdir(tmp_path)
    workspace, truth = create_blobs(tmp_path, 30)
    with workspace:
        workspace.set_labels(dict(list(truth.items())[:6]))
        expected, before = get_rows(workspace), workspace.get_features()
        revision = workspace.get_status().revision
        workspace.set_features("blobs.npz")
        assert workspace.get_status().revision == revision
        with pytest.raises(ValueError, match=r"must be an \.npz file"):
            workspace.predict("blobs")
        result = workspace.predict("blobs", features="blobs.npz")
        assert list(result.label) == [label for label, _ in expected.values()]
    Path("blobs.npz").unlink()
    Path("blobs/new.png").write_text("new")
    assert get_rows(reopen()) == expected
    assert "is not in" in reopen().get_status().skipped_files["new.png"]
    np.savez("blobs.npz", [*before.path, "new.png"], before.X[[*range(30), 0]])
    reopen().set_features("blobs.npz")
    assert get_rows(reopen())["new.png"] == ("a", "predicted")


@pytest.mark.parametrize("features", ["color", "classic"])
def test_predict_needs_neither_images_nor_cache(
    photos, new_photos, options, reopen, features
):
    with Workspace.create("w.ssgraph", photos, features, **options) as workspace:
        workspace.set_labels(
            {f"{name}{i}.png": name for name in COLORS for i in range(4)}
        )
        expected = workspace.predict(new_photos, top=2)
    assert list(expected.path) == ["blue.png", "green.png", "red.png", "yellow.png"]
    assert list(expected.label[:3]) == ["blue", "green", "red"]
    # The noise has the same texture in every image, so only colours show a novelty.
    assert list(expected.is_novel) == [False, False, False, features == "color"]
    assert list(expected.skipped_files) == ["broken.png"]
    for path in list(photos.iterdir())[1:]:
        path.unlink()
    assert len(reopen().get_status().missing_files) == 35
    for directory in photos, "cache":
        shutil.rmtree(directory)
    np.testing.assert_equal(reopen().predict(new_photos, top=2), expected)


def test_later_images_get_the_stored_pixel_range(tmp_path, options):
    def write_frames(directory, levels):
        (tmp_path / directory).mkdir()
        for level in levels:
            pixels = np.random.default_rng(0).integers(level, level + 200, (16, 16))
            Image.fromarray(pixels.astype("u2")).save(
                tmp_path / f"{directory}/{level}.png"
            )
        return tmp_path / directory

    frames = write_frames("frames", [1000, 1010, 1020, 3000, 3010, 3020])
    with Workspace.create(tmp_path / "w", frames, "color", **options) as workspace:
        workspace.set_labels({"1000.png": "dark", "3000.png": "bright"})
        for level, label in (1005, "dark"), (3005, "bright"):
            assert workspace.predict(write_frames(label, [level])).label == [label]


def test_class_names_imply_best_and_need_no_label(photos, options, reopen, model):  # noqa: F811
    with Workspace.create(
        "w.ssgraph", photos, None, ["red", "gren"], **options
    ) as first:
        assert first.get_status().features == "best"
        first.rename_class("gren", "green")
        first.add_class("sky", "something blue")
        first.get_predictions()
        assert first.encode_text(["red"]).shape == (1, 16)
    shutil.rmtree("cache")
    model.texts.clear()
    other = reopen()
    expected = {
        p.name: get_color(p.name).replace("blue", "sky") for p in photos.iterdir()
    }
    assert {path: label for path, (label, _) in get_rows(other).items()} == expected
    assert isinstance(other.get_model().estimator, ZeroShotGraphClassifier)
    assert not model.texts


def test_a_changed_model_directory_is_refused(tmp_path):
    (weights := tmp_path / "model.safetensors").write_text("old")
    recipe = _recipes.Recipe([], _recipes.hash_contents(str(tmp_path)))
    assert recipe.build_source(str(tmp_path))
    weights.write_text("new")
    with pytest.raises(ValueError, match="has changed since"):
        recipe.build_source(str(tmp_path))


def test_new_features_need_no_old_model(photos, options, reopen, model):  # noqa: F811
    with Workspace.create("w.ssgraph", photos, auto_update=False, **options) as first:
        first.update_images()
        with pytest.raises(KeyboardInterrupt):
            first.update_features(interrupt_after_a_batch)
    shutil.rmtree("cache")
    model.n_images = 0
    reopen().set_features("color")
    assert (reopen().get_status().features, model.n_images) == ("color", 0)


def test_a_drive_that_disconnects_leaves_the_old_features(labeled, photos, monkeypatch):
    def disconnect_drive(files, decode, process, batch):
        result = run_batch(files, decode, process, batch)
        if isinstance(getattr(decode, "__self__", None), _extraction.RecordExtractor):
            with suppress(FileNotFoundError):
                photos.rename("absent")
        return result

    expected, run_batch = labeled.get_features(), ImageFiles._run_batch
    with monkeypatch.context() as patch:
        patch.setattr(ImageFiles, "_run_batch", disconnect_drive)
        with pytest.warns(UserWarning, match="keeps the images"):
            labeled.set_features("hog")
    np.testing.assert_equal(labeled.get_features(), expected)
    Path("absent").rename(photos)
    labeled.update_images()
    status = labeled.get_status()
    assert (status.features, status.n_images) == ("hog", 36)


def test_a_moved_file_ignores_other_images_beside_it(
    labeled, photos, new_photos, options
):
    (photos / "broken.png").write_text("each process tries it again")
    labeled.update_images()
    expected, given = labeled.predict(new_photos), get_given(labeled)
    shutil.rmtree(photos)
    shutil.copytree(new_photos, "next/photos")
    with Workspace.open(shutil.copy("w.ssgraph", "next"), **options) as other:
        with pytest.warns(UserWarning, match="keeps the images"):
            np.testing.assert_equal(other.predict("next/photos"), expected)
        assert get_given(other) == given
