"""Describe a result in the JSON of ``static/snapshot/types.d.ts``, without NumPy.

An image's id is its index in the result, and a class's number is its index plus one.
"""

import base64
import struct
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from types import SimpleNamespace

from ..workspace import ExplorationResult, LabelingResult
from ._schema import (
    CERTIFICATE_FIELDS,
    PROBABILITY_SCALE,
    SOURCES,
    Json,
    describe_notices,
    list_file_issues,
    select_fields,
)


def describe_labeling(
    result: LabelingResult, title: str, min_confidence: float
) -> Json:
    """Return the `collection` and the `labeling` of a `Snapshot`."""
    rows = result.get_predictions(min_confidence)[: len(result.paths)]
    numbers = {"": 0} | {name: i for i, name in enumerate(result.classes, 1)}
    top_codes = chain.from_iterable(result.top_classes)
    collection = _describe_collection(result, title)
    collection["columns"] |= {
        "classNumber": _encode_integers((numbers[row[1]] for row in rows), "i"),
        "confidence": _encode_probabilities(result.confidence),
        "source": _encode_integers((SOURCES.index(row[3]) for row in rows), "B"),
        "topClassNumbers": _encode_integers((code + 1 for code in top_codes), "i"),
        "topProbabilities": _encode_probabilities(
            chain.from_iterable(result.top_probabilities)
        ),
    }
    collection["summary"] |= _summarize_labeling(result)
    return {
        "collection": collection,
        "labeling": {
            "suggestedIds": result.suggested_indices,
            "labelIssueIds": result.label_issue_indices,
            "novelIds": result.novel_indices,
            "nearestLabeledIds": result.nearest_labeled_indices,
            "skippedFileLabels": list(result.skipped_file_labels.items()),
        },
    }


def describe_exploration(result: ExplorationResult, title: str) -> Json:
    """Return the `collection` and the `exploration` of a `Snapshot`."""
    return {
        "collection": _describe_collection(result, title),
        "exploration": {
            "groups": result.groups,
            "duplicateSets": result.duplicate_groups,
            "linkTargets": list(result.link_targets.items()),
            "outlierIds": result.outlier_indices,
            "neighborIds": result.neighbor_indices,
            "pathEdges": result.path_edges,
            "imageShapes": result.image_shapes,
        },
    }


def _describe_collection(
    result: LabelingResult | ExplorationResult, title: str
) -> Json:
    """Return a `Collection` of the images of `result`, without labels."""
    n_images = len(result.paths)
    zeros = [0] * n_images
    return {
        "version": "",
        "sequence": 0,
        "pathsVersion": "",
        "paths": result.paths,
        "columns": {
            "imageId": _encode_integers(range(n_images), "i"),
            "classNumber": _encode_integers(zeros, "i"),
            "confidence": _encode_probabilities(zeros),
            "source": _encode_integers([SOURCES.index("unsure")] * n_images, "B"),
            # A result does not record it, and the page remarks only on a 0.
            "isVerified": _encode_integers([1] * n_images, "B"),
            "topClassNumbers": "",
            "topProbabilities": "",
        },
        "summary": {
            "workspaceId": "",
            "title": title,
            "nImages": n_images,
            "features": result.features,
            "hasTextEncoder": False,
            "classes": [],
            "history": [],
            "notices": describe_notices(list_file_issues(result.skipped_files)),
            **dict.fromkeys(["nLabeled", "nExcluded", "nPending", "modelVersion"], 0),
            **dict.fromkeys(["estimate", "readiness", "audit", "certificate"]),
            **dict.fromkeys(["pendingFeatures", "bestFeatures"]),
        },
    }


def _summarize_labeling(result: LabelingResult) -> Json:
    """Return the part of a `Summary` that depends on the labels."""
    counts = Counter(code for code in result.given_classes if code >= 0)
    file_issues = list_file_issues(
        result.skipped_files,
        result.missing_files,
        result.detached_labels,
        result.conflicts,
    )
    summary: Json = {
        "nLabeled": counts.total(),
        "nExcluded": len(result.excluded_indices),
        "classes": [
            {"number": i + 1, "name": name, "description": None, "nLabels": counts[i]}
            for i, name in enumerate(result.classes)
        ],
        "notices": describe_notices(file_issues),
    }
    if result.accuracy_estimate:
        values = *result.accuracy_estimate, result.is_estimate_model_based
        keys = "accuracy", "low", "high", "isModelBased"
        summary["estimate"] = dict(zip(keys, values, strict=True))
    if result.certificate:
        certificate = SimpleNamespace(**result.certificate)
        summary["certificate"] = select_fields(certificate, *CERTIFICATE_FIELDS)
    return summary


def _encode_integers(values: Iterable[int], format_character: str) -> str:
    """Return `values` as a little-endian array of a `struct` type, in base64."""
    items = list(values)
    packed = struct.pack(f"<{len(items)}{format_character}", *items)
    return base64.b64encode(packed).decode()


def _encode_probabilities(values: Iterable[float]) -> str:
    return _encode_integers((int(p * PROBABILITY_SCALE) for p in values), "H")
