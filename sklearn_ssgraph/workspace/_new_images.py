"""Predict the images of another directory, from what a workspace has stored."""

from contextlib import closing
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from .. import review
from .._io.cache import Cache
from .._io.digests import compute_digests
from .._io.directory import ImageDirectory
from .._io.feature_files import read_feature_file
from .._utils.typing import Array
from ._analysis import NOVELTY_THRESHOLD
from ._collection import Collection
from ._feature_store import FeatureSet
from ._files import ImageFiles
from ._model import Model
from ._predictions import describe_ranking
from ._ranking import rank_classes


def compute_new_vectors(
    images: ImageDirectory,
    feature_set: FeatureSet,
    feature_file: Path | None,
    collection: Collection,
) -> dict[int, Array]:
    """Return the vector of each usable file by index, and skip the others."""
    if feature_file:
        rows, X = read_feature_file(feature_file, images)
        for i in set(range(len(images.names))) - rows.keys():
            images.skip_reasons.setdefault(i, f"is not in {feature_file}.")
        return {i: X[rows[i]].astype(np.float32) for i in sorted(rows)}
    assert feature_set.recipe
    with closing(Cache(collection.cache_directory, collection.notify)) as cache:
        digests = compute_digests(images, cache)
        files = ImageFiles(images, digests, cache, collection.verbose)
        recipe, pending = feature_set.recipe.fit_files(files)
        vectors: dict[str, Array] = {}
        for batch in recipe.generate_vectors(feature_set.name, files, pending):
            vectors |= batch
    return {i: vectors[digest] for i, digest in digests.items()}


def predict_vectors(
    model: Model,
    images: ImageDirectory,
    vectors: dict[int, Array],
    top: int,
    min_confidence: float,
) -> Bunch:
    """Return the result of `Workspace.predict`."""
    skipped = {images.names[i]: text for i, text in sorted(images.skip_reasons.items())}
    if not vectors:
        path, reason = next(iter(skipped.items()))
        raise ValueError(f"{images.root} contains no usable image. {path} {reason}")
    X, n_features = np.array(list(vectors.values())), model.estimator.n_features_in_
    if X.shape[1] != n_features:
        raise ValueError(
            f"features has {X.shape[1]} columns, but the workspace's have "
            f"{n_features}. Compute both with the same model."
        )
    ranking = rank_classes(model.estimator.predict_proba(X), top)
    return Bunch(
        path=np.array([images.names[i] for i in vectors], object),
        **describe_ranking(ranking, model.class_names, min_confidence),
        is_novel=review.novelty(model.estimator, X) > NOVELTY_THRESHOLD,
        skipped_files=skipped,
    )
