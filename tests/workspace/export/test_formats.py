"""What each format contains, and that its reader gets the workspace's labels."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
import yaml
from numpy.testing import assert_array_equal
from PIL import Image

from sklearn_ssgraph import __version__
from sklearn_ssgraph._io.csv import unescape_cell
from sklearn_ssgraph.workspace import Workspace

from ..conftest import get_color
from .conftest import (
    LABELS,
    load_like_datasets,
    load_like_torchvision,
    read_record,
    read_rows,
    save_noise,
)

CLASS_NAMES = [
    *("../x", "CON", "nul.txt", "a/b", "a_b", "a:B", ".hidden", "a.", "__x", "test"),
    *("export.json", "=1+1", "NA", "01", 'é "😀" \\', "猫" * 90, "猫" * 91),
]


def get_labels(workspace):
    predictions = workspace.get_predictions()
    return dict(zip(predictions.path, predictions.label, strict=True))


@pytest.fixture
def named_workspace(photos, create_workspace):
    """Two images for each of `CLASS_NAMES`, except one for "../x" and for "NA"."""
    labels = dict(zip(sorted(x.name for x in photos.iterdir()), CLASS_NAMES * 2))  # noqa: B905
    del labels[next(path for path in labels if labels[path] == "../x")]
    del labels[next(path for path in labels if labels[path] == "NA")]
    for path in photos.iterdir():
        if path.name not in labels:
            path.unlink()
    return create_workspace(labels)


def test_table_has_the_predictions_and_the_top_classes(workspace):
    workspace.exclude(["red5.png"])
    summary = workspace.export("out.CSV")
    rows = read_rows("out.CSV")
    assert list(rows[0]) == [
        *("path", "label", "confidence", "source", "label_1", "probability_1"),
        *("label_2", "probability_2", "label_3", "probability_3"),
    ]
    assert len(rows) == summary.n_images == 35
    assert "red5" not in Path("out.CSV").read_text() + summary.record_path.read_text()
    for row in rows:
        assert row["path"].startswith(row["label"])
        assert row["label"] == row["label_1"]
        assert row["source"] == ("given" if row["path"] in LABELS else "predicted")
        if row["path"] in LABELS:
            assert list(row.values())[5:] == ["1.0000", "", "", "", ""]
            continue
        assert {row[f"label_{i}"] for i in (1, 2, 3)} == {"red", "green", "blue"}
        probabilities = [float(row[f"probability_{i}"]) for i in (1, 2, 3)]
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) == pytest.approx(1, abs=1e-3)


def test_table_is_inert_and_reads_back(named_workspace, photos):
    named_workspace.export("out.csv", validation_fraction=0.5, group_by="copy")
    cells = [cell for row in read_rows("out.csv") for cell in row.values()]
    assert "'=1+1" in cells
    assert "=1+1" not in cells
    options = {"labels": "out.csv", "features": "color", "cache_directory": "cache"}
    with (
        pytest.warns(UserWarning, match="labeled NA|resembles|several labels"),
        Workspace.create("other.ssgraph", photos, **options) as other,
    ):
        assert get_labels(other) == get_labels(named_workspace)


def test_missing_files_keep_their_labels_in_a_table(workspace, photos):
    expected = get_labels(workspace)
    (photos / "red0.png").unlink()
    summary = workspace.export("dataset")
    assert (summary.n_images, summary.omitted_counts.missing_or_unreadable) == (35, 1)
    workspace.export("split.csv", validation_fraction=0.25, group_by="copy")
    splits = Counter(row["split"] for row in read_rows("split.csv"))
    assert splits == {"train": 26, "validation": 9, "": 1}
    shutil.rmtree(photos)
    shutil.rmtree("cache")
    with Workspace.open("photos.ssgraph", cache_directory="cache") as reopened:
        with pytest.warns(UserWarning, match="keeps the images that it had"):
            reopened.export("out.csv")
        with pytest.raises(FileNotFoundError, match="or export format='csv'"):
            reopened.export("other")
    assert {row["path"]: row["label"] for row in read_rows("out.csv")} == expected


def test_directories_hold_independent_copies(workspace, photos):
    workspace.exclude(["red5.png"])
    workspace.add_class("yellow")
    calls = []
    summary = workspace.export("dataset", progress=lambda *call: calls.append(call))
    indices = load_like_torchvision("dataset")
    assert len(indices) == 35
    assert calls == [(i, 35) for i in range(1, 36)]
    for file, index in indices.items():
        assert file.name.startswith(["blue", "green", "red"][index])
        assert file.read_bytes() == (photos / file.name).read_bytes()
        assert not file.samefile(photos / file.name)
    assert summary.omitted_counts.excluded == 1
    assert summary.notices == ["The class 'yellow' has no image in this export."]


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_class_indices_agree_for_any_names(named_workspace, tmp_path, fraction):
    (tmp_path / "parent").mkdir()
    root = tmp_path / "parent/dataset"
    summary = named_workspace.export(
        root, validation_fraction=fraction, group_by="copy"
    )
    assert list(root.parent.iterdir()) == [root]
    indices = {}
    for split in ["train", "validation"] if fraction else [""]:
        indices |= load_like_torchvision(root / split)
    classes = read_record(root / "export.json")["classes"]
    originals = {
        root / unescape_cell(r["path"]): r["original_path"]
        for r in read_rows(root / "labels.csv")
    }
    actual = {originals[file]: classes[i]["name"] for file, i in indices.items()}
    assert actual == get_labels(named_workspace)
    assert all(classes[i]["directory"] == f.parent.name for f, i in indices.items())
    assert summary.n_validation == (len(CLASS_NAMES) - 2 if fraction else 0)
    assert [n.split("'")[1] for n in summary.notices] == ["../x", "NA"] * bool(fraction)


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_imagefolder_has_only_the_intended_splits(named_workspace, photos, fraction):
    named_workspace.export(
        "dataset", format="imagefolder", validation_fraction=fraction, group_by="copy"
    )
    splits = load_like_datasets("dataset")
    assert list(splits) == ["train", "validation"][: 2 if fraction else 1]
    card = yaml.safe_load(Path("dataset/README.md").read_text().split("---\n")[1])
    dtypes = {each["name"]: each["dtype"] for each in card["configs"][0]["features"]}
    names = dtypes["label"]["class_label"]["names"]
    rows = [row for split_rows in splits.values() for row in split_rows]
    actual = {row["original_path"]: names[row["label"]] for row in rows}
    assert actual == get_labels(named_workspace)
    assert len(rows) == len(actual)
    for row in rows:
        assert list(row) == list(dtypes)
        assert row["class_name"] == names[row["label"]]
        assert row["image"].read_bytes() == (photos / row["original_path"]).read_bytes()


def test_every_file_reaches_the_loader(photos, create_workspace):
    pillow_heif.register_heif_opener()
    names = [
        "a/x.png",
        "b/x.png",
        "c/X.PNG",
        "a/x.gif",
        "aux.jfif",
        "__y.tga",
        "z.heic",
    ]
    for seed, name in enumerate(names):
        save_noise(photos / name, seed)
    save_noise(photos / "heif.jpg", 10, format="HEIF")
    save_noise(photos / "cut.jpg", 11)
    with Image.open(photos / "cut.jpg") as image:
        expected = {"cut.jpg": np.array(image)}
    for name in [*names, "heif.jpg"]:
        with Image.open(photos / name) as image:
            expected[name] = np.array(image.convert("RGB"))
    (photos / "cut.jpg").write_bytes((photos / "cut.jpg").read_bytes()[:-2])
    deep = np.arange(576, dtype=np.uint16).reshape(24, 24) * 100
    Image.fromarray(deep).save(photos / "deep.jp2")
    workspace = create_workspace(None)
    workspace.set_labels(dict.fromkeys(get_labels(workspace), "all"))
    assert workspace.export("dataset").n_converted == 6
    rows = read_rows("dataset/labels.csv")
    files = {row["original_path"]: Path("dataset", row["path"]) for row in rows}
    assert set(load_like_torchvision("dataset")) == set(files.values())
    assert len({file.name.lower() for file in files.values()}) == 36 + 10
    for name, pixels in expected.items():
        with Image.open(files[name], formats=["JPEG", "PNG"]) as image:
            assert_array_equal(image.convert("RGB"), pixels)
    assert_array_equal(tifffile.imread(files["deep.jp2"]), deep, strict=True)


def test_unsure_images_are_blank_in_a_table_and_absent_from_directories(workspace):
    predictions = workspace.get_predictions()
    threshold = np.median(predictions.confidence)
    unsure = set(predictions.path[predictions.confidence < threshold])
    assert unsure
    workspace.export("out.csv", min_confidence=threshold)
    assert {row["path"] for row in read_rows("out.csv") if not row["label"]} == unsure
    summary = workspace.export("dataset", min_confidence=threshold)
    exported = {file.name for file in load_like_torchvision("dataset")}
    assert exported == set(predictions.path) - unsure
    assert summary.omitted_counts.unlabeled == len(unsure)


def test_record_counts_the_labels_and_has_no_absolute_path(
    photos, tmp_path, create_workspace
):
    paths = sorted(path.name for path in photos.iterdir())
    np.savez("vectors.npz", paths, np.random.default_rng(0).random((36, 4)))
    workspace = create_workspace(features=tmp_path / "vectors.npz")
    workspace.set_labels({"red1.png": "red"})
    workspace.export("out.csv")
    record = read_record("out.csv.json")
    assert record["label_counts"] == {
        "given_one_by_one": 1,
        "given_in_bulk_or_imported": 3,
        "predicted": 32,
        "unlabeled": 0,
    }
    assert record["features"] == "vectors.npz"
    assert record["software"].endswith(__version__)
    assert record["certificate"] is None
    assert "No certificate stands" in record["description"]
    assert tmp_path.name not in Path("out.csv.json").read_text()


def test_certificate_is_quoted_until_the_images_change(workspace, photos):
    audit = workspace.start_audit(max_error=0.25)
    while audit.status == "running":
        for path in audit.draw_paths():
            audit.record_label(path, get_color(path))
    workspace.export("first", format="imagefolder")
    certificate = read_record("first/export.json")["certificate"]
    assert (certificate["n_images"], certificate["n_unverified"]) == (36, 36)
    assert (certificate["max_error"], certificate["risk"]) == (0.25, 0.05)
    assert len(certificate["draws"]) == audit.n_draws > 0
    assert "at most 9 of the 36 audited labels" in Path("first/README.md").read_text()
    save_noise(photos / "red0.png", 0)
    summary = workspace.export("second.csv")
    assert summary.certificate is None
    assert summary.notices[0].startswith("1 given label(s) are left out")
