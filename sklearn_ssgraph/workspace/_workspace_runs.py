"""The result of `label_directory` from a workspace, through its public interface."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial

import numpy as np

from .. import review
from .._io.cache import Cache, compute_key
from .._io.directory import ImageDirectory
from .._utils.typing import FloatArray
from ._analysis import N_SUGGESTIONS, get_informative_interval
from ._explorer import Explorer
from ._export import Snapshot, take_snapshot
from ._features import count_repeated, load_thumbnails
from ._files import FileList, ImageFiles
from ._runs import Fields, notify_user, shorten_feature_name
from ._workspace import Workspace


def compute_workspace_fields(
    workspace: Workspace,
    images: ImageDirectory,
    top: int,
    keep_features: bool,
    verbose: bool,
) -> Fields:
    """Return the fields of a `LabelingResult`, in the order of `images`."""
    # `get_predictions` returns ranks only if it is asked for two or more.
    snapshot = take_snapshot(workspace, 0, with_features=False, top=max(top, 2))
    status, predictions = snapshot.status, snapshot.predictions
    # The workspace may know of files that are newer than `images`.
    names = list(dict.fromkeys([*images.names, *predictions.path]))
    available = np.flatnonzero(predictions.is_available).tolist()
    rows = {predictions.path[i]: i for i in available}
    file_indices = [i for i, name in enumerate(names) if name in rows]
    paths = [names[i] for i in file_indices]
    thumbnails = _load_thumbnails(workspace, snapshot, names, file_indices, verbose)

    selected = [rows[path] for path in paths]
    X = _load_features(workspace, predictions.image_id[selected].tolist())
    is_kept = ~predictions.is_available & (predictions.source == "given")
    kept_labels = zip(
        predictions.path[is_kept], predictions.label[is_kept], strict=True
    )
    named = sorted(each.name for each in workspace.get_classes() if each.is_named)
    _notify_ended_certificate(workspace, snapshot, verbose)
    return {
        "paths": paths,
        "thumbnails": thumbnails,
        "file_indices": file_indices,
        "skipped_files": status.skipped_files,
        "skipped_file_labels": dict(kept_labels),
        "features": shorten_feature_name(status.features),
        "run_key": compute_key(workspace.id, status.revision),
        "n_identical_images": count_repeated(row.tobytes() for row in X),
        "feature_matrix": X if keep_features else None,
        "layout_description": status.layout,
        "named_classes": named,
        "uses_class_names": bool(named) and status.has_text_encoder,
        "conflicts": status.conflicts,
        "detached_labels": status.detached_labels,
        "missing_files": status.missing_files,
        "certificate": snapshot.certificate and dict(snapshot.certificate),
        **_encode_predictions(snapshot, selected, top),
        **_diagnose_workspace(workspace, paths),
    }


def _load_features(workspace: Workspace, image_ids: list[int]) -> FloatArray:
    features = workspace.get_features()
    rows = {image_id: i for i, image_id in enumerate(features.image_id.tolist())}
    return features.X[[rows[image_id] for image_id in image_ids]]


def _load_thumbnails(
    workspace: Workspace,
    snapshot: Snapshot,
    names: list[str],
    file_indices: list[int],
    verbose: bool,
) -> list[bytes]:
    """Return the thumbnails of the usable files. Raise if these are too few."""
    skipped = snapshot.status.skipped_files
    reasons = {i: skipped[name] for i, name in enumerate(names) if name in skipped}
    paths = [str(snapshot.directory / name) for name in names]
    images = FileList(snapshot.directory, paths, names, reasons)
    digests = {i: snapshot.digests[names[i]] for i in file_indices}
    notify = partial(notify_user, verbose=verbose)
    with closing(Cache(snapshot.cache_directory, notify)) as cache:
        files = ImageFiles(images, digests, cache, verbose)
        files.check_usable_count()
        # The estimate removes undecodable files, so it gets a copy of the digests.
        pixel_range = (
            workspace.get_pixel_range()
            or files._replace(digests=dict(digests)).estimate_pixel_range()
        )
        return load_thumbnails(files, pixel_range)


def _encode_predictions(snapshot: Snapshot, rows: list[int], top: int) -> Fields:
    """Return the fields of these rows of the predictions, with classes as indices."""
    predictions, classes = snapshot.predictions, snapshot.class_names
    codes = {name: code for code, name in enumerate(classes)} | {"": -1}
    ranks = np.vectorize(codes.__getitem__)(predictions.top_labels[rows, :top])
    sources = predictions.source[rows]
    return {
        "classes": classes,
        "given_classes": np.where(sources == "given", ranks[:, 0], -1).tolist(),
        "predicted_classes": ranks[:, 0].tolist(),
        "confidence": predictions.confidence[rows].tolist(),
        "top_classes": ranks.tolist(),
        "top_probabilities": predictions.top_probabilities[rows, :top].tolist(),
        "excluded_indices": np.flatnonzero(sources == "excluded").tolist(),
    }


def _diagnose_workspace(workspace: Workspace, paths: list[str]) -> Fields:
    """Return the fields that direct a review, with images as indices into `paths`."""
    indices, explorer = {path: i for i, path in enumerate(paths)}, Explorer(workspace)

    def find_indices(listed_paths: Iterable[str]) -> list[int]:
        return [indices[path] for path in listed_paths if path in indices]

    nearest: dict[str, list[int]] = {}
    if (model := workspace.get_model()) and hasattr(model.estimator, "classes_"):
        # A detached label's image has the path of the image that has replaced it.
        sample_paths = np.where(model.is_available, model.path, "")
        neighbors = review.nearest_labeled(model.estimator)
        for path, samples in zip(sample_paths, neighbors, strict=True):
            nearest[path] = find_indices(sample_paths[samples])
    estimate = workspace.estimate_accuracy()
    return {
        "suggested_indices": find_indices(workspace.suggest_labels(N_SUGGESTIONS)),
        "label_issue_indices": find_indices(explorer.find_label_issues()),
        "novel_indices": find_indices(explorer.find_novel_images()),
        "nearest_labeled_indices": [nearest.get(path, []) for path in paths],
        "accuracy_estimate": get_informative_interval(estimate),
        "is_estimate_model_based": bool(estimate.is_model_based),
    }


def _notify_ended_certificate(
    workspace: Workspace, snapshot: Snapshot, verbose: bool
) -> None:
    statuses = [audit.status for audit in workspace.get_audits()]
    if statuses[-1:] == ["certified"] and not snapshot.certificate:
        notify_user(
            "The certificate of the last audit has ended, since a label, a class or an "
            "image has changed. A new one needs another audit.",
            verbose,
        )
