"""Labels that are one class in several spellings, or several classes in one cell."""

import csv
import io

import pandas as pd
import pytest

from sklearn_ssgraph._io.csv import format_csv

from .dialects import NAMES


@pytest.fixture
def read_classes(read_table):
    """Return what is read for each label of a table, whose first label is in row 2."""

    def read_classes(labels):
        pairs = list(zip(NAMES, labels, strict=False))
        result = read_table(format_csv([("file", "label"), *pairs]))
        return [result.get(name) for name, _ in pairs]

    return read_classes


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["0.0", "1.0", "-1.0", "0", "10.00"], ["0", "1", None, "0", "10"]),
        (["0,0", "1,0", "-1,0"], ["0", "1", None]),
        (["1.000000000000000000e+01", "10", "-0.0"], ["10", "10", "0"]),
        (["1E+00", "1.000E+03", "−1"], ["1", "1000", None]),
        (["1.000", "0.000"], ["1", "0"]),
        (["1", "1.000", "0", "0.000", "100"], ["1", "1", "0", "0", "100"]),
        (["1", "1,000", "0", "0,000"], ["1", "1", "0", "0"]),
        (["1", "2", "1.000", "2.000"], ["1", "2", "1", "2"]),
        (["1", "500", "1.000"], ["1", "500", "1.000"]),
        (["1,000", "5,000"], ["1,000", "5,000"]),
        (["1.0", "1.5", "1.10", "-1.0"], ["1.0", "1.5", "1.10", None]),
    ],
)
def test_float_formatted_integers_are_integers(read_classes, labels, expected):
    assert read_classes(labels) == expected


@pytest.mark.parametrize(
    "label",
    [
        *("cow horse", "cow|sheep", "horse, cow", "cow;sheep", "cow/horse"),
        *("cow and horse", "cow/sheep", "Sheep + Cow", "sheep or cow"),
    ],
)
def test_several_labels_in_a_cell_give_a_notice(read_classes, notices, label):
    read_classes(["cow", label, "horse", label])
    [notice] = notices
    assert notice.startswith(f"{label!r} (row 3, row 5) looks like several labels")


@pytest.mark.parametrize("label", ["['a', 'b']", '{"choices": ["a", "b"]}'])
def test_list_of_labels_is_rejected(read_classes, label):
    with pytest.raises(ValueError, match=r"row 3: .* is not one label"):
        read_classes(["a", label])


@pytest.mark.parametrize(
    ("label", "variant"),
    [
        *(("sea lion", v) for v in ("sea_lion", "Sea-Lion", "sea  lion", "sea lions")),
        ("vélo", "velo"),
        ("cat", "cat."),
        ("cat", "cat\u200b"),
        ("class 1", "class1"),
        ("class_1", "class-1"),
        ("7", "07"),
        ("1.5", "1.50"),
        ("vehicle", "vehcile"),
    ],
)
def test_near_identical_spellings_give_a_notice(read_classes, notices, label, variant):
    read_classes([label, variant, label])
    [notice] = notices
    assert notice.startswith(f"{variant!r} (row 3) resembles {label!r} (row 2, row 4)")


@pytest.mark.parametrize(
    "labels",
    [
        ["cat", "cat", "car", "horse", "horse", "house", "glass", "glass", "grass"],
        ["C", "C++", "C#", "A", "A-", "A+", "2", "-2", "1.5", "15", "[0]"],
        ["category 1", "category 1", "category 2", "category 11", "1-1", "11"],
        ["tench, Tinca tinca", "bird, small", "dog", "hot dog", "AC/DC", "R&B"],
        ["CD4+ T cell", "CD8+ T cell", "fish and chips", "macaroni and cheese"],
        ["SÃO", "Ärger", "Ні", "ÚŽAS", "Fuß“", "猫", "犬"],
    ],
)
def test_distinct_classes_are_kept_without_a_notice(read_classes, notices, labels):
    assert read_classes(labels) == labels
    assert not notices


def test_ambiguous_lists_are_kept_with_a_notice(read_classes, notices):
    labels = ["[0, 1]", "bird, small", "bird, large"]
    assert read_classes(labels) == labels
    assert len(notices) == 3


def decode_as_windows(content, code_page):
    return "".join(bytes([b]).decode(code_page, "ignore") or chr(b) for b in content)


@pytest.mark.parametrize(
    ("code_page", "retyped", "other"),
    [
        ("cp1252", "vélomoteur", "voilà"),
        ("cp1252", "Ángel", "猫"),
        ("cp1250", "żółw", "kůň"),
        ("cp1251", "кошка", "собака"),
    ],
)
def test_predictions_survive_excel_on_windows(read_table, code_page, retyped, other):
    rows = [("path", "label"), ("b/Café au lait.JPG", retyped), ("3.png", other)]
    content = format_csv(rows).encode()
    assert next(csv.DictReader(io.StringIO(content.decode())))["path"] == rows[1][0]
    assert pd.read_csv(io.BytesIO(content))["label"].tolist() == [retyped, other]
    text = decode_as_windows(content, code_page)
    if code_page == "cp1252":
        assert read_table(text.encode("utf-8-sig")) == dict(rows[1:])
    edited = f"{text}cat.png,{retyped}\r\n".encode("utf-8-sig")
    assert read_table(edited) == dict(rows[1:]) | {"cat.png": retyped}
