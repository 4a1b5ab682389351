"""Find the sets of images that a split must keep together."""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np

from ..._io.cache import Cache
from ..._io.models import DINOV2, ModelLoadError
from ..._utils.typing import FloatArray, IntArray
from ...review import N_EMBEDDING_FEATURES, find_duplicates
from .._files import FileList, ImageFiles
from .._recipes import Recipe
from .._runs import notify_user
from .._scan import Progress
from ._snapshot import Snapshot


def assign_groups(
    snapshot: Snapshot, paths: Sequence[str], level: str, progress: Progress
) -> IntArray:
    """Return a group index for each of `paths`, from `find_duplicates` at `level`."""
    absolute_paths = [os.path.join(snapshot.directory, path) for path in paths]
    images = FileList(snapshot.directory, absolute_paths, list(paths), {})
    X = _get_embeddings(snapshot, images, progress) if level == "object" else None
    leaders = np.arange(len(paths))
    for indices in find_duplicates(absolute_paths, level, embeddings=X):
        leaders[indices] = indices[0]
    return np.unique(leaders, return_inverse=True)[1]


def _get_embeddings(
    snapshot: Snapshot, images: FileList, progress: Progress
) -> FloatArray:
    """Return the default model's vectors, from the workspace's if they contain them."""
    if snapshot.features:
        # An image with a detached label has the path of an available one.
        indices = np.flatnonzero(snapshot.features.is_available)
        rows = dict(zip(snapshot.features.path[indices].tolist(), indices, strict=True))
        # They are the last columns of "best", up to a factor that has no effect.
        X = snapshot.features.X[:, -N_EMBEDDING_FEATURES:]
        return X[[rows[name] for name in images.names]]
    try:
        return _compute_embeddings(snapshot, images, progress)
    except ModelLoadError as error:
        cause = str(error).rpartition("Cause: ")[2]  # The rest is about `features`.
        raise ModelLoadError(
            f"group_by='object' needs the model {DINOV2}, which cannot be downloaded "
            "or loaded. Check the network connection, or pass group_by='copy' "
            "(--group-by copy), which needs no model but keeps only copies of one "
            f"photograph together. Cause: {cause}"
        ) from error


def _compute_embeddings(
    snapshot: Snapshot, images: FileList, progress: Progress
) -> FloatArray:
    digests = [snapshot.digests[name] for name in images.names]
    n_distinct, vectors = len(set(digests)), dict[str, FloatArray]()
    notify = partial(notify_user, verbose=False)
    with closing(Cache(snapshot.cache_directory, notify)) as cache:
        files = ImageFiles(images, dict(enumerate(digests)), cache, verbose=False)
        recipe, pending = Recipe.from_name(DINOV2).fit_files(files)
        with closing(recipe.generate_vectors(DINOV2, files, pending)) as batches:
            for batch in batches:
                vectors |= batch
                progress(len(vectors), n_distinct)
    for i, reason in images.skip_reasons.items():
        raise OSError(f"The image {images.names[i]} {reason} Nothing was exported.")
    return np.array([vectors[digest] for digest in digests])
