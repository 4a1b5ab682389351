"""The steps of an export: validate, take a snapshot, split, and write."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils import Bunch

from ..._utils.typing import StrPath
from ..._utils.validation import (
    check_integer,
    check_option,
    check_real,
    raise_invalid_parameter,
)
from .._scan import Progress, ignore_progress
from . import _formats
from ._destination import check_destinations, check_outside_images, create_exclusively
from ._formats import RECORD_NAME, TRAIN, VALIDATION, Sample
from ._groups import assign_groups
from ._images import copy_images
from ._record import build_record, write_record
from ._snapshot import Snapshot, take_snapshot
from ._split import select_validation_samples

if TYPE_CHECKING:
    from .._workspace import Workspace


def export_workspace(
    workspace: "Workspace",
    path: StrPath,
    *,
    format: str | None,
    validation_fraction: float,
    group_by: str,
    min_confidence: float,
    random_state: int,
    progress: Progress | None,
) -> Bunch:
    """Implement `Workspace.export`, which documents the parameters and the result."""
    path = Path(path).expanduser().absolute()  # A symbolic link counts as existing.
    if format is None:
        format = "csv" if path.suffix.lower() == ".csv" else "directories"
    check_option("format", format, ("csv", "directories", "imagefolder"))
    check_real("validation_fraction", validation_fraction, 0, 1, closed=True)
    check_option("group_by", group_by, ("object", "copy"))
    random_state = check_integer("random_state", random_state, 0)
    progress = ignore_progress if progress is None else progress
    if not callable(progress):
        raise_invalid_parameter("progress", progress, "a callable or None")
    is_table = format == "csv"
    # The record comes first, so that a table never exists without it.
    destinations = [Path(f"{path}.json"), path] if is_table else [path]
    check_destinations(destinations[::-1])

    needs_features = validation_fraction > 0 and group_by == "object"
    snapshot = take_snapshot(workspace, min_confidence, needs_features)
    if not is_table:
        check_outside_images(path, snapshot.directory, snapshot.digests)
    parameters = Bunch(
        format=format,
        validation_fraction=float(validation_fraction),
        group_by=group_by,
        min_confidence=float(min_confidence),
        random_state=random_state,
    )
    samples = _list_samples(snapshot)
    usable = [s for s in samples if _is_usable(s, snapshot)]
    if validation_fraction or not is_table:
        _check_usable_samples(usable, snapshot)
    if validation_fraction:
        usable = _assign_splits(usable, snapshot, parameters, progress)

    with create_exclusively(destinations) as outputs:
        if is_table:
            samples = list({s.row: s for s in [*samples, *usable]}.values())
            record_file, file = outputs
            record = _write_table(record_file, file, samples, snapshot, parameters)
        else:
            record = _write_images(outputs[0], usable, snapshot, parameters, progress)
    record_path = destinations[0] if is_table else path / RECORD_NAME
    return Bunch(path=path, record_path=record_path, **record)


def _list_samples(snapshot: Snapshot) -> list[Sample]:
    """Return the rows that are not excluded, sorted by path."""
    fields = "path", "label", "confidence", "source"
    rows = zip(*(snapshot.predictions[field].tolist() for field in fields), strict=True)
    samples = (Sample(i, *row) for i, row in enumerate(rows))
    return sorted((s for s in samples if s.source != "excluded"), key=lambda s: s.path)


def _is_usable(sample: Sample, snapshot: Snapshot) -> bool:
    """Return whether one can train on `sample`, which takes its file and a label."""
    return bool(sample.label and snapshot.predictions.is_available[sample.row])


def _check_usable_samples(usable: Sequence[Sample], snapshot: Snapshot) -> None:
    if not snapshot.status.is_directory_available:
        raise FileNotFoundError(
            f"The images are not in {snapshot.directory}. Open the workspace with "
            "their directory, or export format='csv' with validation_fraction=0."
        )
    if not usable:
        raise ValueError(
            "No image has a label to export. Give labels, or lower min_confidence."
        )


def _assign_splits(
    samples: Sequence[Sample],
    snapshot: Snapshot,
    parameters: Bunch,
    progress: Progress,
) -> list[Sample]:
    level, fraction = parameters.group_by, parameters.validation_fraction
    groups = assign_groups(snapshot, [s.path for s in samples], level, progress)
    codes = np.unique([sample.label for sample in samples], return_inverse=True)[1]
    rng = np.random.default_rng(parameters.random_state)
    is_validation = select_validation_samples(codes, groups, fraction, rng)
    if not is_validation.any():
        hint = ", or group_by='copy' for smaller sets" * (level == "object")
        raise ValueError(
            f"validation_fraction={fraction:g} leaves no validation image: the "
            f"{len(samples):,} labeled images form {groups.max() + 1:,} {level!r} "
            "set(s), and each is needed to keep a class in training. Pass "
            f"validation_fraction=0{hint}."
        )
    pairs = zip(samples, is_validation, strict=True)
    return [s._replace(split=VALIDATION if flag else TRAIN) for s, flag in pairs]


def _write_table(
    record_file: Path,
    file: Path,
    samples: Sequence[Sample],
    snapshot: Snapshot,
    parameters: Bunch,
) -> Bunch:
    classes = sorted({sample.label for sample in samples} - {""})
    record = build_record(snapshot, samples, dict.fromkeys(classes), parameters)
    _formats.write_table(file, samples, snapshot.predictions)
    write_record(record_file, record)
    return record


def _write_images(
    root: Path,
    samples: Sequence[Sample],
    snapshot: Snapshot,
    parameters: Bunch,
    progress: Progress,
) -> Bunch:
    classes: dict[str, str | None]
    if parameters.format == "directories":
        classes = {**_formats.name_class_directories(samples)}
        directories = [f"{s.split}/{classes[s.label]}".lstrip("/") for s in samples]
    else:
        # `datasets` would read the name of a class directory, such as "test", as a
        # split; and without a split directory, the name of a file.
        classes = dict.fromkeys(sorted({sample.label for sample in samples}))
        directories = [sample.split or TRAIN for sample in samples]
    stems = _formats.name_files(samples, directories)
    images = copy_images(snapshot, [s.path for s in samples], stems, root, progress)
    paths = [image.path for image in images]
    record = build_record(snapshot, samples, classes, parameters)
    record.n_converted = sum(image.is_converted for image in images)
    if parameters.format == "directories":
        _formats.write_directory_table(root, samples, paths)
    else:
        _formats.write_imagefolder_metadata(root, samples, paths, list(classes))
        _formats.write_dataset_card(root, list(classes), record.description)
    write_record(root / RECORD_NAME, record)
    return record
