"""An .npz file of precomputed features, valid or corrupt."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssgraph._io.directory import ImageDirectory
from sklearn_ssgraph._io.feature_files import read_feature_file

NAMES = ["blue0.png", "blue1.png"]
VECTORS = np.array([[1.0, 2], [3, 4]])
PATH = Path("features.npz")


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        Path(name).touch()
    return ImageDirectory(tmp_path)


def to_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("names", "vectors", "message"),
    [
        (to_npy(NAMES), b"1,2\n3,4", "contains arrays of shapes"),
        (to_npy(NAMES), to_npy(VECTORS[:, :0]), "contains arrays of shapes"),
        (to_npy(NAMES), to_npy(VECTORS).replace(b"}", b"("), "cannot be read"),
        (to_npy(NAMES).replace(b"b\0\0\0", b"bbbb"), to_npy(VECTORS), "cannot be read"),
        (to_npy(NAMES), to_npy(VECTORS * 1e200), "entry 0: .* exceeds"),
        (to_npy(NAMES), to_npy([[1], [np.nan]]), "entry 1: .* is not finite"),
        (to_npy(NAMES[:1] * 2), to_npy(VECTORS), "entry 1: .* has two vectors"),
    ],
    ids=["text", "empty", "header", "characters", "huge", "nan", "duplicate"],
)
def test_errors_name_the_file_and_the_cause(images, names, vectors, message):
    with zipfile.ZipFile(PATH, "w") as archive:
        archive.writestr("paths.npy", names)
        archive.writestr("features.npy", vectors)
    with pytest.raises(ValueError, match=rf"^features\.npz.*{message}"):
        read_feature_file(PATH, images)


def test_any_corrupt_byte_gives_the_vectors_or_an_error(images):
    np.savez_compressed(PATH, paths=NAMES, features=VECTORS)
    content, messages = PATH.read_bytes(), []
    for offset, byte in enumerate(content):
        PATH.write_bytes(
            content[:offset] + bytes([byte ^ 0x81]) + content[offset + 1 :]
        )
        try:
            rows, vectors = read_feature_file(PATH, images)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert rows == {0: 0, 1: 1}
            assert_array_equal(vectors, VECTORS)
    assert len(messages) > len(content) / 2
    assert all(
        text.startswith("features.npz") and "\n" not in text for text in messages
    )
