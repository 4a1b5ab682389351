"""Read and write precomputed features, as an .npz file."""

import os
import sys
from pathlib import Path

import numpy as np

from .._utils.typing import Array
from .atomic import write_atomically
from .directory import ImageDirectory

# The sum of squares of larger values would overflow float32.
MAX_VALUE = 1e15
_HINT = "Save one array of paths, as text, and one matrix with a row for each."


def read_feature_file(
    path: Path, images: ImageDirectory
) -> tuple[dict[int, int], Array]:
    """Return the matrix row of each listed file, by file index, and the matrix."""
    names, matrix = _load_arrays(path)
    rows: dict[int, int] = {}
    for row, name in enumerate(names):
        location = f"{path}, entry {row}"
        if rows.setdefault(images.find_file(name, location), row) != row:
            raise ValueError(f"{location}: {name!r} has two vectors. Keep one.")
        if not np.abs(matrix[row], dtype=float).max() <= MAX_VALUE:
            raise ValueError(
                f"{location}: the vector of {name!r} is not finite, or exceeds "
                f"±{MAX_VALUE:g}. Remove it."
            )
    return rows, matrix


def write_feature_file(path: Path, names: list[str], matrix: Array) -> None:
    """Write a file for `read_feature_file`, atomically."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, paths=names, features=matrix)


def _load_arrays(path: Path) -> tuple[list[str], Array]:
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = [np.asarray(member) for member in archive.values()]
        strings = [a for a in arrays if a.dtype.kind in "US" and a.ndim == 1]
        names = list(map(_decode_paths, strings))
    except Exception as error:  # zipfile and NumPy raise many exception types.
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} cannot be read: {reason}. {_HINT}") from error
    matrices = [a for a in arrays if a.dtype.kind in "biuf" and a.ndim == 2 and a.size]
    if len(names) != 1 or len(matrices) != 1 or len(names[0]) != len(matrices[0]):
        shapes = [array.shape for array in arrays]
        raise ValueError(f"{path} contains arrays of shapes {shapes}. {_HINT}")
    return names[0], matrices[0]


def _decode_paths(strings: Array) -> list[str]:
    """Validate and convert a string array; NumPy does not check its code points."""
    if not strings.nbytes:
        raise ValueError("it has no paths")
    code_point = f"{strings.dtype.byteorder}u4"
    if strings.dtype.kind == "U" and strings.view(code_point).max() > sys.maxunicode:
        raise ValueError("its paths are corrupt")
    return list(map(os.fsdecode, strings.tolist()))
