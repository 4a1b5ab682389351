"""The provenance record of an export: how its labels came about."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path, PureWindowsPath

from sklearn.utils import Bunch

from ... import __version__
from ._formats import VALIDATION, Sample, write_text
from ._snapshot import Snapshot


def build_record(
    snapshot: Snapshot,
    samples: Sequence[Sample],
    directories: Mapping[str, str | None],
    parameters: Bunch,
) -> Bunch:
    """Summarise `samples`. `directories` has each class, in the order of its index."""
    predictions, certificate = snapshot.predictions, snapshot.certificate
    sources = Counter(sample.source for sample in samples)
    n_verified = sum(
        sample.source == "given" and bool(predictions.is_verified[sample.row])
        for sample in samples
    )
    sizes = Counter(sample.label for sample in samples)
    validation_sizes = Counter(s.label for s in samples if s.split == VALIDATION)
    features = PureWindowsPath(snapshot.status.features)  # It parses POSIX paths too.
    record = Bunch(
        software=f"sklearn-ssgraph {__version__}",
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        features=features.name if features.anchor else snapshot.status.features,
        **parameters,
        n_images=len(samples),
        n_validation=validation_sizes.total(),
        label_counts=Bunch(
            given_one_by_one=n_verified,
            given_in_bulk_or_imported=sources["given"] - n_verified,
            predicted=sources["predicted"],
            unlabeled=sources["unsure"],
        ),
        omitted_counts=_count_omitted(snapshot, samples),
        classes=[
            Bunch(
                name=name,
                index=index,
                directory=directory,
                n_images=sizes[name],
                n_validation=validation_sizes[name],
            )
            for index, (name, directory) in enumerate(directories.items())
        ],
        n_converted=0,
        notices=_list_notices(snapshot, samples, parameters),
        certificate=certificate,
    )
    return Bunch(description=_describe_labels(record), **record)


def write_record(file: Path, record: Bunch) -> None:
    write_text(file, json.dumps(record, ensure_ascii=False, indent=2) + "\n")


def _count_omitted(snapshot: Snapshot, samples: Sequence[Sample]) -> Bunch:
    """Count the images that are not among `samples`, each under one reason."""
    predictions, rows = snapshot.predictions, {sample.row for sample in samples}
    counts = Bunch(excluded=0, missing_or_unreadable=0, unlabeled=0)
    for row in set(range(len(predictions.path))) - rows:
        if predictions.source[row] == "excluded":
            counts.excluded += 1
        elif predictions.is_available[row]:
            counts.unlabeled += 1
        else:
            counts.missing_or_unreadable += 1
    unlisted = {*snapshot.status.skipped_files, *snapshot.status.missing_files}
    counts.missing_or_unreadable += len(unlisted.difference(predictions.path.tolist()))
    return counts


def _list_notices(
    snapshot: Snapshot, samples: Sequence[Sample], parameters: Bunch
) -> list[str]:
    """Report empty classes, detached labels, and classes that miss the fraction."""
    labels = {sample.label for sample in samples}
    notices = [
        f"The class {name!r} has no image in this export."
        for name in snapshot.class_names
        if name not in labels
    ]
    if detached := snapshot.status.detached_labels:
        notices.append(
            f"{len(detached):,} given label(s) are left out, since their paths now "
            "hold other images."
        )
    sizes = Counter(sample.label for sample in samples if sample.split)
    counts = Counter(sample.label for sample in samples if sample.split == VALIDATION)
    for name, size in sorted(sizes.items()):
        target = parameters.validation_fraction * size
        if not counts[name] or abs(counts[name] - target) >= 1:
            reason = f"each {parameters.group_by!r} set stays on one side"
            notices.append(
                f"The class {name!r} has {counts[name]:,} of its {size:,} image(s) in "
                f"validation, not {parameters.validation_fraction * 100:g}%, since "
                f"{reason if size > 1 else 'one must stay in training'}."
            )
    return notices


def _describe_labels(record: Bunch) -> str:
    """Return the record's meaning in prose, which has none of the user's text."""
    counts = record.label_counts
    text = (
        f"Of the labels in this export, {counts.given_one_by_one:,} were given one by "
        f"one, {counts.given_in_bulk_or_imported:,} were given in bulk or imported, "
        f"and {counts.predicted:,} were predicted by {record.software}. "
    )
    if record.n_validation:
        text += (
            "The validation split is drawn from all of them, so a score on it measures "
            "agreement with these labels. "
        )
    return text + _describe_certificate(record.certificate)


def _describe_certificate(certificate: Bunch | None) -> str:
    if certificate is None:
        return "No certificate stands, so nothing bounds the number of wrong labels."
    n_images, n_unverified = certificate.n_images, certificate.n_unverified
    max_errors = math.floor(Fraction(str(certificate.max_error)) * n_images)
    return (
        f"A certificate stands: at most {max_errors:,} of the {n_images:,} audited "
        f"labels ({certificate.max_error * 100:g}%) are wrong. The audit drew "
        f"{certificate.n_draws:,} of the {n_unverified:,} unverified labels at random, "
        f"and found {certificate.n_errors:,} wrong. If more than {max_errors:,} were "
        "wrong, the probability of a certificate would be at most "
        f"{certificate.risk * 100:g}%. It takes the auditor's answers, and the labels "
        "given one by one, as correct. It does not say which labels are wrong, and "
        "does not bound the error rate within a class, a split or another subset, or "
        "on new images."
    )
