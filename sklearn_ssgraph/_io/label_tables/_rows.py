"""Read a table in any format, and find its header and its data."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from ..csv import SEPARATORS, ErrorCell, Row, parse_rows, read_text
from ..directory import ImageDirectory
from ..label_studio import read_tasks
from ..layout import normalize_name
from ..xlsx import read_sheets

PREVIEW_SIZE = 200  # The number of rows and columns that are searched for files.
# These patterns match the result of `normalize_name`.
FILE_HEADING = "(image|img|photo|picture|file|relative)+(path|name|id|url)?s?|paths?"
NAME_HEADING = f"{FILE_HEADING}|(name|id)s?"
LABEL_HEADINGS = (  # In order of precedence.
    "labels?",
    "(class|category|label|target|species)(es|s|name|label)?",
    "tag(name|label)?",
    "choices?",
)
_COMPLETE_HEADER = NAME_HEADING, "|".join(LABEL_HEADINGS)


class Table(NamedTuple):
    """The non-blank rows of the file `path`. A missing header has no cells."""

    path: Path
    header: Row
    rows: list[Row]


def find_headings(row: Row, *patterns: str) -> set[int]:
    """Return the columns in which `row` matches one of the `patterns`."""
    headings = enumerate(map(normalize_name, row.cells))
    return {i for i, heading in headings if re.fullmatch("|".join(patterns), heading)}


def check_cells(table: Table, row: Row, columns: Iterable[int]) -> None:
    """Reject a workbook's error or uncalculated formula in one of the `columns`."""
    for column in columns:
        if isinstance(cell := row.get_cell(column), ErrorCell):
            raise ValueError(
                f"{table.path}, row {row.number}: column {column + 1} has {cell}. "
                "Correct or clear it, and save the workbook in a spreadsheet program."
            )


def read_table(path: Path, images: ImageDirectory, headings: Sequence[str]) -> Table:
    """Read a table that labels `images`, and whose header has any given `headings`."""
    rows = _read_rows(path, images)
    if not (preview := [row for row in rows[:PREVIEW_SIZE] if len(row.cells) > 1]):
        raise ValueError(
            f"{path} needs a column of images and a column of labels, but has fewer. "
            "In a CSV file, separate them by commas, semicolons or tabs."
        )
    header = _find_header(preview, images, headings)
    # Without a header, a leading row with one value is a title or is unlabeled.
    first_row = next((row for row in rows if len(row.nonblank_columns) > 1), rows[0])
    start = rows.index(header if header.cells else first_row)
    for i, row in enumerate(rows):
        if len(row.nonblank_columns) == 1:
            _check_single_cell(row, i >= start, images, path)
    return Table(path, header, [r for r in rows[start:] if r.cells != header.cells])


def _find_header(rows: list[Row], images: ImageDirectory, names: Sequence[str]) -> Row:
    """Return the row above the first file name with known headings, or the last."""
    above = list(takewhile(lambda row: not _has_extension(row, images), rows))
    if above == rows and not names:  # The file names have no extensions.
        above = list(takewhile(lambda row: not _is_data(row, images), rows))
    complete = [row for row in above if _is_complete_header(row, names)]
    above = [row for row in above if len(row.nonblank_columns) > 1]
    named = [row for row in above if find_headings(row, NAME_HEADING)]
    return complete[0] if complete else (named or above or [Row(0, [])])[-1]


def _read_rows(path: Path, images: ImageDirectory) -> list[Row]:
    if path.suffix.lower() == ".json":
        return read_tasks(path)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = read_sheets(path)
        names = [name for name, rows in sheets.items() if _is_label_sheet(rows, images)]
        if len(names := names or list(sheets)) > 1:
            raise ValueError(
                f"{path}: the labels could be in the sheet {names[0]!r} or "
                f"{names[1]!r}. Hide or delete all sheets but one."
            )
        return sheets[names[0]] if names else []
    text = read_text(path)
    scores = {s: _score_separator(text, s, images, path) for s in SEPARATORS}
    best, second, _ = sorted(scores, key=scores.__getitem__, reverse=True)
    if scores[best] == scores[second] and scores[best][0]:
        raise ValueError(
            f"{path}: the separator could be {best!r} or {second!r}. Add a header that "
            "names 'file' and 'label'."
        )
    return list(parse_rows(text, best, path))


def _score_separator(
    text: str, separator: str, images: ImageDirectory, path: Path
) -> tuple[int, bool, int]:
    """Rank by the split rows that name a file, then by a header, then by split rows."""
    rows: list[Row] = []
    with suppress(ValueError):  # The wrong separator causes quoting errors.
        rows.extend(islice(parse_rows(text, separator, path), PREVIEW_SIZE))
    rows = [row for row in rows if len(row.cells) > 1]
    match_count = sum(_has_match(row, images) for row in rows)
    return match_count, any(map(_is_complete_header, rows)), len(rows)


def _check_single_cell(
    row: Row, is_data: bool, images: ImageDirectory, path: Path
) -> None:
    """Reject a row with another separator, which would parse as title or unlabeled."""
    cell = row.get_cell(*row.nonblank_columns).strip()
    parts = re.split(f"[{SEPARATORS}:|{' ' * is_data}]", cell)
    names = [*filter(images.has_extension, parts), *parts[:is_data]]
    if any(map(images.find_matches, names)) and not images.find_matches(cell):
        raise ValueError(
            f"{path}, row {row.number}: {cell!r} is a single cell. Use one separator "
            "in all rows."
        )


def _is_data(row: Row, images: ImageDirectory) -> bool:
    # A class may be named "photo" too, but a row seldom starts with its class.
    is_header = min(row.nonblank_columns, default=0) in find_headings(row, FILE_HEADING)
    return _has_match(row, images) and not (is_header or _is_complete_header(row))


def _is_label_sheet(rows: list[Row], images: ImageDirectory) -> bool:
    preview = (row for row in rows[:PREVIEW_SIZE] if len(row.nonblank_columns) > 1)
    return any(_has_extension(r, images) or _is_complete_header(r) for r in preview)


def _is_complete_header(row: Row, headings: Sequence[str] = ()) -> bool:
    """Return whether `row` has the `headings`, or else one of files and of labels."""
    patterns = map(normalize_name, headings) if headings else _COMPLETE_HEADER
    return all(find_headings(row, pattern) for pattern in patterns)


def _has_extension(row: Row, images: ImageDirectory) -> bool:
    return any(map(images.has_extension, row.cells))


def _has_match(row: Row, images: ImageDirectory) -> bool:
    return any(map(images.find_matches, row.cells[:PREVIEW_SIZE]))
