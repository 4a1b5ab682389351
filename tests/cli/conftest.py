"""A small image directory, and a function that runs the command on it."""

import csv
import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.cli import main

COLORS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Twelve noisy squares of each colour, such as photos/red3.png, and labels.csv."""
    monkeypatch.chdir(tmp_path)
    rng, directory = np.random.default_rng(0), tmp_path / "photos"
    directory.mkdir()
    for name, color in COLORS.items():
        for i in range(12):
            pixels = rng.normal(color, 25, (24, 24, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(directory / f"{name}{i}.png")
    (tmp_path / "labels.csv").write_text(
        "file,label\nred0.png,red\ngreen0.png,green\nblue0.png,blue\n"
    )
    return directory


@pytest.fixture
def run_command(photos, capsys):
    """Run a command on the photos, and return its status, output and predictions."""

    def run_command(*options, command="label", labels="labels.csv", features="color"):
        arguments = [command, "photos", "--cache", "cache"]
        if features is not None:
            arguments += ["--features", features]
        if labels and command == "label":
            arguments += ["--labels", labels]
        status = main([*arguments, *options])
        out, err = capsys.readouterr()
        rows = {}
        if status == 0 and command == "label":
            rows = read_rows("predictions.csv")
        return SimpleNamespace(status=status, out=out, err=err, rows=rows)

    return run_command


def read_rows(name):
    """Return the rows of a table, by path."""
    with open(name, encoding="utf-8", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def are_labels_correct(rows):
    """Return whether each file's name starts with its label."""
    return all(
        name.rpartition("/")[2].startswith(row["label"] or "?")
        for name, row in rows.items()
    )


def read_page_data(name="review.html"):
    """Return the JSON object that a page embeds."""
    text = Path(name).read_text("utf-8")
    return json.loads(re.search('id="snapshot">(.*)</script>', text)[1])
