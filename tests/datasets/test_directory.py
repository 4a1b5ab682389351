"""`load_image_folder`."""

import os
from pathlib import Path

import numpy as np
import pytest

from sklearn_ssgraph.datasets import load_image_folder


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def list_labeled_paths(root):
    """Return each image's relative path and class name."""
    dataset = load_image_folder(root)
    names = [*dataset.target_names, None]
    return [
        (Path(path).relative_to(root).as_posix(), names[code])
        for path, code in zip(dataset.paths, dataset.target, strict=True)
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_classes_nesting_and_order(tmp_path, monkeypatch, order):
    expected = [
        ("a.JPG", None),
        ("cat/1.png", "cat"),
        ("cat/2020/may/2.Jpeg", "cat"),
        ("dog.jpg/3.tiff", "dog.jpg"),
        ("z.webp", None),
    ]
    create_files(tmp_path, *(name for name, _ in expected))
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: list(scandir(path))[::order])
    assert list_labeled_paths(tmp_path) == expected


def test_hidden_and_non_image_files_are_skipped(tmp_path):
    create_files(
        tmp_path, "cat/1.jpg", "cat/._1.jpg", ".cache/2.jpg", "__MACOSX/cat/1.jpg"
    )
    create_files(
        tmp_path, "cat/Thumbs.db", "notes/a.txt", "a.pdf", "a.h5", "a.mpg", "jpg"
    )
    assert list_labeled_paths(tmp_path) == [("cat/1.jpg", "cat")]
    assert load_image_folder(tmp_path).target_names.tolist() == ["cat"]


def test_root_directory_may_be_hidden(tmp_path):
    create_files(tmp_path, ".photos/1.jpg")
    assert list_labeled_paths(tmp_path / ".photos") == [("1.jpg", None)]


def test_symlinks_are_followed_except_in_cycles(tmp_path):
    root = tmp_path / "root"
    create_files(tmp_path, "root/cat/1.jpg", "external/2.jpg")
    (root / "dog").symlink_to(tmp_path / "external")
    (root / "dog/root_symlink").symlink_to(root)
    (root / "cat/self_symlink").symlink_to(root / "cat")
    (root / "cat/ancestor_symlink").symlink_to(tmp_path)
    (root / "loop").symlink_to(root / "loop")
    assert list_labeled_paths(root) == [("cat/1.jpg", "cat"), ("dog/2.jpg", "dog")]


def test_only_class_names_are_nfc_normalized(tmp_path):
    create_files(tmp_path, "cafe\u0301/猫.jpg")
    dataset = load_image_folder(tmp_path)
    assert dataset.target_names.tolist() == ["caf\u00e9"]
    assert os.path.exists(dataset.paths[0])


def test_paths_are_absolute_strings_that_index_like_an_array(tmp_path, monkeypatch):
    create_files(tmp_path, "photos/cat/1.jpg", "photos/2.jpg")
    monkeypatch.chdir(tmp_path)
    dataset = load_image_folder("photos")
    assert dataset.paths[dataset.target < 0].tolist() == [
        str(tmp_path / "photos/2.jpg")
    ]


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("missing", FileNotFoundError, "missing does not exist"),
        ("notes/a.txt", NotADirectoryError, r"a\.txt is a file"),
        ("notes", ValueError, "notes holds no images"),
    ],
)
def test_invalid_directory_raises(tmp_path, name, error, message):
    create_files(tmp_path, "notes/a.txt")
    with pytest.raises(error, match=message):
        load_image_folder(tmp_path / name)


def test_eth80(data):
    dataset = load_image_folder(data / "eth80")
    assert np.bincount(dataset.target).tolist() == [410] * 8
    classes = [Path(path).parent.name for path in dataset.paths]
    assert dataset.target_names[dataset.target].tolist() == classes
