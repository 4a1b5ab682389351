"""Directory layouts, through `load_image_folder` and the command's index alike."""

import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from sklearn_ssgraph._io.directory import ImageDirectory
from sklearn_ssgraph._io.label_tables import read_labels
from sklearn_ssgraph.cli import main
from sklearn_ssgraph.datasets import load_image_folder
from tests.test_process import run_script

from ..datasets.test_directory import create_files, list_labeled_paths


# Each word is a directory with one image, and after a colon its expected class.
@pytest.mark.parametrize(
    "layout",
    [
        "train/cat:cat train/dog/x:dog val/cat:cat test/dog:dog",
        "Train/cat:cat Train/dog:dog VALID/cat:cat Test .",
        "training_set/cat:cat validation/cat:cat test1",
        "train/cat:cat train/dog:dog",
        "train/cat:cat train/dog:dog unlabeled .",
        "train test",
        "train/cat:cat train/dog:dog holdout/cat:cat predict",
        "train_split/cat:cat val_split/dog:dog",
        "pets_train/cat:cat pets_test/dog:dog",
        "toy_train/red:toy_train toy_car/red:toy_car",
        "train/cat:cat train/dog:dog test/unknown val/0",
        "train/0:0 train/1:1 test/0:0",
        "train/cat:cat test/test_images",
        "pets/train/cat:cat pets/val/dog:dog .",
        "cat:cat dog:dog unlabeled2 unlabeled_pool",
        "train/images valid/images test/images",
        "train/cat/images:cat train/dog/images:dog test/images",
        "train/cat:cat train/unlabeled val/dog:dog test/test",
        "seg_train/seg_train/a:a seg_test/seg_test/b:b seg_pred/seg_pred",
        "train/cat:cat test/dog:dog extra/cat:cat extra/misc samples",
        "train/train:train train/car:car val/train:train",
        "car:car train:train",
        "car/2008:car train/2008:train",
        "car:car train:train test:test",
        "train:train .",
        "valid:valid invalid:invalid",
        "test1:test1 test2:test2",
        "cat/train:cat cat/val:cat dog/train:dog",
        "cat:cat dog:dog unlabeled/may unknown:unknown",
        "cat:cat Unlabelled _unlabeled un-labeled no_label unsorted unlabeled_images",
        "unlabeled/a unlabeled/b",
        "images",
        "images/cat:cat images/dog:dog .",
        "labeled/cat:cat labeled/dog:dog unlabeled",
        "flowers/flowers/rose:rose flowers/flowers/tulip:tulip",
        "archive/data/train/cat:cat archive/data/val/dog:dog archive/data/test",
        "images/train images/val",
        "labeled/cat:cat labeled/dog:dog new/may todo",
        "Labelled_data/train/cat:cat Labelled_data/val/dog:dog new",
        "labeled:labeled damaged:damaged",
        "train/cat:cat train/dog:dog prediction",
        "train/cat:cat train/dog:dog inference",
        "fold1/cat:cat fold2/dog:dog",
        "rose:rose tulip:tulip flowers/rose:rose flowers/tulip:tulip",
        "a/b:a a/c:a b/a:b b/c:b c/a:c c/b:c",
        "images:images drawings:drawings",
        "cat/2020:cat",
        "cat/2020:cat cat/2021:cat .",
        "cat/2020:cat cat/2021:cat unlabeled",
    ],
)
def test_layout_gives_classes(tmp_path, layout):
    pairs = (word.partition(":")[::2] for word in layout.split())
    expected = {Path(path, "1.jpg").as_posix(): name or None for path, name in pairs}
    create_files(tmp_path, *expected)
    assert dict(list_labeled_paths(tmp_path)) == expected
    images = ImageDirectory(tmp_path)
    labels = read_labels(None, images, pytest.fail)
    assert {name: labels.get(i) for i, name in enumerate(images.names)} == expected


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        (".", "no class subdirectories"),
        (
            "a b unlabeled",
            "2 class(es) ('a', 'b') from subdirectories; unlabeled: unlabeled/",
        ),
        ("images/a images/b", "2 class(es) ('a', 'b') from subdirectories of images/"),
        ("e d c b a", "5 class(es) ('a', 'b', 'c', 'd', ...) from subdirectories"),
        (
            "train/a test masks/a",
            "1 class(es) ('a') from subdirectories of the splits test/, train/ and of "
            "masks/; unlabeled: test/",
        ),
    ],
)
def test_layout_is_described(tmp_path, directories, expected):
    create_files(tmp_path, *(f"{name}/1.jpg" for name in directories.split()))
    assert ImageDirectory(tmp_path).layout_description == expected
    assert load_image_folder(tmp_path).layout == expected


def test_near_identical_class_directories_warn(tmp_path):
    create_files(tmp_path, "train/sea lion/1.jpg", "val/Sea_Lion/2.jpg")
    with pytest.warns(UserWarning, match="'sea lion' .* resembles 'Sea_Lion'"):
        load_image_folder(tmp_path)


@pytest.fixture
def unlistable_directory(tmp_path, monkeypatch):
    """Deny listing photos/dog, which file modes cannot do to the root user."""
    create_files(tmp_path / "photos", "cat/a/1.jpg", "cat/b/2.jpg", "dog/3.jpg")
    directory, scandir = tmp_path / "photos/dog", os.scandir

    def scan_or_raise(path):
        if path == directory:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scan_or_raise)
    return directory


def test_unlistable_subdirectory_is_skipped_and_listed(unlistable_directory):
    reason = "cannot be listed: Permission denied."
    with pytest.warns(UserWarning, match=f"dog. {reason}"):
        dataset = load_image_folder(unlistable_directory.parent)
    assert dataset.skipped == {f"{unlistable_directory}{os.sep}": reason}
    assert dataset.target_names[dataset.target].tolist() == ["cat", "cat"]
    images = ImageDirectory(unlistable_directory.parent)
    assert (images.names[2], images.skip_reasons) == ("dog/", {2: reason})
    with pytest.raises(ValueError, match=f"holds no images.*{reason}"):
        load_image_folder(unlistable_directory)


def test_label_in_an_unlistable_subdirectory_is_kept(unlistable_directory, tmp_path):
    images, table = ImageDirectory(unlistable_directory.parent), tmp_path / "labels.csv"
    table.write_text("1.jpg,x\ndog/3.jpg,y\ndog\\3.jpg,y")
    assert read_labels(table, images, pytest.fail) == {0: "x", 3: "y"}
    assert (images.names[3:], list(images.skip_reasons)) == (["dog/3.jpg"], [2, 3])
    table.write_text("4.jpg,y")
    with pytest.raises(ValueError, match=r"matches no image.* dog/ cannot be listed"):
        read_labels(table, images, pytest.fail)


def test_command_lists_an_unlistable_subdirectory(
    unlistable_directory, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name, color in ("a/1.jpg", "red"), ("b/2.jpg", "blue"):
        Image.new("RGB", (8, 8), color).save(f"photos/cat/{name}")
    Path("labels.csv").write_text("1.jpg,x\ndog/3.jpg,y")
    options = "--labels labels.csv --features color --cache cache"
    assert main(["label", "photos", *options.split()]) == 0
    assert "dog/ cannot be listed: Permission denied." in capsys.readouterr().out
    assert "dog/3.jpg,y," in Path("predictions.csv").read_text()


@pytest.mark.parametrize("name", ["1.heic", "1.HIF"])
def test_heif_is_read_with_its_plug_in(tmp_path, monkeypatch, import_optional, name):
    image = Image.new("RGB", (32, 24), "red")
    import_optional("pillow_heif").from_pillow(image).save(tmp_path / name)
    Image.init()
    monkeypatch.setattr(Image, "EXTENSION", {".jpg": "JPEG"})
    [path] = load_image_folder(tmp_path).paths
    with Image.open(path) as decoded:
        assert decoded.size == image.size


@pytest.mark.parametrize("name", ["1.heic", "1.HIF"])
def test_heif_is_reported_without_its_plug_in(tmp_path, monkeypatch, name):
    Image.init()
    monkeypatch.setattr(Image, "EXTENSION", {".jpg": "JPEG"})
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    create_files(tmp_path, name)
    with pytest.raises(ValueError, match="pip install pillow-heif"):
        load_image_folder(tmp_path)
    create_files(tmp_path, "2.jpg")
    with pytest.warns(UserWarning, match=f"{name} is a .* pip install pillow-heif"):
        assert load_image_folder(tmp_path).paths.tolist() == [str(tmp_path / "2.jpg")]


def test_descriptor_reads_heif_in_a_new_process(tmp_path, import_optional):
    path = tmp_path / "1.heic"
    import_optional("pillow_heif").from_pillow(Image.new("RGB", (32, 24))).save(path)
    script = f"""
        from sklearn_ssgraph import ColorHistogram
        print(ColorHistogram(2).fit_transform([{str(path)!r}]).shape)
    """
    assert run_script(script).strip() == "(1, 8)"
