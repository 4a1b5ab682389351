"""Read and write CSV, with escaping against spreadsheet formula injection."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

SEPARATORS = ",;\t"
WINDOWS_CODE_PAGES = "cp1252", "cp1250", "cp1251"  # Western, Central, Cyrillic.
MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000  # In the formats that do not store their empty cells.
# A spreadsheet evaluates such a cell as a formula, unless an apostrophe precedes it.
_FORMULA_START = re.compile(r"^(?='*[=+\-@\t\r])")
_FORMULA_ESCAPE = re.compile(r"^'(?='*[=+\-@\t\r])")


class ErrorCell(str):
    """The description of a workbook's cell that has no valid value."""


class Row(NamedTuple):
    """The cells of a row, and its 1-based number in a spreadsheet."""

    number: int
    cells: list[str]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def nonblank_columns(self) -> set[int]:
        return {i for i, cell in enumerate(self.cells) if cell.strip()}


def format_csv(rows: Iterable[Iterable[str]]) -> str:
    """Format rows of text, with an apostrophe before each formula-like cell."""
    text = io.StringIO()
    csv.writer(text).writerows([_FORMULA_START.sub("'", c) for c in r] for r in rows)
    return text.getvalue()


def unescape_cell(cell: str) -> str:
    """Remove the apostrophe that `format_csv` adds."""
    return _FORMULA_ESCAPE.sub("", cell)


def undo_mojibake(cell: str, code_page: str) -> str:
    """Return the UTF-8 text that `code_page` decodes as `cell`, or else `cell`.

    Excel decodes a CSV file without a byte-order mark by the system's code page.
    `format_csv` writes no mark, since `csv.DictReader` would put it in a heading.
    """
    try:
        # Windows decodes a code page's undefined bytes as C1 control characters.
        encodings = ("latin-1" if "\x80" <= c <= "\x9f" else code_page for c in cell)
        return b"".join(map(str.encode, cell, encodings)).decode()
    except UnicodeError:
        return cell


def read_bytes(path: Path) -> bytes:
    """Return the content of a table of at most `MAX_BYTES`."""
    if not path.exists():
        raise FileNotFoundError(f"The table {path} does not exist. Check the path.")
    if path.is_dir():
        raise ValueError(f"{path} is a directory. Pass a file, or omit the table.")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} exceeds {MAX_BYTES // 10**6} MB. Keep two columns.")
    return content


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 table."""
    content = read_bytes(path)
    try:
        text = content.decode("utf-8-sig")
        error_offset = content.find(0)
    except UnicodeDecodeError as error:
        error_offset = error.start + len(content) - len(error.object)
    if error_offset >= 0:
        line = len(content[: error_offset + 1].splitlines())
        raise ValueError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as 'CSV UTF-8', "
            "which Excel's plain 'CSV' is not, or as an .xlsx workbook."
        )
    return text


def parse_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """Yield the non-blank rows of `text`, unescaped. Errors name `path`."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)):
                yield Row(number, list(map(unescape_cell, cells)))
    except csv.Error as error:
        message = f"{path}, row {number + 1}: {repr(str(error))[1:-1]}."
        raise ValueError(f"{message} Check its quotes.") from error
