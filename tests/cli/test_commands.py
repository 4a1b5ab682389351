"""The commands, from the image directory to the output files."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.cli import _commands, main
from sklearn_ssgraph.cli._shell import format_shell_command
from sklearn_ssgraph.workspace._presets import PRESETS

from ..io.images.process import finish, start
from .conftest import are_labels_correct


@pytest.mark.parametrize("features", ["color", "classic"])
def test_labels_propagate(run_command, features):
    result = run_command(features=features)
    assert len(result.rows) == 36
    assert are_labels_correct(result.rows)
    assert result.rows["red0.png"] == {
        "path": "red0.png",
        "label": "red",
        "confidence": "1.0000",
        "source": "given",
    }
    assert "36: 3 given, 33 predicted" in result.out
    assert f"Features: {features}" in result.out


def test_unsure_rows_and_predictions_as_input(run_command):
    rows = run_command("--min-confidence", "1").rows
    assert (rows["red1.png"]["label"], rows["red1.png"]["source"]) == ("", "unsure")
    first = run_command().rows
    shutil.copy("predictions.csv", "previous.csv")
    assert run_command(labels="previous.csv").rows == first


def test_subdirectory_labels_and_skipped_files(run_command, photos):
    for name in "red0", "green0", "blue0":
        (subdirectory := photos / name[:-1] / "März 1").mkdir(parents=True)
        (photos / f"{name}.png").rename(subdirectory / f"{name}.PNG")
    (photos / "loop").symlink_to(photos)
    (photos / "broken symlink.jpg").symlink_to("missing")
    os.mkfifo(photos / "pipe.png")
    for name in ".hidden.png", "notes.txt", "empty.jpg", "raw.NEF":
        (photos / name).touch()
    (photos / "truncated.png").write_bytes((photos / "red1.png").read_bytes()[:200])
    Image.new("1", (200_001, 1)).save(photos / "huge.png")
    result = run_command(labels=None)
    assert len(result.rows) == 36
    assert are_labels_correct(result.rows)
    assert result.rows["red/März 1/red0.PNG"]["source"] == "given"
    for line in (
        "Skipped files: 6",
        "raw.NEF is a NEF file",
        "huge.png has more than",
        "truncated.png cannot",
    ):
        assert line in result.out


def test_label_of_a_skipped_file_survives_a_round_trip(run_command, photos):
    content = (photos / "green0.png").read_bytes()
    (photos / "green0.png").write_bytes(content[:100])
    result = run_command()
    assert "Images: 35: 2 given" in result.out
    assert result.rows["green0.png"]["label"] == "green"
    shutil.copy("predictions.csv", "previous.csv")
    (photos / "green0.png").write_bytes(content)
    rows = run_command(labels="previous.csv").rows
    assert rows["green0.png"]["source"] == "given"
    assert are_labels_correct(rows)


def test_summary_describes_the_layout(run_command, photos):
    for path in sorted(photos.iterdir()):
        name = path.stem.rstrip("0123456789")
        parent = {"0": f"train/{name}", "1": f"val/{name}"}.get(path.stem[-1])
        (directory := photos / (parent or "unlabeled")).mkdir(
            parents=True, exist_ok=True
        )
        path.rename(directory / path.name)
    result = run_command(labels=None)
    assert are_labels_correct(result.rows)
    [line] = [line for line in result.out.splitlines() if line.startswith("Layout: ")]
    assert all(text in line for text in ("3 class", "train/", "val/", "unlabeled/"))
    assert "Layout" not in run_command().out  # A table overrides the layout.


@pytest.mark.parametrize("command", ["label", "explore"])
def test_an_unreadable_subdirectory_is_listed(
    run_command, photos, monkeypatch, command
):
    (photos / "private").mkdir()
    (photos / "green0.png").rename(photos / "private/green0.png")
    Path("labels.csv").write_text(
        "red0.png,red\nblue0.png,blue\nprivate/green0.png,green"
    )
    original = os.scandir

    def scandir(path):
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return original(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        result = run_command(command=command)
    assert "Skipped subdirectories: 1\n  private/ cannot be listed" in result.out
    if command == "label":
        assert result.rows["private/green0.png"]["label"] == "green"
    assert "Images: 36" in run_command(command=command).out


def test_column_options(run_command, photos):
    (photos / "card").mkdir()
    shutil.copy(photos / "blue1.png", photos / "card/red0.png")
    shutil.copy(photos / "green1.png", photos / "card/red1.png")
    Path("labels.csv").write_text(
        "Name,Where,First,Second\nred0.png,card,x,blue\nred1.png,card,y,green"
    )
    assert "--" in run_command().err
    options = "--path-column Where --path-column Name --label-column Second"
    rows = run_command(*options.split()).rows
    given = {
        path: row["label"] for path, row in rows.items() if row["source"] == "given"
    }
    assert given == {"card/red0.png": "blue", "card/red1.png": "green"}


@pytest.mark.parametrize("command", ["label", "explore"])
@pytest.mark.parametrize("n_blank", [18, 19, 36])
def test_summary_warns_if_most_features_are_identical(
    run_command, photos, command, n_blank
):
    for i, path in enumerate(sorted(photos.iterdir())[:n_blank]):
        Image.new("RGB", (24 + i, 24), "white").save(path)
    for _ in "computed", "cached":
        result = run_command(command=command, features="hog")
        assert result.status == 0
        assert (f"Warning: {n_blank} of 36 images" in result.out) == (n_blank > 18)


def test_heic_with_and_without_its_plug_in(run_command, photos, import_optional):
    import_optional("pillow_heif").from_pillow(Image.open(photos / "red1.png")).save(
        photos / "red.heic"
    )
    assert run_command().rows["red.heic"]["label"] == "red"
    code = "import sys; sys.modules['pillow_heif'] = None\n"
    code += "from sklearn_ssgraph.cli import main; main()"
    arguments = "label", "photos", "--cache", "cache", "--features", "color"
    assert "pip install pillow-heif" in finish(start(code, *arguments))[0]


def test_help_and_a_cached_run_import_no_numerical_library(run_command):
    run_command("--top", "2")
    code = "import sys, contextlib; from sklearn_ssgraph.cli import main\n"
    code += "with contextlib.suppress(SystemExit): main()\nprint(*sys.modules)"
    cached_run = "label photos --labels labels.csv --cache cache --features color"
    for arguments in "--help", f"{cached_run} --top 2":
        modules = finish(start(code, *arguments.split()))[0].split()
        assert not {"numba", "numpy", "scipy", "sklearn"} & set(modules)
        assert not {"msgspec", "starlette", "uvicorn"} & set(modules)


def test_help_lists_every_preset(capsys):
    with pytest.raises(SystemExit):
        main(["label", "--help"])
    assert set(PRESETS) <= set(re.findall(r"\w+", capsys.readouterr().out))


@pytest.mark.parametrize("table", ["file,label", "file,label\nred0.png,red"])
def test_too_few_classes(run_command, table):
    Path("labels.csv").write_text(table)
    result = run_command()
    assert {row["source"] for row in result.rows.values()} <= {"given", "unsure"}
    assert "where to start" in result.out


def test_accuracy_is_estimated_only_with_enough_labels(run_command, photos):
    rows = [
        f"{path.name},{path.stem.rstrip('0123456789')}"
        for path in sorted(photos.iterdir())
    ]
    Path("labels.csv").write_text("\n".join(rows[::12]))
    assert "Accuracy: too few labels" in run_command().out
    del rows[::3]
    Path("labels.csv").write_text("\n".join(rows))
    line = r"Accuracy: about (9\d|100)% of the predictions, probably \d+% to 100%"
    assert re.search(line, run_command().out)


def test_wrong_label_is_reported(run_command, photos):
    rows = [
        f"{path.name},{path.stem.rstrip('0123456789')}" for path in photos.iterdir()
    ]
    Path("labels.csv").write_text(
        "\n".join(rows).replace("red5.png,red", "red5.png,blue")
    )
    result = run_command()
    assert "Accuracy" not in result.out  # There is no prediction.
    assert "Doubtful labels: 1, first red5.png" in result.out
    assert result.rows["red5.png"]["label"] == "blue"


def test_precomputed_features(run_command, photos):
    names = sorted(path.name for path in photos.iterdir())[:-1]
    vectors = [
        [len(name.rstrip("0123456789.png")) + ord(name[0]), i / 99]
        for i, name in enumerate(names)
    ]
    np.savez("features.npz", paths=names, features=vectors)
    result = run_command(features="features.npz")
    assert len(result.rows) == 35
    assert are_labels_correct(result.rows)
    assert "red9.png is not in" in result.out
    np.savez("features.npz", paths=np.array(names, object), features=vectors)
    assert (
        "Save one array of paths, as text" in run_command(features="features.npz").err
    )


def test_the_default_is_the_embedding(photos, require_model, capsys):
    require_model("facebook/dinov2-small")
    assert main(["explore", "photos", "--cache", "cache"]) == 0
    assert "Features: facebook/dinov2-small" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out labels.csv", "would overwrite the input"),
        ("--report photos/red0.png", "would overwrite the input"),
        ("--out review.html", "are the same file"),
        ("--out missing/x.csv", "directory is missing"),
        ("--out photos", "not a regular file"),
        ("--labels missing.csv", "does not exist"),
        ("--features gits", "must be one of"),
    ],
)
def test_user_error_is_one_line(run_command, options, message):
    result = run_command(*options.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not Path("predictions.csv").exists()


def test_memory_error_is_one_line(run_command, monkeypatch):
    monkeypatch.setattr(_commands, "label_directory", lambda *_, **__: np.empty(2**59))
    result = run_command()
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "Out of memory" in result.err


def test_cache_command_reports_the_size_and_deletes_only_the_cache(run_command, capsys):
    assert main(["cache", "--cache", "cache", "--clear"]) == 0
    assert not Path("cache").exists()
    run_command()
    Path("cache/notes.txt").write_text("the user's")
    size = f"{Path('cache/cache.sqlite').stat().st_size / 1e6:.1f} MB"
    assert main(["cache", "--cache", "cache"]) == 0
    assert f"Size: {size}\nLimit: 1,000 MB" in capsys.readouterr().out
    assert main(["cache", "--cache", "cache", "--clear"]) == 0
    assert f"Freed: {size}\nSize: 0.0 MB" in capsys.readouterr().out
    assert os.listdir("cache") == ["notes.txt"]
    assert "Extracting" in run_command().err


def test_demo_ends_with_the_command_for_the_app(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [".venv/bin/ssgraph"])
    assert main(["demo", "./-Tom's demo", "--cache", "cache"]) == 0
    assert {path.name for path in Path().glob("*/*.html")} == {
        "review.html",
        "map.html",
    }
    program, *arguments = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert program == ".venv/bin/ssgraph"
    assert arguments[:6] == [
        *("serve", "./-Tom's demo/toys", "--labels", "./-Tom's demo/toys.csv"),
        *("--features", "classic"),
    ]


def test_a_printed_command_runs_without_the_script_on_the_path(tmp_path):
    command = format_shell_command("cache", "--cache", tmp_path / "a $b")
    environment = os.environ | {
        "PATH": "",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    output = subprocess.check_output(command, shell=True, env=environment, text=True)
    assert str(tmp_path / "a $b") in output
