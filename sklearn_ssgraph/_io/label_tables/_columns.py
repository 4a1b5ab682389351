"""Select the columns of paths and of labels: by option, else by heading or content."""

from collections.abc import Collection, Iterable
from itertools import combinations, product
from typing import NoReturn

from ..class_names import parse_float
from ..csv import Row
from ..directory import ImageDirectory
from ..layout import normalize_name
from ._rows import (
    FILE_HEADING,
    LABEL_HEADINGS,
    NAME_HEADING,
    PREVIEW_SIZE,
    Table,
    find_headings,
)

_DIRECTORY_HEADING = "(sub)?(dir|directory|folder)(name|path)?|relativepath"
_INDEX_HEADING = "unnamed0"  # pandas' name for a saved index.
_REMARKS_HEADING = r"\w*(note|remark|comment|description|bemerkung|kommentar)\w*"
_BITS = {"": 0, "0": 0, "false": 0, "1": 1, "true": 1}


def get_column(table: Table, name: str, option: str) -> int:
    """Return the column that `option` names, by heading or by number from 1."""
    columns = {i for i, cell in enumerate(table.header.cells) if cell.strip() == name}
    columns = columns or find_headings(table.header, normalize_name(name))
    if name.isdecimal():
        columns = {int(name) - 1} & _list_columns(table)
    if len(columns) != 1:
        raise ValueError(
            f"{table.path}: {option} {name!r} matches {len(columns)} columns. Pass the "
            f"heading or number of {_format_columns(table, _list_columns(table))}."
        )
    return columns.pop()


def find_path_columns(
    table: Table, images: ImageDirectory, label_columns: list[int]
) -> list[int]:
    """Return the column of file names, after the column of their directories if any."""
    rows = [row for row in table.rows[:PREVIEW_SIZE] if row.cells[1:]]
    columns = _find_name_columns(table._replace(rows=rows), images, label_columns)
    matches = {i: [images.find_matches(r.get_cell(i)) for r in rows] for i in columns}
    for i, j in combinations(columns, 2):
        pairs = zip(matches[i], matches[j], strict=True)
        has_conflict = any(a and b and {*a}.isdisjoint(b) for a, b in pairs)
        if has_conflict or len(_list_columns(table)) == 2:
            _raise_ambiguous(table, "path", [i, j])

    def count_matches(joined: list[int]) -> int:
        return sum(len(images.find_matches(join_cells(r, joined))) == 1 for r in rows)

    column = max(columns, key=lambda i: count_matches([i]))
    directories = find_headings(table.header, _DIRECTORY_HEADING) - {column}
    joined = [[i, column] for i in directories if len(table.header.cells) > 2]
    return max([*joined, [column]], key=count_matches)


def find_label_columns(table: Table, path_columns: list[int]) -> list[int]:
    """Return one-hot columns, the column with a label heading, or the only other."""
    header, others = table.header, _list_columns(table) - {*path_columns}
    # Label Studio exports any imported "label" too, beside the annotator's "choice".
    is_label_studio = bool(find_headings(header, "annotationid"))
    patterns = ("choice",) * is_label_studio + LABEL_HEADINGS
    headed = (find_headings(header, pattern) & others for pattern in patterns)
    columns = next(filter(None, headed), others)
    named = others & header.nonblank_columns - find_headings(header, _INDEX_HEADING)
    classes = {i for i in named if _is_binary(table, i)}
    auxiliary = find_headings(header, NAME_HEADING, _REMARKS_HEADING)
    errors = (
        f" They are not one-hot, since row {row.number} has {cell!r}. Beside one-hot "
        "columns, give any other the heading 'notes'."
        for row, i in product(table.rows, named - classes - auxiliary)
        if parse_bit(cell := row.get_cell(i)) not in (0, 1)
    )
    hint = next(errors, "") if classes else ""
    # In one or two rows, an index has only 0 and 1 too.
    if len(classes if table.rows[2:] else classes - auxiliary) > 1 and not hint:
        # A class may be named "target", but so may labels of 0 and 1 beside flags.
        bits = ([parse_bit(row.get_cell(i)) for i in classes] for row in table.rows)
        is_one_hot = len(classes) > 2 and all(each.count(1) == 1 for each in bits)
        if columns is others or (is_one_hot and columns <= classes):
            return sorted(classes)
    if len(columns) > 1:
        _raise_ambiguous(table, "label", columns, hint)
    return list(columns) or [max(path_columns) + 1]


def parse_bit(cell: str) -> float | None:
    """Return the number in a cell of a one-hot column."""
    return _BITS.get(text := cell.strip().lower(), parse_float(text))


def join_cells(row: Row, columns: Iterable[int]) -> str:
    return "/".join(cell for cell in map(row.get_cell, columns) if cell.strip())


def _is_binary(table: Table, column: int) -> bool:
    cells = {row.get_cell(column) for row in table.rows}
    return any(map(str.strip, cells)) and {*map(parse_bit, cells)} <= {0, 1}


def _find_name_columns(
    table: Table, images: ImageDirectory, excluded: list[int]
) -> list[int]:
    """Return the columns that satisfy the first rule for file names that any does."""
    header, columns = table.header, sorted(_list_columns(table) - {*excluded})
    cells = {i: [r.get_cell(i) for r in table.rows] for i in columns[:PREVIEW_SIZE]}
    names = {i: [c.strip() for c in cells[i] if images.is_file_name(c)] for i in cells}
    is_file, is_name = (find_headings(header, p) for p in (FILE_HEADING, NAME_HEADING))
    max_count = max(map(len, names.values()), default=0)
    has_names = {i for i in names if 2 * len(names[i]) > max_count}
    has_names |= {i for i in names if names[i]} & is_file
    has_extensions = {i for i in has_names if any(map(images.has_extension, names[i]))}
    # Row numbers and numbered classes match numbered files by chance.
    has_text = {i for i in has_names if not all(map(str.isdecimal, names[i]))}
    if not header.cells and (has_text or 0 in has_names):
        has_text = has_names
    by_content = has_extensions or has_text - find_headings(header, *LABEL_HEADINGS)
    for candidates in (
        has_names & find_headings(header, "file|filename|(file)?path"),
        has_text & is_file,
        by_content | (has_names & is_file) | (has_text & is_name),
        is_file & {*cells},
        is_name & {*cells},
    ):
        if candidates:
            return sorted(candidates)
    raise ValueError(
        f"{table.path} needs a column that names images in {images.root} and a column "
        "of labels, separated by commas, semicolons or tabs. If the names are numbers, "
        "pass --path-column and --label-column."
    )


def _list_columns(table: Table) -> set[int]:
    return {i for row in (table.header, *table.rows) for i in row.nonblank_columns}


def _format_columns(table: Table, columns: Collection[int]) -> str:
    headings = ((i + 1, table.header.get_cell(i).strip()) for i in sorted(columns)[:20])
    return "column " + " or ".join(f"{n} ({h!r})" if h else f"{n}" for n, h in headings)


def _raise_ambiguous(
    table: Table, role: str, columns: Collection[int], hint: str = ""
) -> NoReturn:
    raise ValueError(
        f"{table.path}: the {role}s could be in {_format_columns(table, columns)}. "
        f"Pass headings or numbers as --path-column and --label-column.{hint}"
    )
