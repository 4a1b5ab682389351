"""``ssgraph label --workspace``."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.workspace import Workspace, label_directory

from .conftest import COLORS, are_labels_correct, read_rows

WORKSPACE = "--workspace", "w.ssgraph"


def open_workspace():
    return Workspace.open("w.ssgraph", cache_directory="cache")


def test_the_result_equals_that_without_a_workspace(photos):
    (photos / "red").mkdir()  # It is listed before "red.png", but sorts after it.
    (photos / "red1.png").rename(photos / "red/red1.png")
    (photos / "red2.png").rename(photos / "red.png")
    (photos / "blue3.png").write_text("corrupt")
    with open("labels.csv", "a") as table:
        table.write("blue3.png,blue\n")
    options = {"features": "color", "top": 2, "cache_directory": "cache"}
    expected = label_directory(photos, "labels.csv", **options)
    Path("cache/cache.sqlite").unlink()
    result = label_directory(photos, "labels.csv", workspace="w.ssgraph", **options)
    for name, value in vars(expected).items():
        if name in ("confidence", "top_probabilities"):
            unlabeled = np.array(expected.given_classes) < 0
            actual = np.array(getattr(result, name))[unlabeled]
            assert actual == pytest.approx(np.array(value)[unlabeled], abs=1e-4)
        elif name not in ("run_key", "suggested_indices", "top_classes"):
            assert getattr(result, name) == value, name
    Path("cache/cache.sqlite").unlink()
    reopened = label_directory(photos, workspace="w.ssgraph", cache_directory="cache")
    assert reopened.thumbnails == expected.thumbnails


def test_decisions_are_honoured_and_the_table_reads_back(run_command):
    run_command(*WORKSPACE)
    with open_workspace() as workspace:
        workspace.exclude(["red1.png"])
        workspace.reject_label("red2.png", "red")
        workspace.rename_class("green", "lime")
    result = run_command(*WORKSPACE, "--top", "2", labels=None, features=None)
    rows = result.rows
    assert list(rows["red1.png"].values())[1:] == ["", "0.0000", "excluded", *[""] * 4]
    assert "red" not in rows["red2.png"].values()
    assert rows["green5.png"]["label"] == "lime"
    assert "36: 3 given, 32 predicted, 0 unsure, 1 excluded" in result.out
    assert "Features: color" in result.out
    assert "Next:" not in result.out
    shutil.copy("predictions.csv", "previous.csv")
    assert run_command(*WORKSPACE, "--top", "2", labels="previous.csv").rows == rows
    with open_workspace() as workspace:
        assert workspace.get_status().last_decision == "rename_class"
        assert workspace.get_status().conflicts == []
    plain_rows = run_command(labels="previous.csv").rows
    assert sum(row["source"] == "given" for row in plain_rows.values()) == 3


def test_a_rerun_keeps_the_certificate_and_a_new_row_ends_it(run_command):
    options = *WORKSPACE, "--classes", "red,green,blue"
    run_command(*options)
    with open_workspace() as workspace:
        audit = workspace.start_audit(max_error=0.3)
        while audit.status == "running":
            [path] = audit.draw_paths()
            audit.record_label(path, next(c for c in COLORS if c in path))
        workspace.rename_class("red", "scarlet")
        certificate, frozen = workspace.get_certificate(), workspace.get_predictions()
    result = run_command(*options)
    assert "Certificate: at most 30% of 36 labels are wrong" in result.out
    assert {p: (r["label"], r["confidence"]) for p, r in result.rows.items()} == {
        path: (frozen.label[i], f"{frozen.confidence[i]:.4f}")
        for i, path in enumerate(frozen.path)
    }
    with open_workspace() as workspace:
        assert workspace.get_certificate() == certificate
    path = frozen.path[frozen.source == "predicted"][0]
    Path("labels.csv").write_text(f"{path},teal")
    result = run_command(*options)
    assert "Certificate" not in result.out
    assert "certificate of the last audit has ended" in result.err


def test_conflicts_detached_labels_and_missing_files_are_listed(run_command, photos):
    run_command(*WORKSPACE)
    with open_workspace() as workspace:
        workspace.set_labels({"red1.png": "red", "blue1.png": "blue"})
    with open("labels.csv", "a") as table:
        table.write("red1.png,blue\n")
    Image.radial_gradient("L").save(photos / "blue1.png")
    (photos / "green0.png").unlink()
    result = run_command(*WORKSPACE)
    for line in (
        "  red1.png is 'blue' in the input, and 'red' in the workspace\n",
        "another image: 1\n  blue1.png was 'blue'\n",
        "keep their labels: 1\n  green0.png\n",
    ):
        assert line in result.out
    assert result.rows.pop("blue1.png")["source"] == "predicted"
    assert result.rows["green0.png"]["source"] == "given"
    assert are_labels_correct(result.rows)


def test_without_labels_the_page_shows_where_to_start(run_command):
    result = run_command(*WORKSPACE, "--top", "1", labels=None)
    assert {(r["source"], r["label_1"]) for r in result.rows.values()} == {
        ("unsure", "")
    }
    assert "where to start" in result.out


def test_another_directory_is_refused_and_a_moved_one_accepted(run_command, photos):
    expected = run_command(*WORKSPACE).rows
    photos.rename("moved")
    Path("other").mkdir()
    for name in "red0.png", "red1.png":
        shutil.copy(f"moved/{name}", "other")
    options = {"workspace": "w.ssgraph", "cache_directory": "cache"}
    with pytest.raises(ValueError, match="has only 2 of its 36 images"):
        label_directory("other", **options)
    rows = label_directory("moved", **options).get_predictions()
    assert [row[1] for row in rows] == [row["label"] for row in expected.values()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--workspace new.csv --out new.csv", "are the same file"),
        ("--workspace w.ssgraph --report link.html", "would overwrite the input"),
        ("--out w.ssgraph", "would overwrite the workspace"),
        ("--workspace labels.csv", "is not a workspace"),
        ("--workspace photos", "is not a workspace"),
        ("--workspace missing/w.ssgraph", "is missing"),
        ("--workspace new.ssgraph --top 101", "from 1 to 100"),
        ("--workspace new.ssgraph --labels missing.csv", "does not exist"),
    ],
)
def test_a_user_error_changes_no_file(run_command, options, message):
    Workspace.create("w.ssgraph", "photos", "color", auto_update=False).close()
    os.link("w.ssgraph", "link.html")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    result = run_command(*options.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_an_undecodable_image_with_stored_vectors_has_a_row(run_command, photos):
    run_command("--save-features", "f.npz")
    (photos / "red5.png").write_text("corrupt")
    assert run_command(*WORKSPACE, features="f.npz").status == 0
    assert read_rows("predictions.csv")["red5.png"]["label"] == "red"
