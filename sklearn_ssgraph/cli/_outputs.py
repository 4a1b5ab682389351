"""Validate the output paths of a command, and format its tables."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from .._io.csv import format_csv
from .._io.prediction_tables import (
    PREDICTION_HEADINGS,
    format_prediction,
    format_ranks,
    list_rank_headings,
)
from ..workspace import LabelingResult

if TYPE_CHECKING:
    from sklearn.utils import Bunch


def check_outputs(
    options: Mapping[str, Path | None],
    *inputs: str | Path | None,
    workspace: Path | None = None,
) -> None:
    """Reject the paths of `options` that are unwritable, or among the `inputs`.

    `workspace` is an input that may not exist yet.
    """
    outputs = {option: path for option, path in options.items() if path}
    first_options = {workspace.resolve(): "--workspace"} if workspace else {}
    for option, path in outputs.items():
        if (other := first_options.setdefault(path.resolve(), option)) != option:
            raise ValueError(f"{other} and {option} are the same file. Change one.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} is not a regular file. Change the path.")
        if path.exists() and path.suffix.lower() == ".ssgraph":
            raise ValueError(
                f"{option} would overwrite the workspace {path}. Change the path."
            )
        if not os.access(path.resolve().parent, os.W_OK):
            raise ValueError(f"{option} {path}: its directory is missing or read-only.")
    existing = {name: path.stat() for name, path in outputs.items() if path.exists()}
    candidates = (workspace, *inputs) if existing else ()
    sources = map(os.path.expanduser, filter(None, candidates))
    for source in filter(os.path.exists, sources):
        for option, status in existing.items():
            if os.path.samestat(status, os.stat(source)):
                raise ValueError(
                    f"{option} would overwrite the input {source}. Change the path."
                )


def format_label_table(
    result: LabelingResult, min_confidence: float, n_ranks: int
) -> str:
    """Return the table of ``label``."""
    predictions = result.get_predictions(min_confidence)
    rows = (
        format_prediction(*prediction) + format_ranks(ranking, n_ranks)
        for prediction, ranking in zip(
            predictions, result.get_top_labels(), strict=True
        )
    )
    return format_csv([[*PREDICTION_HEADINGS, *list_rank_headings(n_ranks)], *rows])


def format_predict_table(predictions: "Bunch", n_ranks: int) -> str:
    """Return the table of ``predict``, from a result of `Workspace.predict`."""
    rows = [[*PREDICTION_HEADINGS, "is_novel", *list_rank_headings(n_ranks)]]
    for i, is_novel in enumerate(predictions.is_novel):
        cells = format_prediction(*(predictions[key][i] for key in PREDICTION_HEADINGS))
        labels, probabilities = (
            predictions.top_labels[i],
            predictions.top_probabilities[i],
        )
        ranks = format_ranks(zip(labels, probabilities, strict=True), n_ranks)
        rows.append([*cells, str(is_novel), *ranks])
    return format_csv(rows)
