"""Read the sheets of an Excel workbook as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .csv import MAX_BYTES, MAX_CELLS, ErrorCell, Row, read_bytes, unescape_cell

_Position = tuple[int, int]  # A row and a column, both from 1.
_NO_RESULT = ErrorCell("a formula without a saved result")


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """Return the non-blank rows of each visible sheet. A formula gives its result."""
    content = io.BytesIO(read_bytes(path))
    try:
        # openpyxl warns about the styles and extensions that it does not support.
        with warnings.catch_warnings(action="ignore"):
            return {title: rows for title, rows in _iterate_sheets(content) if rows}
    except Exception as error:  # zipfile and openpyxl raise many exception types.
        reason = " ".join(str(error).split())
        raise ValueError(
            f"{path} cannot be read as a workbook: {reason}. Save its files and labels "
            "as 'CSV UTF-8'."
        ) from error


def _iterate_sheets(content: io.BytesIO) -> Iterator[tuple[str, list[Row]]]:
    from openpyxl.reader.excel import ExcelReader

    archive = zipfile.ZipFile(content)
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError(f"it exceeds {MAX_BYTES // 10**6} MB when decompressed")
    reader = ExcelReader(content, read_only=True, data_only=True)
    reader.read()
    members = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
    # XlsxWriter saves 0 as each result, and requests a calculation on loading.
    is_stale = b'fullCalcOnLoad="1"' in archive.read(reader.parser.workbook_part_name)
    cell_count = 0
    for sheet in (s for s in reader.wb.worksheets if s.sheet_state == "visible"):
        sheet.reset_dimensions()  # Some programs declare too small a range.
        merged, uncalculated = _scan_sheet(archive.open(members[sheet.title]), is_stale)
        rows: dict[int, dict[int, str]] = {}  # The non-blank cells.
        for number, cells in enumerate(sheet.iter_rows(), 1):
            _check_cell_count(cell_count := cell_count + len(cells) + 1)
            for column, cell in enumerate(cells, 1):
                text = _format_value(cell.value, cell.number_format, cell.data_type)
                text = _NO_RESULT if (number, column) in uncalculated else text
                if text.strip():
                    rows.setdefault(number, {})[column] = text
        for column, first, _, last in merged:
            _check_cell_count(cell_count := cell_count + abs(last - first))
            if text := rows.get(first, {}).get(column, ""):
                for number in filter(rows.__contains__, range(first, last + 1)):
                    rows[number][column] = text
        columns = {column for row in rows.values() for column in row}
        # Empty columns keep the others' numbers, but do not make one column a table.
        numbers = range(1, max(columns) + 1) if len(columns) > 1 else columns
        blank_count = len(rows) * len(numbers) - sum(map(len, rows.values()))
        _check_cell_count(cell_count := cell_count + blank_count)
        texts = ([row.get(column, "") for column in numbers] for row in rows.values())
        yield sheet.title, list(map(Row, rows, texts))


def _scan_sheet(
    xml: IO[bytes], is_stale: bool
) -> tuple[list[tuple[int, int, int, int]], set[_Position]]:
    """Return what openpyxl's read-only mode omits.

    These are the bounds of the merged ranges, and the formulas without a result.
    """
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.functions import iterparse

    merged, uncalculated = [], set()
    for _, element in iterparse(xml):
        if element.tag.endswith("}mergeCell"):
            merged.append(range_boundaries(element.get("ref")))
        elif element.tag.endswith("}row"):
            for cell in element.iterfind("*/{*}f/.."):
                result = cell.findtext("{*}v")
                is_empty = not result and cell.get("t") not in ("str", "inlineStr")
                if is_empty or (is_stale and result in ("0", "", None)):
                    uncalculated.add(coordinate_to_tuple(cell.get("r")))
            element.clear()
    return merged, uncalculated


def _check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise ValueError(f"it has more than {MAX_CELLS:,} cells")


def _format_value(value: object, number_format: str | None, data_type: str) -> str:
    """Format an integer without a fraction, and with its displayed leading zeros."""
    if data_type == "e":
        return ErrorCell(f"the error {value}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and value >= 0 and set(number_format or "") == {"0"}:
        return str(value).zfill(len(number_format or ""))
    return "" if value is None else unescape_cell(str(value))
