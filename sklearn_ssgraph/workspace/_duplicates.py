"""Find the duplicates among a workspace's files."""

import os
from itertools import chain
from pathlib import Path

import numpy as np

from .. import review
from .._io.cache import Cache
from .._io.links import find_link_targets
from .._io.models import DINOV2
from .._utils.typing import FloatArray, IntArray
from ._copies import load_or_compute_signatures
from ._files import FileList, ImageFiles
from ._workspace import Workspace


def find_duplicate_ids(
    workspace: Workspace, files: dict[int, tuple[str, str]], level: str, cache: Cache
) -> list[IntArray]:
    """Return the sets among `files`, which are (path, digest) by image id.

    Each set is in descending order of pixel count, and then of file size.
    """
    names = [name for name, _ in files.values()]
    paths = [os.path.join(workspace.directory, name) for name in names]
    digests = {i: digest for i, (_, digest) in enumerate(files.values())}
    images = FileList(workspace.directory, paths, names, {})
    signatures = load_or_compute_signatures(ImageFiles(images, digests, cache, False))
    # `digests` has lost the files that cannot be decoded.
    ids, paths = np.array([*files], np.intp)[[*digests]], [paths[i] for i in digests]
    if len(ids) < 2:
        return []
    if level == "copy":
        sets = review.find_copy_sets(signatures)
    else:
        X = _load_default_embeddings(workspace, ids)
        sets = review.find_duplicates(paths, level, embeddings=X)
    sizes = np.array([(each.file_size, np.prod(each.shape)) for each in signatures])
    return [ids[rows[np.lexsort(-sizes[rows].T)]] for rows in sets]


def remove_links(directory: Path, sets: list[list[str]]) -> list[list[str]]:
    """Keep one path to each file, and the sets that still have several files."""
    members = list(chain.from_iterable(sets))
    links = {members[i] for i in find_link_targets(directory, members)}
    sets = [[path for path in paths if path not in links] for paths in sets]
    return [paths for paths in sets if len(paths) > 1]


def _load_default_embeddings(workspace: Workspace, ids: IntArray) -> FloatArray | None:
    """Return the default model's vectors, if they are the features' last columns."""
    if workspace.get_status().features not in (DINOV2, "best"):
        return None
    features = workspace.get_features()
    rows = features.image_id.searchsorted(ids)
    return np.asarray(features.X[rows, -review.N_EMBEDDING_FEATURES :])
