"""Describe a workspace in the JSON of ``static/types.d.ts``."""

import base64
import hashlib
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from .._io.models import count_download_bytes
from .._utils.typing import Array
from ..workspace import Workspace
from ..workspace._classes import estimate_best_minutes
from ._schema import (
    AUDIT_FIELDS,
    CERTIFICATE_FIELDS,
    PROBABILITY_SCALE,
    SOURCES,
    Json,
    describe_notices,
    list_file_issues,
    select_fields,
)

N_RANKS = 3
N_NEXT_DRAWS = 2  # The page shows one, and preloads the other.
MAX_NOTICE_LINES = 200


def describe_collection(workspace: Workspace, model_summary: Json) -> Json:
    """Return a `Collection`, without its version and sequence.

    `model_summary` is a result of `describe_model`, which is slow.
    """
    while True:  # Until no class has changed between the two reads.
        numbers = {each.name: each.number for each in workspace.get_classes()}
        predictions = workspace.get_predictions(N_RANKS)
        classes = workspace.get_classes()
        if numbers == {each.name: each.number for each in classes}:
            break
    status, paths = workspace.get_status(), predictions.path.tolist()
    columns = _encode_columns(predictions, numbers)
    paths_key = "\0".join([columns["imageId"], *paths]).encode(errors="replace")
    counts = "n_images", "n_labeled", "n_excluded", "n_pending"
    features = "features", "pending_features", "has_text_encoder"
    class_fields = "number", "name", "description", "n_labels"
    return {
        "pathsVersion": hashlib.sha256(paths_key).hexdigest(),
        "paths": paths,
        "columns": columns,
        "summary": {
            "workspaceId": get_workspace_key(workspace),
            "title": workspace.directory.name,
            **select_fields(status, *counts, *features),
            "classes": [select_fields(each, *class_fields) for each in classes],
            "bestFeatures": _describe_best_features(status),
            "notices": _list_notices(workspace, status),
            **model_summary,
            **describe_audit_state(workspace),
        },
    }


def describe_model(workspace: Workspace | None, version: int = 1) -> Json:
    """Return the part of a `Summary` that only a fit changes. None has no model."""
    if workspace is None or workspace.get_model() is None:
        return {"modelVersion": 0, "estimate": None, "history": [], "readiness": None}
    estimate, interval = workspace.estimate_accuracy(), ("accuracy", "low", "high")
    history = workspace.get_accuracy_history()
    return {
        "modelVersion": version,
        "estimate": None
        if math.isnan(estimate.accuracy)
        else select_fields(estimate, *interval, "is_model_based"),
        "history": [select_fields(point, "n_labeled", *interval) for point in history],
        "readiness": describe_readiness(workspace.assess_audit()),
    }


def describe_readiness(assessment: Bunch) -> Json:
    fields = "is_ready", "expected_error", "expected_draws", "pass_probability"
    return select_fields(assessment, *fields)


def describe_audit_state(workspace: Workspace) -> Json:
    """Return an `AuditState`, in a time that does not depend on the collection."""
    state: Json = {"audit": None, "certificate": None}
    for audit in workspace.get_audits()[-1:]:
        state["audit"] = select_fields(audit, "status", *AUDIT_FIELDS)
        next_paths = audit.draw_paths(N_NEXT_DRAWS)
        state["audit"]["nextImageIds"] = workspace.get_image_ids(next_paths)
    if certificate := workspace.get_certificate():
        state["certificate"] = select_fields(certificate, *CERTIFICATE_FIELDS)
    return state


def get_workspace_key(workspace: Workspace) -> str:
    """Identify the file. A copy has the same `id`, but its image ids can diverge."""
    return hashlib.sha256(workspace.id.encode() + bytes(workspace.file)).hexdigest()


def encode_array(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _encode_columns(predictions: Bunch, class_numbers: Mapping[str, int]) -> Json:
    numbers = {"": 0, **class_numbers}
    source_codes = {source: code for code, source in enumerate(SOURCES)}

    def encode_strings(strings: Array, codes: Mapping[str, int], dtype: str) -> str:
        # Blocks release the GIL, so that a decision need not wait for the whole column.
        blocks = np.array_split(strings.ravel(), 1 + strings.size // 10_000)
        parts = [np.fromiter(map(codes.__getitem__, b), dtype, len(b)) for b in blocks]
        return encode_array(np.concatenate(parts), dtype)

    return {
        "imageId": encode_array(predictions.image_id, "<i4"),
        "classNumber": encode_strings(predictions.label, numbers, "<i4"),
        "confidence": encode_array(predictions.confidence * PROBABILITY_SCALE, "<u2"),
        "source": encode_strings(predictions.source, source_codes, "u1"),
        "isVerified": encode_array(predictions.is_verified, "u1"),
        "topClassNumbers": encode_strings(predictions.top_labels, numbers, "<i4"),
        "topProbabilities": encode_array(
            predictions.top_probabilities * PROBABILITY_SCALE, "<u2"
        ),
    }


def _describe_best_features(status: Bunch) -> Json | None:
    """Return the cost of the features "best", unless they are chosen already."""
    if "best" in (status.features, status.pending_features):
        return None
    return {
        "nDownloadBytes": count_download_bytes(),
        "minutes": estimate_best_minutes(status.n_images),
    }


def _list_notices(workspace: Workspace, status: Bunch) -> list[Json]:
    is_missing = not status.is_directory_available
    notices = {
        "Unavailable directory": [str(workspace.directory)] if is_missing else [],
        **list_file_issues(
            status.skipped_files,
            status.missing_files,
            status.detached_labels,
            status.conflicts,
        ),
    }
    return describe_notices(notices, MAX_NOTICE_LINES)
