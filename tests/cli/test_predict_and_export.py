"""``ssgraph predict`` and ``ssgraph export``."""

import json
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.cli import main
from sklearn_ssgraph.workspace import Workspace

from ..io.images.process import finish, start
from .conftest import COLORS, are_labels_correct, read_rows

PREDICT = "predict new --workspace w.ssgraph"


@pytest.fixture
def run_line(photos, capsys):
    """Run a command line beside w.ssgraph, and six images in new/ that it lacks."""
    Path("new").mkdir()
    for path in photos.glob("*1?.png"):
        path.rename(f"new/{path.name}")
    rows = (f"{name}{i}.png,{name}\n" for name in COLORS for i in range(5))
    Path("labels.csv").write_text("".join(rows))
    options = {"labels": "labels.csv", "cache_directory": "cache"}
    Workspace.create("w.ssgraph", photos, "color", **options).close()

    def run_line(line):
        status = main([*line.split(), "--cache", "cache"])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_line


def test_predict_flags_novel_images_and_spares_given_labels(run_line):
    Image.new("RGB", (24, 24), "yellow").save("new/yellow.png")
    for i in range(25):
        Path(f"new/corrupt{i}.png").touch()
    run_line("label photos --workspace w.ssgraph")
    given_table = Path("predictions.csv").read_bytes()
    out = run_line(PREDICT).out
    assert Path("predictions.csv").read_bytes() == given_table
    rows = read_rows("new-predictions.csv")
    assert list(rows["red10.png"])[3:] == ["source", "is_novel"]
    assert rows.pop("yellow.png")["is_novel"] == "True"
    assert len(rows) == 6
    assert are_labels_correct(rows)
    assert "False" in {row["is_novel"] for row in rows.values()}
    assert "Images: 7: 7 predicted, 0 unsure" in out
    assert all(f"  corrupt{i}.png " in out for i in range(25))

    run_line(f"{PREDICT} --top 1 --min-confidence 1 --out top.csv")
    row = read_rows("top.csv")["red10.png"]
    assert (row["label"], row["source"], row["label_1"]) == ("", "unsure", "red")
    assert list(row)[-2:] == ["label_1", "probability_1"]
    assert row["probability_1"] == rows["red10.png"]["confidence"]


def test_predict_needs_only_a_read_only_workspace(run_line, photos):
    run_line(f"{PREDICT} --top 3 --out before.csv")
    shutil.rmtree(photos)
    shutil.rmtree("cache")
    (file := Path("w.ssgraph")).chmod(0o444)
    content = file.read_bytes()  # For root, which ignores the mode.
    script = "import sys; from sklearn_ssgraph.cli import main; sys.exit(main())"
    arguments = f"{PREDICT} --top 3 --out after.csv --cache cache".split()
    finish(start(script, *arguments))
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()
    assert file.read_bytes() == content


def test_a_corrupt_old_image_needs_neither_write_access_nor_the_directory(
    run_line, photos, monkeypatch
):
    (photos / "corrupt.png").touch()
    with Workspace.open("w.ssgraph", cache_directory="cache") as workspace:
        assert list(workspace.get_status().skipped_files) == ["corrupt.png"]
    connect = sqlite3.connect

    def connect_read_only(name, *args, **kwargs):
        return connect(str(name).replace("mode=rw", "mode=ro"), *args, **kwargs)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    assert run_line(PREDICT).status == 0
    shutil.rmtree(photos)
    assert run_line(PREDICT).status == 0
    assert "Left out: 1 missing" in run_line("export w.ssgraph --out table.csv").out
    assert "are not in" in run_line("export w.ssgraph --out data").err


def test_predict_with_feature_files(run_line):
    run_line("label photos --workspace w.ssgraph --save-features old.npz")
    run_line("label new --features color --save-features new.npz")
    run_line(f"{PREDICT} --out expected.csv")
    assert "must be omitted" in run_line(f"{PREDICT} --features new.npz").err
    run_line("label photos --workspace w.ssgraph --features old.npz")
    assert "must be an .npz file" in run_line(PREDICT).err
    run_line(f"{PREDICT} --features new.npz")
    assert read_rows("new-predictions.csv") == read_rows("expected.csv")
    assert "the input" in run_line(f"{PREDICT} --features new.npz --out new.npz").err
    np.savez("new.npz", paths=["red10.png"], features=[[1.0]])
    assert "has 1 columns" in run_line(f"{PREDICT} --features new.npz").err


def test_export_prints_its_description_and_notices(run_line):
    with Workspace.open("w.ssgraph", cache_directory="cache") as workspace:
        workspace.exclude("red9.png")
        workspace.add_class("teal")
    run_line("label photos --workspace w.ssgraph --top 3")
    expected = read_rows("predictions.csv")
    del expected["red9.png"]
    out = run_line("export w.ssgraph --out table.csv").out
    assert read_rows("table.csv") == expected
    record = json.loads(Path("table.csv.json").read_text())
    assert all(line in out for line in [record["description"], *record["notices"]])
    assert "'teal' has no image" in out
    assert "Left out: 1 excluded" in out

    options = "--validation-fraction 0.2 --group-by copy --min-confidence 1"
    out = run_line(f"export w.ssgraph --format imagefolder --out data {options}").out
    assert "Images: 15, of which 3 for validation" in out
    assert len(list(Path("data/validation").glob("*.png"))) == 3


def test_a_user_error_is_one_line(run_line):
    Workspace.create("empty.ssgraph", "new", "color", cache_directory="cache").close()
    names = set(Path().glob("*.*"))
    for line, message in [
        (f"{PREDICT} --out w.ssgraph", "are the same file"),
        (f"{PREDICT} --out new/red10.png", "would overwrite the input"),
        (f"{PREDICT} --top 101", "100"),
        ("predict missing --workspace w.ssgraph", "missing"),
        ("predict new --workspace missing.ssgraph", "does not exist"),
        ("predict new --workspace empty.ssgraph", "has no model yet"),
        ("export labels.csv --out data", "is not a workspace"),
        ("export w.ssgraph --out labels.csv", "overwrites nothing"),
        ("export w.ssgraph --out photos/data", "inside the image directory"),
        ("export empty.ssgraph --out data", "No image has a label"),
    ]:
        result = run_line(line)
        assert (result.status, result.err.count("\n")) == (2, 1), line
        assert message in result.err
    assert set(Path().glob("*.*")) == names
