"""Small workspaces, and the rules of the loaders that read their exports."""

import csv
import json
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sklearn_ssgraph.workspace import Workspace

LABELS = {f"{name}0.png": name for name in ("red", "green", "blue")}
# The rules of torchvision 0.28 and datasets 5.3.
TORCHVISION_FILE = re.compile(r"(?i).*\.(jpe?g|png|ppm|bmp|pgm|tiff?|webp)")
SPLIT_WORD = re.compile(
    r"(?:^|[-._ 0-9])(train(?:ing)?|val(?:id(?:ation)?)?|dev|test(?:ing)?"
    r"|eval(?:uation)?)(?=$|[-._ 0-9])"
)


@pytest.fixture
def create_workspace(photos):
    """A function that opens a workspace on the photos, and gives it labels."""
    with ExitStack() as stack:

        def create_workspace(labels=LABELS, features="color", **options):
            workspace = Workspace.create(
                "photos.ssgraph",
                photos,
                features=features,
                cache_directory="cache",
                **options,
            )
            stack.enter_context(workspace)
            if labels:
                workspace.set_labels(labels)
            return workspace

        yield create_workspace


@pytest.fixture
def workspace(create_workspace):
    return create_workspace()


def save_noise(path, seed, **options):
    """Save an image that is a copy of no other, and return its pixels."""
    pixels = np.random.default_rng(seed).integers(0, 256, (24, 24, 3), np.uint8)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return pixels


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_record(path):
    return json.loads(Path(path).read_text("utf-8"))


def load_like_torchvision(root):
    """Return each file's class index, as ImageFolder does."""
    indices = {}
    names = sorted(path.name for path in Path(root).iterdir() if path.is_dir())
    for index, name in enumerate(names):
        files = Path(root, name).rglob("*")
        files = [x for x in files if TORCHVISION_FILE.fullmatch(x.name)]
        assert files, "ImageFolder raises for an empty class."
        for file in files:
            with Image.open(file) as image:
                image.convert("RGB")
            indices[file] = index
    return indices


def load_like_datasets(root):
    """Return the metadata rows by split, which any directory's name can select."""
    splits = {}
    for path in sorted(Path(root).rglob("*.*")):
        *directories, name = path.relative_to(root).parts
        assert not any(part.startswith((".", "__")) for part in (*directories, name))
        for word in (w for part in directories for w in SPLIT_WORD.findall(part)):
            rows = splits.setdefault(word, [])
            if name == "metadata.jsonl":
                for row in map(json.loads, path.read_bytes().splitlines()):
                    rows.append({"image": path.parent / row.pop("file_name"), **row})
    return splits
