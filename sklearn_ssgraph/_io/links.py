"""Paths that lead to one file, through a symbolic link to it or to a directory."""

import os
from collections.abc import Sequence
from pathlib import Path


def find_link_targets(root: Path, names: Sequence[str]) -> dict[int, int]:
    """Map the index of each alias among `names`, under `root`, to that of its file.

    A file is represented by its real path if that is listed, or else by its first link.
    """
    root = root.resolve()
    paths = [str(root / name) for name in names]
    real_paths = list(map(os.path.realpath, paths))
    targets = {path: i for i, path in enumerate(paths) if path == real_paths[i]}
    pairs = ((i, targets.setdefault(path, i)) for i, path in enumerate(real_paths))
    return {i: target for i, target in pairs if target != i}
