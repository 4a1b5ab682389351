"""Added, moved, changed and missing files, and imported labels."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from sklearn_ssgraph.workspace import Workspace, _scan

from .conftest import COLORS, exchange_files, get_color, get_given, get_rows

GIVEN = {f"{name}0.png": name for name in COLORS}


def move_file(source, target):
    target.parent.mkdir(exist_ok=True)
    source.rename(target)


def test_labels_follow_moved_and_exchanged_files(labeled, photos, reopen):
    labeled.exclude("red1.png")
    move_file(photos / "red0.png", photos / "2024/x.png")
    move_file(photos / "red1.png", photos / "2025/y.png")
    for source, target in ("green0", "t"), ("blue0", "green0"), ("t", "blue0"):
        move_file(photos / f"{source}.png", photos / f"{target}.png")
    other = reopen()
    expected = {"2024/x.png": "red", "green0.png": "blue", "blue0.png": "green"}
    assert get_given(other) == expected
    assert get_rows(other)["2025/y.png"] == ("", "excluded")
    assert len(get_rows(other)) == 36


def test_identical_files_keep_their_own_labels_when_they_move(labeled, photos):
    for name in "a.png", "b.png":
        shutil.copy(photos / "red5.png", photos / name)
    labeled.set_labels({"a.png": "green", "b.png": "blue"})
    move_file(photos / "a.png", photos / "z/a.png")
    move_file(photos / "b.png", photos / "y/b.png")
    labeled.update_images()
    assert get_given(labeled) == GIVEN | {"z/a.png": "green", "y/b.png": "blue"}


def test_a_label_stays_with_a_copy_and_is_detached_from_another_image(
    labeled, photos, reopen
):
    cat = Image.fromarray(data.chelsea())
    for name in "a.jpg", "b.jpg":
        cat.save(photos / name, quality=95 - (name == "b.jpg"))
    original = (photos / "b.jpg").read_bytes()
    labeled.set_labels({"a.jpg": "cat", "b.jpg": "cat"})
    old = labeled.get_features()
    cat.resize((225, 150)).save(photos / "a.jpg", quality=70)
    Image.fromarray(data.coffee()).save(photos / "b.jpg")
    other = reopen()
    assert get_given(other) == GIVEN | {"a.jpg": "cat"}
    assert other.get_status().detached_labels == [("b.jpg", "cat")]
    new = other.get_features()
    assert (new.X[new.path == "a.jpg"] != old.X[old.path == "a.jpg"]).any()
    (photos / "b.jpg").write_bytes(original)
    assert get_given(reopen()) == GIVEN | {"a.jpg": "cat", "b.jpg": "cat"}
    assert not other.get_status().detached_labels


def test_the_first_decision_goes_to_the_current_content(labeled, photos, reopen):
    shutil.move(photos / "blue5.png", photos / "red5.png")
    reopen().set_labels({"red5.png": "blue"})
    assert get_given(reopen()) == GIVEN | {"red5.png": "blue"}


def test_missing_and_unreadable_files_keep_their_labels(labeled, photos, reopen):
    content = (photos / "red0.png").read_bytes()
    for name in "red0.png", "red1.png", "blue0.png":
        (photos / name).unlink()
    (photos / "blue0.png").symlink_to("absent")
    (photos / "broken.png").write_text("no image")
    other = reopen()
    status, rows = other.get_status(), get_rows(other)
    assert get_given(other) == GIVEN
    assert status.missing_files == ["red0.png", "red1.png"]
    assert list(status.skipped_files) == ["blue0.png", "broken.png"]
    assert (status.n_images, status.n_pending, len(rows)) == (33, 0, 35)
    assert rows["red2.png"] == ("red", "predicted")
    assert "red1.png" not in other.suggest_labels(100)
    (photos / "back.png").write_bytes(content)
    assert get_given(reopen())["back.png"] == "red"


@pytest.mark.parametrize("is_emptied", [False, True])
def test_an_absent_directory_changes_nothing(labeled, photos, reopen, is_emptied):
    expected = get_rows(labeled)
    shutil.rmtree(photos)
    if is_emptied:
        photos.mkdir()
    other = reopen()
    with pytest.warns(UserWarning, match="keeps the images"):
        assert get_rows(other) == expected
    for call in other.start_audit, lambda: other.set_features("hog"):
        with pytest.raises(FileNotFoundError, match="Restore them"):
            call()


def test_another_directory_is_refused_unless_its_contents_match(
    labeled, photos, reopen
):
    Path("other").mkdir()
    for i, path in enumerate(sorted(photos.iterdir())):
        Image.new("L", (8, 8), i).save(f"other/{path.name}")
    before = Path("w.ssgraph").read_bytes()
    with pytest.raises(ValueError, match="only 0 of its 36 images"):
        reopen("other")
    assert Path("w.ssgraph").read_bytes() == before
    photos.rename("renamed")
    assert get_given(reopen("renamed")) == GIVEN
    assert reopen().directory.name == "renamed"


def test_the_file_and_the_images_can_move_together(labeled, photos, options):
    labeled.close()
    for name in "w.ssgraph", "photos":
        move_file(Path(name), Path("project", name))
    with Workspace.open("project/w.ssgraph", **options) as other:
        assert get_given(other) == GIVEN
        assert other.directory == Path("project/photos").resolve()


def test_unchanged_files_are_not_read_again(labeled, reopen, monkeypatch):
    monkeypatch.setattr("sklearn_ssgraph._io.digests._TIMESTAMP_RESOLUTION_SECONDS", -1)
    labeled.update_images()
    monkeypatch.setattr(_scan, "hash_file", None)
    assert get_given(reopen()) == GIVEN


def test_a_table_is_imported_once_and_never_overrides_a_decision(photos, options):
    def import_rows(*rows):
        Path("labels.csv").write_text("\n".join(["file,label", *rows]))
        return workspace.import_labels("labels.csv")

    options |= {"labels": "labels.csv"}
    with Workspace.create("w.ssgraph", photos, "color", **options) as workspace:
        assert get_given(workspace) == GIVEN
        assert workspace.undo() is None
        workspace.set_labels({"red0.png": None, "red1.png": "red"})
        workspace.rename_class("blue", "navy")
        rows = "red0.png,red", "red1.png,green", "green0.png,red", "blue1.png,blue"
        assert import_rows(*rows) == [("red1.png", "green", "red")]
        expected = {"red1.png": "red", "green0.png": "red"}
        expected |= {"blue0.png": "navy", "blue1.png": "navy"}
        assert get_given(workspace) == expected
        revision = workspace._database.log.last_id
        import_rows(*rows)
        assert workspace._database.log.last_id == revision

        Image.fromarray(data.coffee()).save(photos / "blue1.png")
        import_rows(*rows)
        assert workspace.get_status().detached_labels == [("blue1.png", "navy")]
        assert "blue1.png" not in get_given(workspace)
        workspace.set_labels({"red1.png": "red"})
        assert not workspace.get_status().conflicts


def test_subdirectories_label_new_and_moved_files(photos, options, reopen):
    for path in sorted(photos.iterdir()):
        is_labeled = path.stem.endswith(("0", "1"))
        directory = get_color(path.name) if is_labeled else "unlabeled"
        move_file(path, photos / directory / path.name)
    with Workspace.create("w.ssgraph", photos, "color", **options) as workspace:
        given = get_given(workspace)
        assert len(given) == 12
        assert not workspace.get_predictions().is_verified.any()
        workspace.set_labels({"red/red0.png": "red"})
    moves = {
        "unlabeled/red2.png": ("red/red2.png", "red"),
        "red/red1.png": ("blue/red1.png", "blue"),
        "red/red0.png": ("blue/red0.png", "red"),
        "green/green0.png": ("archive/green0.png", "green"),
    }
    for source, (target, _) in moves.items():
        move_file(photos / source, photos / target)
        given.pop(source, None)
    assert get_given(reopen()) == given | dict(moves.values())
    assert reopen().get_status().conflicts == [
        ("archive/green0.png", "archive", "green"),
        ("blue/red0.png", "blue", "red"),
    ]


def test_a_recompressed_class_directory_needs_no_attention(photos, options, reopen):
    for path in sorted(photos.iterdir()):
        move_file(path, photos / get_color(path.name) / path.name)
    with Workspace.create("w.ssgraph", photos, "color", **options) as workspace:
        expected = get_given(workspace)
    for path in photos.glob("red/*"):
        Image.open(path).copy().save(path, compress_level=0)
    assert get_given(reopen()) == expected
    assert not reopen().get_status().detached_labels


def test_the_images_are_never_changed(labeled, photos, reopen):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    labeled.exclude("red1.png")
    labeled.set_features("hog")
    assert {path: path.read_bytes() for path in photos.iterdir()} == before
    assert labeled.read_image("red1.png") == before[photos / "red1.png"]
    Image.fromarray(np.zeros((4, 4), np.uint8)).save(photos / "red1.png")
    with pytest.raises(OSError, match="modified"):
        reopen(auto_update=False).read_image("red1.png")


def test_a_later_decision_goes_to_the_current_content(labeled, photos, reopen):
    exchange_files(photos / "red5.png", photos / "blue5.png")
    labeled.set_labels({"red5.png": "blue"})
    assert get_given(reopen()) == GIVEN | {"red5.png": "blue"}


def test_a_decision_about_an_unchanged_file_needs_no_scan(labeled, photos, monkeypatch):
    (photos / "red2.png").unlink()
    (photos / "broken.png").symlink_to("absent")
    labeled.update_images()
    (photos / "red1.png").touch()
    monkeypatch.setattr(labeled, "update_images", None)
    labeled.exclude(["red1.png", "red2.png", "broken.png"])
    assert get_rows(labeled)["red1.png"] == ("", "excluded")


def test_a_slow_scan_does_not_overwrite_a_later_one(labeled, photos, reopen):
    def label_new_file(n_done, n_total):
        if not (photos / "b.png").exists():
            shutil.copy(photos / "red1.png", photos / "b.png")
            reopen().set_labels({"b.png": "red"})

    shutil.copy(photos / "red2.png", photos / "a.png")
    labeled.update_images(label_new_file)
    assert not labeled.get_status().missing_files


def test_a_label_follows_a_file_that_replaces_an_unreadable_one(labeled, photos):
    for name in "a.png", "b.png":
        (photos / name).symlink_to("absent")
    labeled.set_labels({"b.png": "green"})
    (photos / "red0.png").replace(photos / "a.png")
    Image.new("RGB", (8, 8), "green").save(photos / "absent", "PNG")
    labeled.update_images()
    given = get_given(labeled)
    assert (given["a.png"], given["b.png"], len(given)) == ("red", "green", 4)


def test_a_directory_that_cannot_be_listed_leaves_no_trace(labeled, photos):
    def scan_directory(path):
        if Path(path).name == "private":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return original(path)

    move_file(photos / "red0.png", photos / "private/red0.png")
    labeled.update_images()
    expected, original = get_rows(labeled), os.scandir
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "scandir", scan_directory)
        labeled.update_images()
    assert list(labeled.get_status().skipped_files) == ["private/"]
    labeled.update_images()
    assert get_rows(labeled) == expected
    assert not labeled.get_status().missing_files


def test_renaming_a_class_after_its_directory_ends_the_conflicts(photos, options):
    for path in sorted(photos.iterdir()):
        move_file(path, photos / get_color(path.name) / path.name)
    with Workspace.create("w.ssgraph", photos, "color", **options) as workspace:
        (photos / "blue").rename(photos / "navy")
        workspace.update_images()
        assert len(workspace.get_status().conflicts) == 12
        workspace.rename_class("blue", "navy")
        assert not workspace.get_status().conflicts
