"""Any text becomes a distinct name that every common file system accepts."""

import unicodedata
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_ssgraph.workspace._export._names import assign_names

FRAGMENTS = [
    *"./\\ _aAiı:\0\n\u200d\ud800",
    "é",
    "e\u0301",
    "-2",
    "nul",
    "ß",
    "猫" * 40,
]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["cat", "vélo", "猫", "a b.c", "console"], None),
        (["../x", "..", ".hidden", "__init__", "a. "], "_x _ _hidden _init__ a"),
        (["CON", "nul.txt", "com¹", "C:\\x"], "_CON _nul.txt _com¹ C__x"),
        (["a/b", "a:b", "a_b", "a_b-2"], "a_b-3 a_b-4 a_b a_b-2"),
        (["cat", "Cat", "é", "e\u0301"], "cat Cat-2 é e\u0301-2"),
        (["x" * 300, "x" * 301], f"{'x' * 80} {'x' * 80}-2"),
        (["Export.json"], "Export.json-2"),
    ],
)
def test_names(texts, expected):
    names = assign_names(texts, reserved=["export.json"])
    assert names == (expected.split() if expected else texts)


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join)))
def test_names_are_valid_and_distinct(texts):
    names = assign_names(texts)
    for fold in str.upper, str.lower:
        folded = {fold(unicodedata.normalize("NFC", name)) for name in names}
        assert len(folded) == len(texts)
    for name in names:
        assert PureWindowsPath("root", name).parts == ("root", name)
        assert name.partition(".")[0].rstrip() != "nul"
        assert not name.startswith((".", "__"))
        assert not name.endswith((".", " "))
        assert name.isprintable()
        assert len(name.encode()) < 100
