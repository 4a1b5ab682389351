"""A directory of empty image files, and a function that reads a table for it."""

import pytest

from sklearn_ssgraph._io.directory import ImageDirectory
from sklearn_ssgraph._io.label_tables import read_labels

from .dialects import NAMES


@pytest.fixture
def images(tmp_path):
    for name in NAMES:
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return ImageDirectory(tmp_path / "photos")


@pytest.fixture
def notices():
    return []


@pytest.fixture
def read_table(tmp_path, images, notices):
    """Return the labels, by file name, of a table with the given content."""

    def read_table(content, suffix=".csv", **options):
        table = tmp_path / f"labels{suffix}"
        table.write_bytes(content if isinstance(content, bytes) else content.encode())
        notices.clear()
        labels = read_labels(table, images, notices.append, **options)
        return {images.names[i]: label for i, label in labels.items()}

    return read_table
