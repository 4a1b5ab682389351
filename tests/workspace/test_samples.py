"""A committed file of each format version opens whole. None may ever be replaced.

For a new version, ``python -m tests.workspace.test_samples`` adds its file.
"""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.workspace import Workspace, _store

from .conftest import COLORS, get_color, get_given

SAMPLES = Path(__file__).with_name("samples")
VERSIONS = range(1, _store.FORMAT_VERSION + 1)


def write_images(directory, numbers):
    """Write PPM files, whose bytes depend on no library's version."""
    directory.mkdir()
    for name, color in COLORS.items():
        for i in numbers:
            ripples = np.arange(16 * 16).reshape(16, 16, 1) * (i + 3) // 5 % 50
            pixels = (color + ripples).astype(np.uint8).tobytes()
            (directory / f"{name}{i}.ppm").write_bytes(b"P6 16 16 255\n" + pixels)


def describe_contents(workspace):
    """Return all that is stored, as JSON; a certificate freezes the predictions too."""
    status, features = workspace.get_status(), workspace.get_features()
    keys = "features", "missing_files", "detached_labels", "conflicts", "last_decision"
    contents = {
        "status": {key: status[key] for key in keys},
        "classes": workspace.get_classes(),
        "predictions": workspace.get_predictions(top=2),
        "audits": [(a.status, a.n_draws, a.n_errors) for a in workspace.get_audits()],
        "certificate": workspace.get_certificate(),
        "history": workspace.get_accuracy_history(),
        "features": [features.path, features.X.argmax(axis=1), features.X.max(axis=1)],
    }
    return json.loads(json.dumps(contents, default=np.ndarray.tolist))


def create_sample():
    """Write sample.ssgraph, with every kind of action and of row."""
    write_images(photos := Path("photos"), range(10))
    for name, color in ("gone.ppm", "maroon"), ("red9.ppm", "navy"):
        Image.new("RGB", (4, 4), color).save(photos / name)
    Path("labels.csv").write_text("red0.ppm,red\ngreen0.ppm,green\ngone.ppm,red\n")
    classes = {"red": None, "blue": "the sky", "unused": None}
    options = {"labels": "labels.csv", "cache_directory": "cache", "random_state": 0}
    with Workspace.create(
        "sample.ssgraph", photos, "color", classes, **options
    ) as each:
        each.set_labels({"red9.ppm": "bleu", "blue0.ppm": "blue"})
        each.set_labels({"red1.ppm": "red"})
        shutil.rmtree(photos)
        write_images(photos, range(10))
        Path("labels.csv").write_text("red1.ppm,green\n")
        each.import_labels("labels.csv")
        each.rename_class("bleu", "blue")
        each.add_class("vert é", "grass")
        each.rename_class("green", "vert é")
        each.remove_class("unused")
        each.reject_label("red2.ppm", "blue")
        each.exclude("red3.ppm")
        each.exclude("red4.ppm")
        each.undo()
        each.suggest_labels(10)
        each.record_accuracy()
        each.start_audit()
        audit = each.start_audit(0.3)
        while audit.status == "running":
            [path] = audit.draw_paths()
            audit.record_label(path, get_color(path).replace("green", "vert é"))
        contents = describe_contents(each)
        store = each._database.store
        store.set_setting("directory", {"absolute": "/no/photos", "relative": "photos"})
    return contents


@pytest.fixture(params=VERSIONS)
def sample(request, tmp_path, monkeypatch, options):
    """A copy of a sample beside its images, and the contents that it must have."""
    monkeypatch.chdir(tmp_path)
    write_images(Path("photos"), range(10))
    path = SAMPLES / f"version-{request.param}.ssgraph"
    with Workspace.open(shutil.copy(path, tmp_path), **options) as workspace:
        yield workspace, json.loads(path.with_suffix(".json").read_text())


def test_a_sample_opens_whole(sample):
    workspace, expected = sample
    assert expected["certificate"]
    assert all(expected["status"].values())
    assert describe_contents(workspace) == expected


def test_a_sample_predicts_and_continues(sample):
    workspace, _ = sample
    write_images(Path("new"), range(10, 13))
    result = workspace.predict("new")
    assert list(result.label) == [*["blue"] * 3, *["vert é"] * 3, *["red"] * 3]
    # Today's descriptor must give the stored vector, and the stored signature match.
    stored = workspace.get_features()
    Image.open("photos/blue0.ppm").copy().save("photos/blue0.ppm")
    workspace.update_images()
    assert get_given(workspace)["blue0.ppm"] == "blue"
    np.testing.assert_allclose(workspace.get_features().X, stored.X, atol=1e-6)
    kinds = {each.kind for each in iter(workspace.undo, None)}
    assert len(kinds) == 8
    expected = {"gone.ppm": "red", "green0.ppm": "green", "red0.ppm": "red"}
    assert get_given(workspace) == expected | {"red1.ppm": "green"}


if __name__ == "__main__":
    target = SAMPLES.absolute() / f"version-{_store.FORMAT_VERSION}.ssgraph"
    with TemporaryDirectory() as scratch, chdir(scratch):
        contents = create_sample()
        with target.open("xb") as file:
            file.write(Path("sample.ssgraph").read_bytes())
    target.with_suffix(".json").write_text(json.dumps(contents) + "\n")
