"""An export is consistent, is written whole or not at all, and overwrites nothing."""

import errno
import os
from pathlib import Path

import pytest

from sklearn_ssgraph.workspace import Workspace
from sklearn_ssgraph.workspace._export import _run, _snapshot

from .conftest import read_rows, save_noise


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "output").mkdir()
    return tmp_path / "output"


@pytest.mark.parametrize("is_late", [False, True], ids=["existing", "appearing"])
@pytest.mark.parametrize(
    ("name", "obstacle", "create"),
    [
        ("dataset", "dataset", Path.mkdir),
        ("dataset", "dataset", lambda path: path.symlink_to("nowhere")),
        ("out.csv", "out.csv", Path.touch),
        ("out.csv", "out.csv.json", Path.touch),
    ],
)
def test_nothing_is_overwritten(
    workspace, output_directory, monkeypatch, name, obstacle, create, is_late
):
    path, write_record, statuses = output_directory / obstacle, _run.write_record, []

    def create_obstacle():
        create(path)
        statuses.append(path.lstat())

    if is_late:
        monkeypatch.setattr(
            _run, "write_record", lambda *a: (write_record(*a), create_obstacle())
        )
    else:
        create_obstacle()
    with pytest.raises(FileExistsError, match=f"{obstacle} exists"):
        workspace.export(output_directory / name)
    assert list(output_directory.iterdir()) == [path]
    assert statuses == [path.lstat()]


@pytest.mark.parametrize("name", ["dataset", "out.csv"])
@pytest.mark.parametrize("method", ["open", "rename"])
def test_full_disk_leaves_nothing(
    workspace, output_directory, monkeypatch, name, method
):
    def raise_disk_full(*args, **kwargs):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, method, raise_disk_full)
    with pytest.raises(OSError, match=f"{name} cannot be written: No space left"):
        workspace.export(output_directory / name)
    assert not list(output_directory.iterdir())


def test_interrupt_leaves_nothing(workspace, output_directory):
    def interrupt(n_done, n_total):
        assert not (output_directory / "dataset").exists()
        if n_done == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.export(output_directory / "dataset", progress=interrupt)
    assert not list(output_directory.iterdir())


def test_file_that_changes_meanwhile_leaves_nothing(
    workspace, photos, output_directory, monkeypatch
):
    def replace_image(*args):
        save_noise(photos / "red9.png", 0)
        workspace.update_images()  # Now the stored hash is the new file's.

    monkeypatch.setattr(_run, "check_outside_images", replace_image)
    with pytest.raises(OSError, match=r"red9\.png .* modified .* Nothing was exported"):
        workspace.export(output_directory / "dataset")
    assert not list(output_directory.iterdir())


def test_copies_cannot_become_new_images(photos, tmp_path, create_workspace):
    save_noise(tmp_path / "external/x.png", 0)
    (photos / "linked").symlink_to(tmp_path / "external")
    (tmp_path / "alias").symlink_to(photos)
    workspace = create_workspace()
    for path in "photos/dataset", "alias/dataset", "external/dataset":
        with pytest.raises(ValueError, match="is inside the image directory"):
            workspace.export(path)
        assert not os.path.exists(path)
    assert workspace.export("photos/../dataset").n_images == 37
    assert workspace.export("photos/out.csv").n_images == 37


def test_decision_between_two_queries_restarts_the_snapshot(workspace, monkeypatch):
    get_digests, paths = workspace.get_digests, ["red5.png"]
    with Workspace.open("photos.ssgraph", cache_directory="cache") as other:

        def decide_meanwhile():
            if paths:
                other.exclude([paths.pop()])
            return get_digests()

        monkeypatch.setattr(workspace, "get_digests", decide_meanwhile)
        workspace.export("out.csv")
        assert "red5.png" not in {row["path"] for row in read_rows("out.csv")}
        paths += ["green1.png", "green2.png"]
        monkeypatch.setattr(_snapshot, "MAX_ATTEMPTS", 2)
        with pytest.raises(TimeoutError, match="Pause the labeling"):
            workspace.export("other.csv")


def test_pending_features_are_refused(create_workspace):
    workspace = create_workspace(None, auto_update=False)
    with pytest.raises(ValueError, match="36 of 36 images have no features yet"):
        workspace.export("out.csv")
    workspace.update_features()
    with pytest.raises(ValueError, match="No image has a label"):
        workspace.export("dataset")
    workspace.set_labels({"red0.png": "red", "blue0.png": "blue"})
    assert workspace.export("dataset").label_counts.predicted == 34


def test_invalid_arguments_raise(workspace):
    for name, value in [
        ("format", "zip"),
        ("validation_fraction", 20),
        ("validation_fraction", 1),
        ("group_by", None),
        ("min_confidence", 80),
        ("random_state", -1),
        ("progress", True),
    ]:
        with pytest.raises(ValueError, match=f"{name}={value!r} must be"):
            workspace.export("dataset", **{name: value})
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        workspace.export("absent/dataset")
