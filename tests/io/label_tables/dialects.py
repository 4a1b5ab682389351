"""Generate random label tables, in the formats and dialects that users save."""

import csv
import io
import json
import posixpath
import zipfile
from typing import NamedTuple
from urllib.parse import quote

import openpyxl

NAMES = [
    *("a/1.jpg", "b/1.jpg", "b/Café au lait.JPG", "c/d/2.png", "3.png", "cat.png"),
    *("photo.jpg", "c/label.png", "x, y.jpg", "c/x;y.jpg", "=4.png", "2024.05.jpg"),
]
LABELS = [
    *("cat", "dog", "007", "NA", "2", "3", "-2", "=1+1", "'=", "St.Louis", "é", "s"),
    *("photo", "label", "class", "id", "source", "given", "unsure"),
    *("a,b", "a;b", "a\tb", 'a "b"', "a\nb", "a;b;c"),
]
FILE_LIKE_LABELS = ["3.png;x", "file", "x.jpg", "cat.png"]
STEM_FORM = 5
TITLES = [
    *(["My labels"], ["Labels, May"], ["Labels", "May"], ["Photos; by class"]),
    *(["Source", "labels.xlsx"], ["cat", "2024"], ["From 3.png on"], ["3"]),
]
FILE_HEADERS = ["file", "path", " File Name ", "IMAGE", "image_id"]
LABEL_HEADERS = ["label", " Label ", "CLASS", "category"]
OTHER_COLUMNS = {
    "id": ["1", "2", "3", "2024.05"],
    "notes": ["", "", "blurred; dark", "like 3.png", "a,b", "cat"],
    "source": ["camera", "web", "given"],
    "name": ["Tom", "cat", "photo"],
    "copy of": ["", "3.png", "cat.png"],
}


class Table(NamedTuple):
    content: bytes
    labels: dict[str, str]
    is_unambiguous: bool  # If true, the table must not be rejected.
    suffix: str
    options: dict[str, object]


def format_path(name, form):
    base_name = posixpath.basename(name) if "1.jpg" not in name else name
    stem = posixpath.splitext(base_name)[0]
    windows_path = name.replace("/", "\\")
    return [
        name,
        base_name,
        windows_path,
        f"C:\\me\\photos\\{windows_path}",
        f"./{name}",
        stem,
        f"/data/local-files/?d={quote(f'photos/{name}')}",
        f"https://example.org/set/{quote(name)}?token=1",
    ][form]


def escape_cell(cell):
    return "'" + cell if cell.startswith("'") else cell


def format_workbook(*sheets):
    """Return an .xlsx file with the rows of each sheet. No text is a formula."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet(f"sheet {index + 1}", index)
        for row in rows:
            sheet.append(row)
        for cell in (c for row in sheet for c in row if c.data_type == "f"):
            cell.data_type = "s"
    workbook.save(file)
    return file.getvalue()


def replace_xml(content, old, new):
    """Return an .xlsx file with the bytes `old` replaced in all its members."""
    source, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    assert any(old in source.read(name) for name in source.namelist())
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def format_task(url, *annotations):
    """Return a task of Label Studio's JSON export, from each annotation's choices."""
    control = {"from_name": "kind", "to_name": "image", "type": "choices"}
    results = ([control | {"value": {"choices": choices}}] for choices in annotations)
    annotations = [{"result": result, "was_cancelled": False} for result in results]
    return {"id": 3, "data": {"image": url}, "annotations": annotations}


def generate_table(choose):
    """Return a table for which ``choose(options)`` makes each random decision."""
    generators = [generate_two_columns] * 5 + [generate_export, generate_json]
    return choose([*generators, generate_lookalikes])(choose)


def draw_labels(choose, classes):
    return {choose(NAMES): choose([*classes, ""]) for _ in range(choose([1, 3, 8]))}


def generate_json(choose):
    labels, form = draw_labels(choose, LABELS), choose([0, 6, 7])
    urls = {format_path(name, form): label for name, label in labels.items()}
    tasks = choose(
        [
            [format_task(url, *[[c]] * bool(c)) for url, c in urls.items()],
            [{"id": 2, "image": url, "choice": c or None} for url, c in urls.items()],
        ]
    )
    given = {name: label for name, label in labels.items() if label}
    return Table(json.dumps(tasks).encode(), given, True, ".json", {})


def generate_export(choose):
    """Return one-hot columns, float labels, or a column of directories."""
    classes, form = ["0", "1", "2", "3"], choose([0, 1, 2, 3, 4, 6, 7])
    labels, number = draw_labels(choose, classes), choose(["{:d}", "{:.1f}", "{:e}"])
    kind, options = choose(["one-hot", "floats", "directories", "options"]), {}
    if kind == "one-hot":
        rows = [[choose(FILE_HEADERS), *classes]]
        number = choose(["{:d}", "{:.1f}", "{:.0E}", "{}"])
        for name, label in labels.items():
            cells = (number.format(c == label) for c in classes)
            rows.append([format_path(name, form), *cells])
    elif kind == "floats":
        rows = [[choose(FILE_HEADERS), choose(LABEL_HEADERS)]]
        for name, label in labels.items():
            cell = choose([number, "{:d}"]).format(int(label or -1))
            rows.append([format_path(name, form), cell])
    else:
        rows = [["RelativePath", "File", "Species"]]
        if kind == "options":
            rows = [["Ort", "Bild", "Art"]]
            options = {"path_columns": ["ort", "Bild"], "label_column": "Art"}
        rows += [[*posixpath.split(name), label] for name, label in labels.items()]
    if choose([False, True]):
        rows = [[str(i or ""), *row] for i, row in enumerate(rows)]  # pandas' index.
    given = {name: label for name, label in labels.items() if label}
    content, suffix = format_rows(rows, choose)
    return Table(content, given, True, suffix, options)


def generate_lookalikes(choose):
    """Return names without extensions, and labels that resemble headings or files."""
    names = ["c/label.png", "photo.jpg", "cat.png", "3.png", "c/d/2.png"]
    labels = ["label", "class", "id", "photo", "cat", "2", "3", "dog"]
    return generate_two_columns(choose, names, labels, [STEM_FORM])


def generate_two_columns(choose, all_names=NAMES, classes=LABELS, forms=range(8)):
    """Return a column of files and one of labels, among optional others."""

    def draw_flag():
        return choose([False, False, True])

    names = dict.fromkeys(choose(all_names) for _ in range(choose([1, 2, 3, 8])))
    header_kind = choose(["known", "known", "foreign", None])
    has_known_header = header_kind == "known"
    form = choose(forms)
    # With names without extension, only a header distinguishes these from files.
    label_options = classes + FILE_LIKE_LABELS * (has_known_header or form != STEM_FORM)
    labels = {name: "" if draw_flag() else choose(label_options) for name in names}
    columns = [
        [
            choose(FILE_HEADERS) if has_known_header else "Bild",
            *(format_path(n, form) for n in names),
        ],
        [
            choose(LABEL_HEADERS) if has_known_header else "Art",
            *map(escape_cell, labels.values()),
        ],
    ]
    if draw_flag():
        columns.reverse()
    for header, values in OTHER_COLUMNS.items():
        if header == "copy of" and form == STEM_FORM and not has_known_header:
            continue
        # Without a header, an empty label column cannot be told from other columns.
        if draw_flag() and (header_kind or any(labels.values())):
            column = [header, *(choose(values) for _ in names)]
            columns.insert(choose(range(len(columns) + 1)), column)

    rows = [list(row) for row in zip(*columns, strict=True)][not header_kind :]
    if header_kind and draw_flag():
        title = choose(TITLES)
        rows.insert(0, title + [""] * (len(columns) - len(title)) * draw_flag())
    while draw_flag() and len(rows) < 20:
        rows.insert(choose(range(len(rows) + 1)), [""] * choose([0, len(columns)]))
    given = {name: label for name, label in labels.items() if label}
    content, suffix = format_rows(rows, choose)
    return Table(content, given, has_known_header and form != STEM_FORM, suffix, {})


def format_rows(rows, choose):
    """Return the content and suffix of a CSV file or, less often, a workbook."""
    if choose(range(8)) == 0:
        rows = [[int(c) if c in ("0", "1", "2", "3") else c for c in r] for r in rows]
        return format_workbook(rows), ".xlsx"
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=choose(",;\t"),
        lineterminator=choose(["\n", "\r\n"]),
        quoting=choose([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows(rows)
    return text.getvalue().encode(choose(["utf-8", "utf-8-sig"])), ".csv"
