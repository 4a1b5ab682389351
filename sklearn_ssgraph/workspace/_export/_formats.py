"""The layout and the metadata files of each export format."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sklearn.utils import Bunch

from ..._io.csv import format_csv
from ..._io.prediction_tables import (
    PREDICTION_HEADINGS,
    format_prediction,
    format_ranks,
    list_rank_headings,
)
from ._names import assign_names
from ._snapshot import N_TOP_CLASSES

TRAIN, VALIDATION = "train", "validation"
RECORD_NAME, TABLE_NAME = "export.json", "labels.csv"


class Sample(NamedTuple):
    """An exported row of the predictions. `split` is empty if it is in neither."""

    row: int
    path: str
    label: str
    confidence: float
    source: str
    split: str = ""

    def format_cells(self) -> list[str]:
        return format_prediction(self.path, self.label, self.confidence, self.source)


def write_table(file: Path, samples: Sequence[Sample], predictions: Bunch) -> None:
    """Write a row for each sample, with its most probable classes and any split."""
    has_splits = any(sample.split for sample in samples)
    header = [*PREDICTION_HEADINGS, *list_rank_headings(N_TOP_CLASSES)]
    rows = [header + ["split"] * has_splits]
    labels = predictions.top_labels.tolist()
    probabilities = predictions.top_probabilities.tolist()
    for sample in samples:
        ranking = zip(labels[sample.row], probabilities[sample.row], strict=True)
        cells = sample.format_cells() + format_ranks(ranking, N_TOP_CLASSES)
        rows.append(cells + [sample.split] * has_splits)
    write_text(file, format_csv(rows))


def name_class_directories(samples: Sequence[Sample]) -> dict[str, str]:
    """Return each class's directory, in the order in which ImageFolder numbers them.

    ImageFolder numbers the sorted subdirectories of each split, and rejects an empty
    one. So the classes without validation images must sort last; if they do not, every
    name gets its index as a prefix.
    """
    labels = sorted({sample.label for sample in samples})
    names = assign_names(labels, reserved=[RECORD_NAME, TABLE_NAME])
    directories = dict(zip(labels, names, strict=True))
    labels.sort(key=directories.__getitem__)
    validated = {sample.label for sample in samples if sample.split == VALIDATION}
    order = sorted(labels, key=lambda label: label not in validated)
    if order == labels:
        return {label: directories[label] for label in labels}
    width = len(str(len(order) - 1))
    return {x: f"{i:0{width}}_{directories[x]}" for i, x in enumerate(order)}


def name_files(samples: Sequence[Sample], directories: Sequence[str]) -> list[str]:
    """Return each sample's path without an extension, in its item of `directories`."""
    stems = defaultdict(list)
    for sample, directory in zip(samples, directories, strict=True):
        stems[directory].append(PurePosixPath(sample.path).stem)
    names = {directory: iter(assign_names(stems[directory])) for directory in stems}
    return [f"{directory}/{next(names[directory])}" for directory in directories]


def write_directory_table(
    root: Path, samples: Sequence[Sample], paths: Sequence[str]
) -> None:
    """Write the label and the original path of each file in the class directories."""
    rows = [
        [*sample._replace(path=path).format_cells(), sample.path]
        for sample, path in zip(samples, paths, strict=True)
    ]
    write_text(
        root / TABLE_NAME, format_csv([[*PREDICTION_HEADINGS, "original_path"], *rows])
    )


def write_imagefolder_metadata(
    root: Path, samples: Sequence[Sample], paths: Sequence[str], classes: Sequence[str]
) -> None:
    """Write each split's rows as JSON Lines; in CSV, "NA" and "01" become numbers."""
    indices = {label: i for i, label in enumerate(classes)}
    lines: dict[str, list[str]] = {}
    for sample, path in zip(samples, paths, strict=True):
        split, _, file_name = path.partition("/")
        row = {
            "file_name": file_name,
            "label": indices[sample.label],
            "class_name": sample.label,
            "confidence": round(sample.confidence, 4),
            "source": sample.source,
            "original_path": sample.path,
        }
        lines.setdefault(split, []).append(json.dumps(row, ensure_ascii=True) + "\n")
    for split, split_lines in lines.items():
        write_text(root / split / "metadata.jsonl", "".join(split_lines))


def write_dataset_card(root: Path, classes: Sequence[str], description: str) -> None:
    """Write the README from whose header `datasets` makes `label` a ClassLabel."""
    # Python's escape sequences are a subset of those of YAML's double quotes.
    escaped = (c.encode("unicode_escape").decode().replace('"', r"\"") for c in classes)
    names = ", ".join(f'"{name}"' for name in escaped)
    card = f"""---
task_categories: [image-classification]
configs:
- config_name: default
  features:
  - {{name: image, dtype: image}}
  - {{name: label, dtype: {{class_label: {{names: [{names}]}}}}}}
  - {{name: class_name, dtype: string}}
  - {{name: confidence, dtype: float64}}
  - {{name: source, dtype: string}}
  - {{name: original_path, dtype: string}}
---

{description}

`{RECORD_NAME}` has the details.
"""
    write_text(root / "README.md", card)


def write_text(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8", newline="")
