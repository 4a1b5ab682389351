"""``--top`` and ``--save-features``, with and without a workspace."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sklearn_ssgraph import AutoGraphClassifier, ColorHistogram
from sklearn_ssgraph.cli import _commands
from sklearn_ssgraph.workspace import label_directory

with_any_workspace = pytest.mark.parametrize(
    "workspace", [(), ("--workspace", "w.ssgraph")], ids=["plain", "workspace"]
)


@with_any_workspace
def test_top_columns_are_the_classifiers_ranks(run_command, photos, workspace):
    plain_rows = run_command(*workspace).rows
    assert list(plain_rows["red0.png"]) == ["path", "label", "confidence", "source"]
    rows = run_command(*workspace, "--top", "4").rows
    paths = list(rows)
    X = ColorHistogram(n_bins=16).fit_transform([photos / path for path in paths])
    y = [path[:-5] if rows[path]["source"] == "given" else "" for path in paths]
    model = AutoGraphClassifier().fit(X, y)
    for path, probabilities in zip(paths, model.label_distributions_, strict=True):
        cells = list(rows[path].values())
        assert cells[:4] == list(plain_rows[path].values())
        if cells[3] == "given":
            assert cells[4:] == [cells[1], "1.0000", *[""] * 6]
        else:
            order = np.argsort(-probabilities, kind="stable")
            assert cells[4::2] == [*model.classes_[order], ""]
            actual = list(map(float, cells[5:10:2]))
            assert actual == pytest.approx(probabilities[order], abs=1e-4)
    assert list(rows["red0.png"])[4:7] == ["label_1", "probability_1", "label_2"]


def test_a_table_with_ranks_reads_back(run_command):
    """With the classes 0 and 1, the rank columns resemble one-hot columns."""
    Path("labels.csv").write_text("red0.png,0\ngreen0.png,1\nblue0.png,1")
    options = "--top", "2", "--min-confidence", "1"
    rows = run_command(*options).rows
    assert rows["red1.png"]["label_1"] == rows["red0.png"]["label"]
    shutil.copy("predictions.csv", "previous.csv")
    assert run_command(*options, labels="previous.csv").rows == rows


@with_any_workspace
def test_saved_features_give_the_same_predictions(run_command, photos, workspace):
    (photos / "red3.png").write_text("corrupt")
    (photos / "red4.png").rename(photos / "rød 4.png")
    expected = run_command(*workspace, "--top", "3").rows
    result = run_command(*workspace, "--top", "3", "--save-features", "f.npz")
    assert result.rows == expected
    assert np.load("f.npz")["paths"].tolist() == list(expected)
    assert run_command("--top", "3", features="f.npz").rows == expected


def test_a_failed_write_keeps_all_old_outputs(run_command, monkeypatch):
    def fail_write(file, **arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    def read_files():
        return {path: path.read_bytes() for path in Path().glob("*.*")}

    run_command("--save-features", "f.npz")
    before, options = read_files(), ("--save-features", "f.npz", "--top", "2")
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fail_write)
        assert "f.npz cannot be written: No space" in run_command(*options).err
    monkeypatch.setattr(_commands, "render_report", lambda *_: map(open, ["missing"]))
    assert "review.html cannot be written" in run_command(*options, features="hog").err
    assert read_files() == before


def test_invalid_feature_outputs(run_command):
    assert "must end in .npz" in run_command("--save-features", "f.npy").err
    run_command("--save-features", "f.npz")
    result = run_command("--save-features", "f.npz", features="f.npz")
    assert "would overwrite the input" in result.err


def test_ranks_and_features_from_python(photos):
    options = {"labels": "labels.csv", "features": "color", "cache_directory": "cache"}
    result = label_directory(photos, top=2, **options)
    assert result.get_top_labels()[0] == [("blue", 1.0)]
    assert [len(ranks) for ranks in result.get_top_labels()[1:12]] == [2] * 11
    with pytest.raises(ValueError, match="keep_features=True"):
        result.save_features("f.npz")
    label_directory(photos, keep_features=True, **options).save_features("f.npz")
    restored = label_directory(photos, **options | {"features": "f.npz"})
    assert restored.get_predictions() == result.get_predictions()
    for top in 0, 1.5, None:
        with pytest.raises(ValueError, match="must be an integer from 1 to 100"):
            label_directory(photos, top=top, **options)
