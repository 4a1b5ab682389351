"""A split keeps each set of duplicates on one side, and reuses existing vectors."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.utils import Bunch

from sklearn_ssgraph._io import models
from sklearn_ssgraph.workspace._export import _groups
from sklearn_ssgraph.workspace._extraction import RecordExtractor
from sklearn_ssgraph.workspace._presets import PRESETS

from .conftest import read_rows, save_noise


def read_splits(table):
    return {row["path"]: row["split"] for row in read_rows(table)}


def test_copies_stay_together_and_the_seed_decides(photos, create_workspace):
    for i in range(12):
        with Image.open(photos / f"red{i}.png") as image:
            image.rotate(90).save(photos / f"red{i}_rotated.png")
    workspace = create_workspace()
    for name, seed in ("a.csv", 0), ("b.csv", 0), ("c.csv", 1):
        summary = workspace.export(
            name, validation_fraction=0.25, group_by="copy", random_state=seed
        )
        splits = read_splits(name)
        for i in range(12):
            assert splits[f"red{i}.png"] == splits[f"red{i}_rotated.png"]
        assert [each.n_validation for each in summary.classes] == [3, 3, 6]
        assert not summary.notices
    assert read_splits("a.csv") == read_splits("b.csv") != read_splits("c.csv")


@pytest.mark.parametrize(("name", "n_others"), [(models.DINOV2, 0), ("best", 768)])
def test_stored_vectors_give_the_objects(workspace, monkeypatch, name, n_others):
    """The vectors make one object of all blue images, and of red1* and red2."""
    assert PRESETS["best"][-1].parameters == {"model": models.DINOV2}
    features, get_status = workspace.get_features(), workspace.get_status
    rng = np.random.default_rng(0)
    features.X = rng.normal(size=(36, n_others + 384))
    for prefixes in "blue", ("red1", "red2"):
        is_member = [path.startswith(prefixes) for path in features.path]
        features.X[is_member, n_others:] = rng.normal(size=384)
    monkeypatch.setattr(workspace, "get_features", lambda: features)
    monkeypatch.setattr(
        workspace, "get_status", lambda: Bunch(**get_status() | {"features": name})
    )
    monkeypatch.delattr(_groups, "_compute_embeddings")
    workspace.exclude(["green1.png"])
    summary = workspace.export("out.csv", validation_fraction=0.25)
    splits = defaultdict(set)
    for path, split in read_splits("out.csv").items():
        splits[path[:4]].add(split)
    assert splits["blue"] == splits["red1"] == splits["red2"] == {"train"}
    assert [each.n_validation for each in summary.classes] == [0, 3, 3]
    assert summary.notices == [
        "The class 'blue' has 0 of its 12 image(s) in validation, not 25%, since each "
        "'object' set stays on one side."
    ]


def test_other_features_use_the_cached_default_model(
    photos, create_workspace, require_model, monkeypatch
):
    require_model(models.DINOV2)
    shutil.rmtree(photos)
    for i in range(2):
        for j, color in enumerate(["red", "blue"]):
            pixels = save_noise(photos / f"{color}{i}.png", 2 * i + j) // 3
            pixels[:, :, 2 * j] += 160
            Image.fromarray(pixels).save(photos / f"{color}{i}.png")
    workspace = create_workspace({path.name: "all" for path in photos.iterdir()})
    workspace.export("first.csv", validation_fraction=0.25)
    splits = read_splits("first.csv")
    assert splits["red0.png"] == splits["red1.png"] != splits["blue0.png"]
    monkeypatch.delattr(RecordExtractor, "load_models")
    workspace.export("second.csv", validation_fraction=0.25)
    assert read_splits("second.csv") == splits


def test_error_without_the_model_names_the_remedy(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))

    def raise_offline(*args, **kwargs):
        raise ConnectionError("Network is unreachable")

    monkeypatch.setattr("huggingface_hub.model_info", raise_offline)
    with pytest.raises(OSError, match=r"group_by='copy'.*unreachable") as info:
        workspace.export("dataset", validation_fraction=0.2)
    assert "classic" not in str(info.value)
    assert not Path("dataset").exists()


def test_split_without_validation_images_raises(workspace):
    workspace.exclude([x for x in workspace.get_digests() if x != "red0.png"])
    with pytest.raises(ValueError, match="leaves no validation image"):
        workspace.export("dataset", validation_fraction=0.2, group_by="copy")
