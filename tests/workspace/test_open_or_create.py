"""`Workspace.open_or_create`, on a new file and on an existing one."""

from pathlib import Path

import pytest

from sklearn_ssgraph.workspace import Workspace

from .conftest import get_color, get_given


@pytest.fixture
def open_workspace(photos, options):
    return lambda *args, **kwargs: Workspace.open_or_create(
        "w.ssgraph", photos, *args, **options | kwargs
    )


def get_descriptions(workspace):
    return {c.name: c.description for c in workspace.get_classes() if c.is_named}


@pytest.mark.parametrize("auto_update", [True, False])
def test_a_repeated_call_changes_nothing(open_workspace, auto_update):
    classes = {"Red": "crimson", "Green": None, "Blue": None, "teal": None, "x": None}
    with open_workspace("color", classes, labels="labels.csv") as workspace:
        workspace.rename_class("Red", "scarlet")
        workspace.rename_class("teal", "Blue")
        workspace.remove_class("x")
        workspace.add_class("Green", "like grass")
        workspace.set_labels({"green0.png": None, "green1.png": "Green"})
        revision = workspace.get_status().revision
    with open_workspace(
        "color", classes, labels="labels.csv", auto_update=auto_update
    ) as workspace:
        assert workspace.get_status().revision == revision
        assert workspace.get_status().conflicts == []


def test_new_classes_and_descriptions_are_imported(open_workspace):
    with open_workspace("color", labels="labels.csv") as workspace:
        workspace.rename_class("red", "scarlet")
        workspace.add_class("green", "like grass")
    with open_workspace(None, "red,green,teal") as workspace:
        expected = {"scarlet": None, "green": "like grass", "teal": None}
        assert get_descriptions(workspace) == expected
        assert workspace.get_status().features == "color"
    with open_workspace(None, {"green": None, "teal": "a duck"}) as workspace:
        assert get_descriptions(workspace) == expected | {"teal": "a duck"}


def test_changed_rows_and_features_are_applied(open_workspace):
    with open_workspace("color", labels="labels.csv") as workspace:
        workspace.set_labels({"red1.png": "red"})
    Path("labels.csv").write_text("red1.png,blue\nblue1.png,blue")
    with open_workspace("hog", labels="labels.csv") as workspace:
        given, status = get_given(workspace), workspace.get_status()
    assert len(given) == 5
    assert all(label == get_color(path) for path, label in given.items())
    assert (status.features, status.conflicts) == ("hog", [("red1.png", "blue", "red")])


@pytest.mark.parametrize(
    ("invalid", "message"),
    [
        ({"features": "gits"}, "must be one of"),
        ({"classes": ["cat"]}, "at least 2"),
        ({"labels": "missing.csv"}, "does not exist"),
        ({"labels": None, "label_column": "2"}, "table"),
    ],
)
def test_an_invalid_argument_changes_nothing(
    workspace, open_workspace, invalid, message
):
    revision = workspace.get_status().revision
    valid = {"features": "hog", "classes": "cat,dog", "labels": "labels.csv"}
    with pytest.raises((ValueError, OSError), match=message):
        open_workspace(**valid | invalid)
    assert workspace.get_status().revision == revision


def test_a_table_may_name_moved_and_missing_files(open_workspace, photos):
    for name in "a", "b":
        (photos / name).mkdir()
    for name in "red0.png", "red1.png":
        (photos / name).rename(photos / "a" / name)
    table = "a/red0.png,red\nred1.png,red\ngreen0.png,green\nblue0.png,blue\n"
    Path("labels.csv").write_text(table)
    open_workspace("color", labels="labels.csv").close()
    (photos / "a/red0.png").rename(photos / "b/renamed.png")
    (photos / "a/red1.png").rename(photos / "b/red1.png")
    (photos / "green0.png").unlink()
    expected = {"b/red1.png": "red", "green0.png": "green", "blue0.png": "blue"}
    with open_workspace(labels="labels.csv") as workspace:
        assert get_given(workspace) == expected | {"b/renamed.png": "red"}
    Path("labels.csv").write_text(table.replace("red0.png,red", "red0.png,pink"))
    with open_workspace(labels="labels.csv") as workspace:
        assert get_given(workspace) == expected | {"b/renamed.png": "pink"}
    Path("labels.csv").write_text(table + "unknown.png,red")
    with pytest.raises(ValueError, match="matches no image"):
        open_workspace(labels="labels.csv")
