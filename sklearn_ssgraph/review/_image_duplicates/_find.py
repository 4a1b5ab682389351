"""The public function."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ..._io.images import ImageCollection, check_images
from ..._utils.parallel import Workers
from ..._utils.sparse import list_repeated_groups
from ..._utils.typing import FloatArray, ImagesLike, IntArray
from ..._utils.validation import check_option, make_workers
from ...descriptors import PretrainedEmbedding
from ._colors import compute_color_histograms
from ._copies import assign_leaders
from ._objects import group_objects
from ._signature import ImageSignature, compute_signatures

BATCH_SIZE = 16
N_EMBEDDING_FEATURES = 384


def find_duplicates(
    images: ImagesLike,
    level: str = "copy",
    *,
    embeddings: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> list[IntArray]:
    """Find the sets of images that are copies, or that show the same object.

    Pairs are verified on their pixels, against fixed tolerances, so unrelated images
    never change a set. Read more in :doc:`/duplicates`.

    Parameters
    ----------
    images : array or list of arrays, Pillow images or paths
        The images, of any sizes.
    level : {"copy", "object"}, default="copy"
        "copy" is one photograph, resized, recompressed, cropped by up to 5% at each
        side, mirrored, or rotated by a multiple of 90°. "object" adds other views of
        the same object or scene, to keep them on one side of a split. It also joins
        objects that look alike, and runs the default
        :class:`~sklearn_ssgraph.PretrainedEmbedding`.
    embeddings : array-like of shape (n_images, 384), default=None
        For "object": the output of that default model, if you have it already. The
        tolerances do not apply to any other features.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, or one in a joblib worker.
    verbose : bool, default=False
        Whether to show progress bars.

    Returns
    -------
    sets : list of ndarray
        The sorted indices in each set of two or more, the largest set first.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph.review import find_duplicates
    >>> cat = data.chelsea()
    >>> find_duplicates([cat, data.coffee(), cat[10:, ::-1]])
    [array([0, 2])]
    """
    check_option("level", level, ("copy", "object"))
    workers = make_workers(n_jobs, verbose)
    collection = check_images(images, name="images")
    X = None if embeddings is None else _check_embeddings(embeddings, level, collection)
    parts = workers.split_batches(len(collection), BATCH_SIZE)
    batches = [collection.take(part) for part in parts]
    signatures = list(chain(*workers.map(compute_signatures, batches, "Signatures")))
    groups = assign_leaders(signatures)
    if level == "object" and groups.min() < groups.max():
        rows, inverse = _index_unique_images(signatures)
        unique = collection.take(rows)
        if X is None:
            model = PretrainedEmbedding(n_jobs=n_jobs, verbose=verbose)
            X_unique = model.fit_transform(list(unique.items))
        else:
            X_unique = X[rows]
        histograms = _compute_histograms(unique, workers)
        groups = group_objects(X_unique, histograms, groups[rows], workers)[inverse]
    return list_repeated_groups(groups)


def _check_embeddings(
    embeddings: ArrayLike, level: str, images: ImageCollection
) -> FloatArray:
    if level != "object":
        raise ValueError(
            f"embeddings are unused at level={level!r}. Omit them, or pass "
            "level='object'."
        )
    X = check_array(embeddings, dtype=np.float32, input_name="embeddings")
    if X.shape != (expected := (len(images), N_EMBEDDING_FEATURES)):
        raise ValueError(
            f"embeddings must have shape {expected}; got {X.shape}. Pass "
            "PretrainedEmbedding().fit_transform(images), or omit them."
        )
    return X


def _index_unique_images(
    signatures: Sequence[ImageSignature],
) -> tuple[IntArray, IntArray]:
    """Return the distinct images, in an order set by content, and each one's row."""
    digests = [signature.compute_digest() for signature in signatures]
    return np.unique(digests, return_index=True, return_inverse=True)[1:]


def _compute_histograms(images: ImageCollection, workers: Workers) -> FloatArray:
    batches = map(images.take, workers.split_batches(len(images), BATCH_SIZE))
    return workers.stack(compute_color_histograms, list(batches), "Colours")
