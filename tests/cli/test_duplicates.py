"""Copies, links and conflicting labels in the commands, and ``explore --out``."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data as photographs

from sklearn_ssgraph.cli import _commands
from sklearn_ssgraph.review import find_duplicates
from sklearn_ssgraph.workspace import _copies, explore_directory, label_directory

from .conftest import read_page_data

OPTIONS = {"features": "color", "cache_directory": "cache"}


@pytest.fixture
def export_table(run_command):
    """A function that runs ``explore --out``, and returns the rows by path."""

    def export_table():
        assert run_command("--out", "map.csv", command="explore").status == 0
        with open("map.csv", encoding="utf-8", newline="") as file:
            return {row["path"]: row for row in csv.DictReader(file)}

    return export_table


def list_sets(rows):
    numbers = sorted({row["duplicate_set"] for row in rows.values()} - {""})
    return [
        {p for p, row in rows.items() if row["duplicate_set"] == n} for n in numbers
    ]


def test_table_tells_an_original_from_its_copies(photos, export_table):
    cat = Image.fromarray(photographs.chelsea()).resize((1350, 900))
    cat.save(photos / "cat.jpg", quality=95)
    shutil.copy(photos / "cat.jpg", photos / "cat_backup.jpg")
    cat.reduce(2).rotate(90, expand=True).save(photos / "cat_small.jpg", quality=60)
    rows = export_table()
    assert export_table() == rows  # From the cache.
    assert list_sets(rows) == [{"cat.jpg", "cat_backup.jpg", "cat_small.jpg"}]
    header = "path,group,duplicate_set,is_outlier,file_size,width,height,same_file_as"
    assert Path("map.csv").read_text().splitlines()[0] == header
    page = read_page_data("map.html")
    assert list(rows) == page["collection"]["paths"]
    findings = page["exploration"]
    for i, (path, row) in enumerate(rows.items()):
        with Image.open(photos / path) as image:
            assert (int(row["width"]), int(row["height"])) == image.size
        assert int(row["file_size"]) == (photos / path).stat().st_size
        assert i in findings["groups"][int(row["group"]) - 1]
        assert row["is_outlier"] == str(i in findings["outlierIds"])
    expected = find_duplicates([photos / path for path in rows])
    assert findings["duplicateSets"] == [members.tolist() for members in expected]


def test_copies_do_not_depend_on_the_features(photos):
    paths = sorted(path.name for path in photos.iterdir())
    np.savez("f.npz", paths=paths, features=np.eye(36)[np.arange(36) // 2])
    options = {"features": "f.npz", "cache_directory": "cache"}
    assert explore_directory(photos, **options).duplicate_groups == []
    shutil.copy(photos / paths[0], photos / paths[9])
    assert explore_directory(photos, **options).duplicate_groups == [[0, 9]]


def test_link_and_its_target_are_one_file(photos, export_table, run_command):
    shutil.copy(photos / "red1.png", photos / "a.png")
    assert list_sets(export_table()) == [{"a.png", "red1.png"}]
    (photos / "a.png").unlink()
    (photos / "a.png").symlink_to("red1.png")
    rows = export_table()
    assert list_sets(rows) == []
    assert {p: r["same_file_as"] for p, r in rows.items() if r["same_file_as"]} == {
        "a.png": "red1.png"
    }
    assert "as duplicates: 1, first a.png" in run_command(command="explore").out
    shutil.copy(photos / "red1.png", photos / "b.png")
    assert list_sets(export_table()) == [{"b.png", "red1.png"}]


def test_linked_directories_outside_targets_and_hard_links(photos, tmp_path):
    (photos / "real").mkdir()
    (photos / "red1.png").rename(photos / "real/1.png")
    (photos / "alias").symlink_to("real")
    (photos / "red2.png").rename(tmp_path / "outside.png")
    for name in "x.png", "y.png":
        (photos / name).symlink_to(tmp_path / "outside.png")
    os.link(photos / "red3.png", photos / "z.png")  # Deleting either one loses nothing.
    (tmp_path / "root").symlink_to(photos)
    result = explore_directory("root", **OPTIONS)
    links = {result.paths[i]: result.paths[j] for i, j in result.link_targets.items()}
    assert links == {"alias/1.png": "real/1.png", "y.png": "x.png"}
    [members] = result.duplicate_groups
    assert [result.paths[i] for i in members] == ["red3.png", "z.png"]


def test_file_names_stay_text(photos, export_table):
    (photos / "red1.png").rename(photos / "=1+1.png")
    (photos / 'é, "b".png').symlink_to("=1+1.png")
    rows = export_table()
    assert "'=1+1.png" in rows
    assert rows['é, "b".png']["same_file_as"] == "'=1+1.png"


def test_no_table_is_written_by_default(run_command):
    assert run_command(command="explore").status == 0
    assert [path.name for path in Path().glob("*.csv")] == ["labels.csv"]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("photos/red0.png", "would overwrite the input"),
        ("map.html", "are the same file"),
        ("missing/map.csv", "directory is missing"),
    ],
)
def test_invalid_output_path(run_command, out, message):
    result = run_command("--out", out, command="explore")
    assert result.status == 2
    assert message in result.err


def test_failed_write_keeps_the_old_table(run_command, monkeypatch):
    def render_report(*_):
        yield "<html>"
        raise OSError(28, "No space left on device")

    Path("map.csv").write_text("old")
    monkeypatch.setattr(_commands, "render_report", render_report)
    assert run_command("--out", "map.csv", command="explore").status == 2
    assert Path("map.csv").read_text() == "old"


def test_only_new_files_get_a_signature(photos, monkeypatch):
    explore_directory(photos, **OPTIONS)
    paths, encode = [], _copies.encode_signature
    monkeypatch.setattr(
        _copies, "encode_signature", lambda x: paths.append(x.path) or encode(x)
    )
    Image.open(photos / "red1.png").rotate(90).save(photos / "z.png")
    assert len(explore_directory(photos, **OPTIONS).duplicate_groups) == 1
    assert paths == [str(photos / "z.png")]


def test_file_that_vanishes_after_extraction_is_skipped(photos, monkeypatch):
    shutil.copy(photos / "red1.png", photos / "z.png")
    describe = _copies.describe_copies

    def delete_and_describe(files):
        (photos / "blue0.png").unlink(missing_ok=True)
        return describe(files)

    monkeypatch.setattr(_copies, "describe_copies", delete_and_describe)
    result = explore_directory(photos, **OPTIONS)
    assert list(result.skipped_files) == ["blue0.png"]
    [members] = result.duplicate_groups
    assert [result.paths[i] for i in members] == ["red1.png", "z.png"]
    assert len(result.get_records()) == len(result.thumbnails) == 36


@pytest.mark.parametrize("features", ["color", "f.npz"])
def test_one_file_under_two_classes_is_always_flagged(photos, features):
    for path in sorted(photos.iterdir()):
        (photos / path.name[:3]).mkdir(exist_ok=True)
        path.rename(photos / path.name[:3] / path.name)
    shutil.copy(photos / "red/red1.png", photos / "blu/copy.png")
    shutil.copy(photos / "red/red2.png", photos / "red/copy.png")
    # In this file, the two conflicting images have different, typical features.
    paths = sorted(path.relative_to(photos).as_posix() for path in photos.glob("*/*"))
    X = np.eye(3)[np.unique([path[:3] for path in paths], return_inverse=True)[1]]
    np.savez("f.npz", paths=paths, features=np.random.default_rng(0).normal(X, 0.05))
    result = label_directory(photos, features=features, cache_directory="cache")
    flagged = {result.paths[i] for i in result.label_issue_indices}
    assert flagged == {"red/red1.png", "blu/copy.png"}
