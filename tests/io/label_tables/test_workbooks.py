"""Formulas, errors, merged cells and the shape of a workbook's sheets."""

import io
import re
import zipfile

import openpyxl
import pytest

from .dialects import format_workbook, replace_xml

ROWS = [["file", "label"], ["a/1.jpg", "cat"], ["3.png", "dog"]]
EXPECTED = dict(ROWS[1:])


def edit_workbook(cells, merged=(), *, requests_calculation=False):
    """Return a workbook of `ROWS`, with other `cells` and `merged` ranges."""
    workbook = openpyxl.load_workbook(io.BytesIO(format_workbook(ROWS)))
    workbook.calculation.fullCalcOnLoad = requests_calculation
    for coordinate, value in cells.items():
        workbook["sheet 1"][coordinate] = value
    for cell_range in merged:
        workbook["sheet 1"].merge_cells(cell_range)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def save_result(data_type, result, **options):
    """Return a workbook whose cell B3 is a formula with a saved `result`."""
    content = edit_workbook({"B3": "=C3"}, **options)
    xml = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    cell = f'<c r="B3" t="{data_type}"><f>C3</f><v>{result}</v></c>'
    return replace_xml(content, re.search(b'<c r="B3".*?</c>', xml)[0], cell.encode())


@pytest.mark.parametrize(
    ("data_type", "result"), [("str", "dog"), ("str", ""), ("n", "0")]
)
def test_formula_gives_its_saved_result(read_table, data_type, result):
    labels = read_table(save_result(data_type, result), ".xlsx")
    assert labels.get("3.png", "") == result


def test_placeholder_result_of_xlsxwriter_is_rejected(read_table):
    with pytest.raises(ValueError, match="row 3: column 2 has a formula without a"):
        read_table(save_result("n", "0", requests_calculation=True), ".xlsx")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"B3": "=B2"}, "row 3: column 2 has a formula without a saved result"),
        ({"A2": "=C2", "A3": "=C3"}, "row 2: column 1 has a formula without"),
        ({"B3": "#REF!"}, "row 3: column 2 has the error #REF!"),
        ({"B3": "#N/A"}, "row 3: column 2 has the error #N/A"),
        ({"A3": "#VALUE!"}, "row 3: column 1 has the error #VALUE!"),
        ({"C1": "source", "C2": "=D2"}, "row 2: column 3 has a formula without"),
    ],
)
def test_invalid_cell_is_rejected(read_table, cells, message):
    with pytest.raises(ValueError, match=message):
        read_table(edit_workbook(cells), ".xlsx")


def test_cells_in_unused_columns_are_ignored(read_table):
    cells = {"C1": "size", "C2": "#REF!", "C3": "=1+1", "F3": "a note without heading"}
    assert read_table(edit_workbook(cells), ".xlsx") == EXPECTED


def test_merged_label_applies_to_each_row(read_table):
    content = edit_workbook(
        {"A4": "2.png", "A6": "cat.png", "A7": "photo.jpg"}, ["B3:B6"]
    )
    expected = EXPECTED | {"c/d/2.png": "dog", "cat.png": "dog"}
    assert read_table(content, ".xlsx") == expected


@pytest.mark.parametrize("options", [{}, {"path_columns": ["1"]}])
@pytest.mark.parametrize("header", [[], ["file"]])
@pytest.mark.parametrize("margin", [[], [None]])
def test_one_column_is_rejected(read_table, margin, header, options):
    rows = [[*margin, cell] for cell in (*header, *EXPECTED)]
    with pytest.raises(ValueError, match=r"needs a column .* but has fewer"):
        read_table(format_workbook(rows), ".xlsx", **options)


def test_sheets_of_names_without_extensions(read_table):
    notes, rows = [["Author", "Ann"]], [["file", "label"], ["a/1", "x"]]
    assert read_table(format_workbook(notes, rows), ".xlsx") == {"a/1.jpg": "x"}
    assert read_table(format_workbook(rows[1:]), ".xlsx") == {"a/1.jpg": "x"}
    with pytest.raises(ValueError, match="the sheet 'sheet 1' or 'sheet 2'"):
        read_table(format_workbook(notes, rows[1:]), ".xlsx")


def test_data_row_that_reads_like_a_header_is_not_one(read_table):
    rows = [
        ["Bild", "id", "Art", "name"],
        [2, 2, 'a "b"', "Tom"],
        ["label", "2024.05", "id", "Tom"],
        ["photo", 2, "", "cat"],
    ]
    content = format_workbook(rows)
    with pytest.raises(ValueError, match="--path-column and --label-column"):
        read_table(content, ".xlsx")
    labels = read_table(content, ".xlsx", path_columns=["Bild"], label_column="Art")
    assert labels == {"c/d/2.png": 'a "b"', "c/label.png": "id"}
