"""The value of ``--classes``: comma-separated names, or a text file."""

from pathlib import Path

import numpy as np
import pytest

from sklearn_ssgraph._io.class_lists import read_classes

NAMES = {"cat": None, "crème": None, "great dane": None}


@pytest.fixture(autouse=True)
def enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_content(content, encoding="utf-8"):
    Path("classes").write_bytes(content.encode(encoding))
    return read_classes("classes")


@pytest.mark.parametrize(
    "classes",
    [
        "cat,great dane,crème",
        " great dane , cat,cre\u0300me,",
        ["cat", "great dane", "crème"],
        np.array(["cat", "great dane", "crème"]),
        {"crème": "", "cat": None, "great dane": " "},
    ],
)
def test_names_are_cleaned_and_sorted(classes):
    assert list(read_classes(classes).items()) == list(NAMES.items())


def test_punctuation_in_names():
    assert list(read_classes("St. Bernard,AC/DC,16:9")) == [
        "16:9",
        "AC/DC",
        "St. Bernard",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "cat\ngreat dane\ncrème",
        "\ufeffcat\r\n\r\n great\xa0dane \r\n\t\r\ncre\u0300me\r\n",
        "cat\rgreat dane\rcrème\r",
        "cat, great dane, crème\n",
        '"cat","great dane","crème"\n',
        '"cat",\n"great dane",\n"crème"\n',
        "cat;;\n;;\ngreat dane;;\ncrème;;\n",
        "# My classes\n- cat\n- great dane\n- crème:\n",
    ],
)
def test_a_file_as_people_save_it(content):
    assert read_content(content) == NAMES


def test_descriptions():
    content = 'cat : small, furry: "a pet"\n"dog: big, ""good"""\n16:9:\na, b:\tc\n'
    assert read_content(content) == {
        "16:9": None,
        "a, b": "c",
        "cat": 'small, furry: "a pet"',
        "dog": 'big, "good"',
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "at least 2"),
        ("Name: description\ncat\ndog", "line 1: .* looks like a heading"),
        ("cat\n\ndog,a canine", "line 3: .* may be several values"),
        ("cat\tfeline\ndog\tcanine", "line 1: .* may be several values"),
        ("cat:a feline\ndog", "line 1: .* may be several values"),
        ("cat\n: a canine", "line 2: '' is not a class name"),
        ("cat\n\ufeffdog", "line 2: .* is not a class name"),
        ('["cat", "dog"]', "is not a class name"),
        ("great_dane\nGreat  Dane: a dog", "line 2: .* repeats the class 'great_dane'"),
    ],
)
def test_an_ambiguous_file(content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding(encoding):
    with pytest.raises(ValueError, match="classes is not UTF-8"):
        read_content("cat\ncrème", encoding)


@pytest.mark.parametrize(
    "argument",
    ["classes.txt", "classes", "", ".", "May, 2024/classes.TXT", Path("cat,dog")],
)
def test_a_missing_file_is_never_a_name(argument):
    with pytest.raises(FileNotFoundError, match="is not a file"):
        read_classes(argument)


def test_an_existing_file_may_have_a_comma():
    Path("cat,dog").write_text("red\nblue")
    assert list(read_classes("cat,dog")) == ["blue", "red"]


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ("cat,", r"\['cat'\], but at least 2"),
        ([], "at least 2"),
        ("cat,Cat", "repeats the class"),
        ("cat,-1", "not a class name"),
        ("cat,_", "not a class name"),
        ("cat,d\udce9g", "not a class name"),
        ("cat: small, furry", "has a description"),
        ([0, 1], "must be a string"),
        ({"cat": 1}, "must be a string"),
        (3, "classes=3 must be"),
    ],
)
def test_invalid_classes(classes, message):
    with pytest.raises(ValueError, match=message):
        read_classes(classes)
