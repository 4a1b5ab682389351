"""Workbooks, other tools' exports, and the options that select columns."""

import io
import json

import openpyxl
import pandas as pd
import pytest

from sklearn_ssgraph._io import xlsx
from sklearn_ssgraph._io.directory import ImageDirectory
from sklearn_ssgraph._io.label_tables import read_labels

from .dialects import format_task, format_workbook, replace_xml

EXPECTED = {"a/1.jpg": "cat", "b/Café au lait.JPG": "dog"}
ROWS = [["file", "label"], *map(list, EXPECTED.items())]
LOCAL_URL = "/data/local-files/?d=photos/a/1.jpg"
UPLOAD_URL = "/data/upload/1/a1b2c3d4-Caf%C3%A9_au_lait.JPG"


@pytest.mark.parametrize(
    "text",
    [
        "filename, cat, dog, Unlabeled\na/1.jpg, 1, 0, 0\n{}, 0, 1, 0\n3.png, 0, 0, 1",
        "image,cat,dog\na/1,1.0,0.0\n{},0.0,1.0\n3,0.0,0.0",
        ",id,Bild,cat,dog\n0,2,a/1.jpg,True,False\n1,3,{},,TRUE",
        f"annotation_id,choice,id,image,label\n2,cat,2,{LOCAL_URL},old\n"
        f"3,dog,3,{UPLOAD_URL},old",
        "url,label\ns3://bucket/set/a/1.jpg,cat\nhttps://example.org/b/{}?id=2,dog",
        "RootFolder,File,RelativePath,Species\nphotos,1.jpg,a,cat\nphotos,{},b,dog",
        "folder,file,breed\na,1.jpg,cat\nb,{},dog",
        "file,label,folder\na/1.jpg,cat,a\n{},dog,b",
        "Unnamed: 0,file,cat,dog\n0,a/1.jpg,1,0\n1,{},0,1",
        "file,cat,dog,Remarks\na/1.jpg,1,0,blurred\n{},0,1,\n3.png,0,0,1 or 2",
        "file,cat,dog,bird\na/1.jpg,1,,\n{},,1,",
        "file,my notes,cat,dog\na/1.jpg,,1,\n{},dark,,1",
        "file,cat,dog,target,comment\na/1.jpg,1,0,0,x\n{},0,1,0,",
        "folder,file,label\nold,a/1.jpg,cat\nold,{},dog",
        'file,label\na/1.jpg,[\'cat\']\n{},"[""dog""]"\n3.png,[]',
    ],
)
def test_exports_are_read_without_options(read_table, notices, text):
    assert read_table(text.format("Café au lait.JPG")) == EXPECTED
    assert not notices


@pytest.mark.parametrize(
    ("text", "path_columns", "label_column"),
    [
        ("site,n,breed,label\na,1.jpg,cat,x\nb,{},dog,x", ["site", "N"], "Breed"),
        ("Title,May\nfile,copy,art,x\n3.png,a/1,cat,\n2.png,{},dog,", ["copy"], "art"),
        ("2,cat,a,1.jpg\n3,dog,b,{}", ["3", "4"], "2"),
        ("file,label,label\na/1.jpg,x,cat\n{},x,dog", [], "3"),
        ("3,2024\nBild,Art\na/1,cat\n{},dog", ["Bild"], "Art"),
        (",art\na/1.jpg,cat\n{},dog", ["1"], "art"),
        ("Bild 2024,Art\na/1.jpg,cat\n{},dog", ["Bild 2024"], None),
    ],
)
def test_options_select_columns(read_table, text, path_columns, label_column):
    text = text.format("Café au lait.JPG")
    labels = read_table(text, path_columns=path_columns, label_column=label_column)
    assert labels == EXPECTED


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("site,file,label\na,1.jpg,x", {}, "2 images.* --path-column .* repeat it"),
        ("file,a,b\n3.png,0.9,0.1", {}, r"2 \('a'\) or 3 \('b'\).* --label-column"),
        ("file,a,b\n3.png,0,?", {}, "not one-hot, since row 2 has '.'"),
        ("id,file,grade\n0,3.png,1\n1,2.png,0", {}, "--label-column"),
        ("file,breed,male,female\n3.png,pug,1,0", {}, "--label-column.* 'notes'"),
        ("file,breed,checked,notes\n3.png,,1,x", {}, "--label-column"),
        ("Art,id,notes,Bild\n,1,x,3.png\n,1,,2.png\n,1,,cat.png", {}, "--label-column"),
        ("file,a,b\n3.png,1,1", {}, r"row 2: \['a', 'b'\] is not one label"),
        ("file,label\nhttps://example.org/z/2.png,x", {}, "matches no image"),
        ("file,a\n3.png,x", {"label_column": "b"}, r"'b' matches 0 .* 1 \('file'\)"),
        ("file,a\n3.png,x", {"path_columns": ["0"]}, "--path-column '0' matches 0"),
        ("file,a,a\n3.png,x,y", {"label_column": "a"}, "'a' matches 2 columns"),
    ],
)
def test_errors_name_the_option_or_row(read_table, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_table(text, **options)


def test_column_options_need_a_table(images):
    with pytest.raises(ValueError, match="need a table"):
        read_labels(None, images, pytest.fail, label_column="label")


def test_label_studio_json(read_table):
    tasks = [format_task(LOCAL_URL, ["cat"], ["cat"]), format_task("3.png")]
    tasks.append(format_task(UPLOAD_URL, ["cat"], ["dog"]))
    tasks[2]["annotations"][0]["was_cancelled"] = True
    assert read_table(json.dumps(tasks), ".json") == EXPECTED
    assert read_table(json.dumps(tasks), ".json", label_column="kind") == EXPECTED
    flat = [{"image": LOCAL_URL, "id": 2, "choice": "cat"}, {"image": "3.png", "id": 3}]
    flat.append({"image": UPLOAD_URL, "choice": {"choices": ["dog"]}})
    assert read_table(json.dumps(flat), ".json") == EXPECTED


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([format_task("3.png", ["cat"], ["dog"])], "row 1: '3.png' is labeled 'dog'"),
        ([format_task("3.png", ["cat", "dog"])], "row 1: .* is not one label"),
        ({"images": [], "annotations": []}, "is not a Label Studio export"),
        ([{"data": {}, "annotations": [{"result": [{"type": "x"}]}]}], "'choices'"),
    ],
)
def test_invalid_json_export(read_table, tasks, message):
    with pytest.raises(ValueError, match=message):
        read_table(json.dumps(tasks), ".json")


def test_workbook_of_pandas_equals_its_csv(read_table):
    frame = pd.DataFrame({"id": [2, 3, "cat"], "label": [7, None, 10]})
    frame.to_excel(file := io.BytesIO())
    expected = {"c/d/2.png": "7", "cat.png": "10"}
    assert read_table(file.getvalue(), ".xlsx") == expected
    assert read_table(frame.to_csv()) == expected


def test_workbook_with_titles_number_formats_and_other_sheets(read_table):
    rows = [["Labels"], [], [None, "File", "Class"], [None, "3.png", 7]]
    content = format_workbook([["Counts"], ["cat", 3]], rows, ROWS)
    with pytest.raises(ValueError, match="the sheet 'sheet 2' or 'sheet 3'"):
        read_table(content, ".xlsx")
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    workbook["sheet 2"]["C4"].number_format = "000"
    workbook["sheet 3"].sheet_state = "hidden"
    workbook.save(file := io.BytesIO())
    assert read_table(file.getvalue(), ".XLSX") == {"3.png": "007"}


def test_workbook_with_a_wrong_dimension_is_read_in_full(read_table):
    content = replace_xml(format_workbook(ROWS), b'"A1:B3"', b'"A1"')
    assert read_table(content, ".xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_BYTES", "when decompressed"), ("MAX_CELLS", "5 cells")]
)
def test_oversized_workbook_is_rejected(read_table, monkeypatch, limit, message):
    monkeypatch.setattr(xlsx, limit, 5)
    with pytest.raises(ValueError, match=message):
        read_table(format_workbook(ROWS), ".xlsx")


def test_corrupt_workbook_is_rejected(read_table):
    with pytest.raises(ValueError, match="cannot be read as a workbook"):
        read_table(format_workbook(ROWS)[:-100], ".xlsx")


@pytest.mark.parametrize("name", ["photo", "id", "target", "tag", "note"])
def test_one_hot_class_may_be_named_like_a_heading(read_table, name):
    text = f"file,{name},dog,bird\na/1.jpg,1,0,0\nCafé au lait.JPG,0,1,0"
    assert read_table(text) == EXPECTED | {"a/1.jpg": name}


@pytest.mark.parametrize(
    "cells",
    [
        ("cat, dog", "cat, fish"),
        ("cat;dog", "bird"),
        ("[0, 1]", "[2]"),
        ("('a', 'b')", "c"),
    ],
)
def test_several_labels_without_a_single_label_row_are_reported(
    read_table, notices, cells
):
    read_table('file,label\na/1.jpg,"{}"\n3.png,"{}"'.format(*cells))
    assert "(row 2) looks like several labels" in notices[0]


def test_blank_columns_are_not_one_hot(read_table):
    assert read_table("file,label,note,author\na/1.jpg,1,,") == {"a/1.jpg": "1"}
    assert read_table("file,label,a,b,c\na/1.jpg,,1,0,0") == {}
    with pytest.raises(ValueError, match="--label-column"):
        read_table("Art,Bild,id\n,a/1.jpg,1")


def test_one_hot_class_named_like_an_index_beside_an_unlabeled_row(read_table):
    text = "file,photo,dog,bird\na/1.jpg,1,0,0\nCafé au lait.JPG,0,1,0\n3.png,0,0,0"
    assert read_table(text) == EXPECTED | {"a/1.jpg": "photo"}


@pytest.mark.parametrize(
    "text", ["site,file,label\nx,a.jpg,cat", "file,label,site\na.jpg,cat,X"]
)
def test_directory_column_that_selects_another_image_is_rejected(tmp_path, text):
    (tmp_path / "x").mkdir()
    (tmp_path / "a.jpg").touch()
    (tmp_path / "x/a.jpg").touch()
    images, table = ImageDirectory(tmp_path), tmp_path / "labels.csv"

    def read_names(text, *path_columns):
        table.write_text(text)
        labels = read_labels(table, images, pytest.fail, path_columns=path_columns)
        return [images.names[i] for i in labels]

    with pytest.raises(ValueError, match=r"row 2: .* 'a.jpg' or.* 'x/a.jpg'.* --path"):
        read_names(text)
    assert read_names(text, "site", "file") == ["x/a.jpg"]
    assert read_names(text, "file") == ["a.jpg"]
    assert read_names("site,file,label\ny,a.jpg,x") == ["a.jpg"]
    assert read_names("path,label,confidence,source\na.jpg,cat,x,given") == ["a.jpg"]
