"""Collect and validate the given labels, by file index."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ..class_names import clean_label, fold_name, list_doubts, normalize_labels
from ..csv import WINDOWS_CODE_PAGES, Row, undo_mojibake
from ..directory import ImageDirectory
from ..layout import means_unlabeled
from ._columns import (
    find_label_columns,
    find_path_columns,
    get_column,
    join_cells,
    parse_bit,
)
from ._header import check_header
from ._rows import Table, check_cells, find_headings, read_table

# Notices for rows that the table's author may have intended differently.
_NOTICES = {
    "predicted": "predictions, which are ignored. A correction needs source 'given'.",
    "-1": "labeled -1, which means unlabeled. If it is a class, rename it.",
    "NA": "labeled NA or similar, which is a class. For no label, leave it empty.",
    "index": "labeled with a different number each. Check that this is not an index.",
}
_MAX_ONE_SHOT_CLASSES = 10  # More numbered classes of one row each suggest an index.
# Missing values, a spreadsheet's errors as text, and -1 in accounting formats.
_NA = re.compile(r"(?i)#?n/?a|<na>|nan|null|none|[?-]|#[a-z/0]+[!?]|\(1\)|1-")
_PATH_HINT = " --path-column selects the column; repeat it to join several."


def read_labels(
    table: str | os.PathLike[str] | None,
    images: ImageDirectory,
    notify: Callable[[str], None],
    *,
    path_columns: str | Sequence[str] = (),
    label_column: str | None = None,
    class_names: Collection[str] = (),
) -> dict[int, str]:
    """Return the labels in `table`, or else the classes of the directory's layout.

    A column is given by heading, or by number from 1; `path_columns` are joined.
    Labels must not conflict, or differ only in case. `notify` receives the notices.
    A label that equals one of the `class_names` after `fold_name` becomes that name.
    """
    if isinstance(path_columns, str):
        path_columns = [path_columns]
    if table is not None:
        path = Path(os.path.expanduser(table))
        label_columns = [] if label_column is None else [label_column]
        entries = list(_read_entries(path, images, path_columns, label_columns, notify))
    elif path_columns or label_column:
        raise ValueError("--path-column and --label-column need a table, in --labels.")
    else:
        classes = ((i, name) for i, name in enumerate(images.classes) if name)
        entries = [(i, clean_label(n), f"the directory {n!r}") for i, n in classes]
    prefix = "" if table is None else f"{table}, "
    labels: dict[int, str] = {}
    spellings: dict[str, str] = {}
    locations: dict[str, list[str]] = defaultdict(list)
    folded_names = {fold_name(name): name for name in class_names}
    for index, text, location in entries:
        label = folded_names.get(fold_name(text), text) if folded_names else text
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise ValueError(
                f"{prefix}{location}: the label {label!r} differs only in letter case "
                f"from {other!r} ({locations[other][0]}). Use one spelling, or rename "
                "one."
            )
        if labels.setdefault(index, label) != label:
            raise ValueError(
                f"{prefix}{location}: {images.names[index]!r} is labeled {label!r}, "
                f"but {labels[index]!r} in an earlier row. Keep one."
            )
        if location not in locations[label][-1:]:
            locations[label].append(location)
    for doubt in list_doubts(locations):
        notify(doubt)
    return labels


def _read_entries(
    path: Path,
    images: ImageDirectory,
    path_names: Sequence[str],
    label_names: Sequence[str],
    notify: Callable[[str], None],
) -> Iterator[tuple[int, str, str]]:
    """Yield the file index, label and location of each row that gives a label."""
    headings = [name for name in (*path_names, *label_names) if not name.isdecimal()]
    _, header, rows = table = read_table(path, images, headings)
    path_columns = [get_column(table, name, "--path-column") for name in path_names]
    label_columns = [get_column(table, name, "--label-column") for name in label_names]
    path_columns = path_columns or find_path_columns(table, images, label_columns)
    label_columns = label_columns or find_label_columns(table, path_columns)
    if not headings:
        check_header(table, images, path_columns[-1])
    cells = [_get_label(table, row, label_columns) for row in rows]
    labels = map(normalize_labels(set(cells)).__getitem__, cells)
    source_columns = sorted(find_headings(header, "source"))
    notice_counts: Counter[str] = Counter()
    for row, label in zip(rows, labels, strict=True):
        location = f"{path}, row {row.number}"
        check_cells(table, row, source_columns[:1])
        source = join_cells(row, source_columns[:1]).strip().lower()
        if source == "predicted":
            notice_counts["predicted"] += 1
        elif header.cells and any(map(str.strip, row.cells[len(header.cells) :])):
            raise ValueError(
                f"{location}: there are more cells than in the header. Quote values "
                "that contain the separator."
            )
        elif label == "-1" and source != "given":
            notice_counts["-1"] += 1
        elif label and source == "unsure":
            raise ValueError(
                f"{location}: the label {label!r} would be ignored, since its source "
                "is 'unsure'. Change that to 'given'."
            )
        elif label:
            check_cells(table, row, path_columns)
            notice_counts["NA"] += bool(_NA.fullmatch(label) or means_unlabeled(label))
            name = join_cells(row, path_columns)
            names = chain([name], (undo_mojibake(name, p) for p in WINDOWS_CODE_PAGES))
            name = next(filter(images.find_matches, names), name)
            index = images.find_file(name, location, _PATH_HINT)
            if not path_names and source != "given" and images.is_path_suffix(index):
                unused = row.nonblank_columns - {*path_columns, *label_columns}
                _check_directories(row, unused, index, images, location)
            yield (index, label, f"row {row.number}")
    if len(set(cells)) == len(cells) > _MAX_ONE_SHOT_CLASSES and all(
        map(str.isdecimal, cells)
    ):
        notice_counts["index"] = len(cells)
    for kind, count in (+notice_counts).items():
        notify(f"{count:,} row(s) are {_NOTICES[kind]}")


def _check_directories(
    row: Row, columns: set[int], index: int, images: ImageDirectory, location: str
) -> None:
    """Reject a row if a cell in `columns`, as a directory, selects another image."""
    name = images.names[index]
    for column in sorted(columns):
        matches = images.find_matches(f"{row.cells[column].strip()}/{name}")
        if matches and index not in matches:
            raise ValueError(
                f"{location}: the image could be {name!r} or, with column "
                f"{column + 1}, {images.names[matches[0]]!r}. Pass the column of file "
                f"names as --path-column; to join both, pass {column + 1} first."
            )


def _get_label(table: Table, row: Row, columns: list[int]) -> str:
    """Return the cell, the item of a list in it, or the heading of a one-hot 1."""
    check_cells(table, row, columns)
    cell = row.get_cell(columns[0])
    labels: object = [cell]
    if len(columns) > 1:
        check_cells(table, table.header, columns)
        names = (table.header.cells[i] for i in columns if parse_bit(row.get_cell(i)))
        labels = [name.strip() for name in names if not means_unlabeled(name)]
    elif cell.startswith(("[]", "['", '["', "[{", '{"')):
        with suppress(ValueError, RecursionError):  # JSON, or a Python list.
            labels = json.loads(cell if '"' in cell else cell.replace("'", '"'))
    match labels:
        case []:
            return ""
        case [str(label)] | {"choices": [str(label)]}:
            return label
    raise ValueError(
        f"{table.path}, row {row.number}: {labels!r:.80} is not one label, and an "
        "image has one class. Keep one, or pass another --label-column."
    )
