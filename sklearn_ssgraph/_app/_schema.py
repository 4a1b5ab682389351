"""What the server and the snapshot share of ``static/types.d.ts``, without NumPy."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

Json = dict[str, Any]

# These two are as in ``static/data/image-table.js``.
SOURCES = "given", "predicted", "unsure", "excluded", "pending"
PROBABILITY_SCALE = 10_000

AUDIT_FIELDS = "attempt", "max_error", "risk", "n_draws", "n_errors", "error_bound"
CERTIFICATE_FIELDS = "n_images", "n_unverified", *AUDIT_FIELDS


def select_fields(record: object, *names: str) -> Json:
    """Return attributes of `record` under camelCase keys, with None for NaN."""
    fields = {}
    for name in names:
        first, *others = name.split("_")
        value = getattr(record, name)
        value = value.item() if hasattr(value, "item") else value  # A NumPy scalar.
        is_nan = isinstance(value, float) and math.isnan(value)
        fields[first + "".join(map(str.title, others))] = None if is_nan else value
    return fields


def list_file_issues(
    skipped_files: Mapping[str, str],
    missing_files: Iterable[str] = (),
    detached_labels: Iterable[tuple[str, str]] = (),
    conflicts: Iterable[tuple[str, str, str]] = (),
) -> dict[str, Iterable[str]]:
    """Return the lines about these fields of `Workspace.get_status`, by title."""
    return {
        "Skipped files": map(" ".join, skipped_files.items()),
        "Missing files, which keep their labels": missing_files,
        "Labels of images that another image has replaced": (
            f"{path}: {label}" for path, label in detached_labels
        ),
        "Imported labels that a decision overrides": (
            f"{path}: imported {imported}, kept {kept or 'no label'}"
            for path, imported, kept in conflicts
        ),
    }


def describe_notices(
    lines_by_title: Mapping[str, Iterable[str]], max_lines: int | None = None
) -> list[Json]:
    """Return the `notices` of a `Summary`, without the titles that have no line."""
    return [
        {"title": title, "count": len(lines), "lines": lines[:max_lines]}
        for title, items in lines_by_title.items()
        if (lines := list(items))
    ]
