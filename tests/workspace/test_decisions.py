"""Labels, rejections, exclusions, classes and undo."""

import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from sklearn_ssgraph import AutoGraphClassifier

from .conftest import COLORS, create_blobs, get_color, get_given, get_rows


def get_numbers(workspace):
    return {each.name: each.number for each in workspace.get_classes()}


def test_three_labels_label_all_images(labeled):
    rows = get_rows(labeled)
    assert len(rows) == 36
    assert all(label == get_color(path) for path, (label, _) in rows.items())
    assert get_given(labeled) == {f"{name}0.png": name for name in COLORS}


def test_predictions_are_those_of_the_estimator_on_the_features(labeled):
    features, given = labeled.get_features(), get_given(labeled)
    y = [given.get(path, "") for path in features.path]
    expected = AutoGraphClassifier().fit(features.X, y)
    result, model = labeled.get_predictions(top=4), labeled.get_model()
    assert list(result.path) == list(features.path) == list(model.path)
    assert list(model.estimator.classes_) == sorted(COLORS)
    np.testing.assert_array_equal(result.label, expected.transduction_)
    probabilities = np.sort(expected.label_distributions_)[:, ::-1]
    np.testing.assert_allclose(result.top_probabilities[:, :3], probabilities)
    assert set(result.top_labels[:, 3]) == {""}
    assert result.top_labels[0].tolist() == ["blue", "", "", ""]


def test_results_are_copies(labeled):
    before, model = get_rows(labeled), labeled.get_model()
    model.estimator.relabel(np.arange(36) % 2)
    for result in labeled.get_predictions(), labeled.get_features(), model:
        for array in result.values():
            if isinstance(array, np.ndarray):
                array[:] = array[0]
    assert get_rows(labeled) == before


def test_fewer_than_two_classes_give_suggestions_but_no_prediction(workspace):
    assert {get_color(path) for path in workspace.suggest_labels(3)} == set(COLORS)
    workspace.set_labels({"red0.png": "red"})
    assert {get_color(path) for path in workspace.suggest_labels(2)} == {
        "blue",
        "green",
    }
    assert get_rows(workspace)["red1.png"] == ("", "unsure")
    assert np.isnan(workspace.estimate_accuracy().accuracy)
    with pytest.raises(ValueError, match="no model yet"):
        workspace.start_audit()


def test_a_rejected_class_is_never_predicted_again(labeled, reopen):
    labeled.reject_label("red1.png", "RED")
    assert get_rows(reopen())["red1.png"][0] in ("green", "blue")
    labeled.reject_label(["red1.png", "green0.png"], "green")
    assert "green0.png" not in get_given(labeled)
    labeled.reject_label("red1.png", "blue")
    assert get_rows(labeled)["red1.png"] == ("", "unsure")
    labeled.set_labels({"red1.png": "red"})
    assert get_rows(labeled)["red1.png"] == ("red", "given")


def test_a_class_can_be_rejected_before_its_first_label(workspace):
    workspace.reject_label("red1.png", "red")
    workspace.set_labels({"red0.png": "Red", "blue0.png": "blue"})
    assert get_rows(workspace)["red1.png"] == ("blue", "predicted")


def test_excluded_images_are_not_suggested_until_they_are_included(labeled):
    labeled.exclude(["red1.png", "red2.png"])
    assert get_rows(labeled)["red1.png"] == ("", "excluded")
    suggested = labeled.suggest_labels(100)
    assert len(suggested) == len(set(suggested)) == 31
    assert not {"red0.png", "red1.png"} & set(suggested)
    labeled.set_labels({"red1.png": None})
    assert get_rows(labeled)["red1.png"] == ("red", "predicted")


def test_classes_keep_their_numbers_through_renames_and_merges(labeled):
    labeled.set_labels({"red1.png": "rde", "red2.png": " Red "})
    labeled.add_class("dark", "a black square")
    labeled.rename_class("rde", "RED")
    labeled.rename_class("green", "Green")
    labeled.set_labels({"red3.png": "new"})
    assert get_numbers(labeled) == {
        "red": 1,
        "Green": 2,
        "blue": 3,
        "dark": 5,
        "new": 6,
    }
    rows = get_rows(labeled)
    assert rows["red1.png"] == rows["red2.png"] == ("red", "given")
    assert rows["green1.png"] == ("Green", "predicted")
    labeled.remove_class("dark")
    assert "dark" not in get_numbers(labeled)
    with pytest.raises(ValueError, match="'red' has 3 label"):
        labeled.remove_class("red")


def test_a_rejection_follows_a_rename_but_does_not_cover_a_merged_class(labeled):
    labeled.reject_label("red1.png", "red")
    labeled.reject_label("blue1.png", "green")
    labeled.rename_class("red", "warm")
    labeled.rename_class("blue", "green")
    rows = get_rows(labeled)
    assert (rows["red1.png"][0], rows["blue1.png"][0]) == ("green", "green")


def test_undo_restores_each_earlier_state(labeled, reopen):
    rng, paths, states = random.Random(0), list(get_rows(labeled)), []
    other = reopen(auto_update=False)

    def get_state():
        return get_rows(other), other.get_classes()

    other.update_model()  # It stays, so the state shows the decisions alone.
    for step in range(40):
        states.append(get_state())
        path, name = rng.choice(paths), rng.choice(list(get_numbers(labeled)))
        rng.choice(
            [
                partial(labeled.set_labels, {path: name, paths[step % 9]: None}),
                partial(labeled.reject_label, path, name),
                partial(labeled.exclude, path),
                partial(labeled.add_class, f"class {step}"),
                partial(
                    labeled.rename_class, name, f"name {step % 2} {step % 3} {name}"
                ),
            ]
        )()
    for expected in reversed(states):
        assert labeled.undo()
        assert get_state() == expected
    assert [labeled.undo().paths for _ in COLORS] == [[f"{c}0.png"] for c in COLORS][
        ::-1
    ]
    assert labeled.undo() is None


def test_an_old_model_shows_the_current_decisions(labeled, reopen):
    other = reopen(auto_update=False)
    assert get_rows(other)["red1.png"] == ("", "unsure")
    other.update_model()
    other.reject_label("red1.png", "red")
    other.rename_class("green", "blue")
    other.set_labels({"red2.png": "new"})
    assert not other.get_status().is_model_current
    rows = get_rows(other)
    assert rows["red1.png"] == rows["green1.png"] == ("blue", "predicted")
    assert rows["red2.png"] == ("new", "given")
    result = other.get_predictions(top=3)
    np.testing.assert_allclose(result.top_probabilities.sum(axis=1), 1)
    assert set(result.top_labels[:, 2]) == {""}


def test_an_old_model_does_not_predict_an_undone_label(labeled, reopen):
    other = reopen(auto_update=False)
    other.set_labels({"red1.png": "blue"})
    other.update_model()
    other.undo()
    assert get_rows(other)["red1.png"] == ("", "unsure")
    other.update_model()
    assert get_rows(other)["red1.png"] == ("red", "predicted")


def test_paths_and_labels_in_other_notations(labeled, photos):
    labeled.set_labels({photos / "red1.png": 7, Path("./red2.png"): np.str_("7")})
    labeled.set_labels({"red0.png": -1, "green0.png": float("nan")})
    assert get_given(labeled) == {"blue0.png": "blue", "red1.png": "7", "red2.png": "7"}


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        (
            "set_labels",
            [{"red1.png": "red", "x.png": "red"}],
            "'x.png' is not an image",
        ),
        ("set_labels", [{"red1.png": "red", "red2.png": ["a"]}], "label"),
        ("set_labels", [{"red1.png": "a\nb"}], "not a class name"),
        ("set_labels", [{"red1.png": 0.5}], "label"),
        ("set_labels", [["red1.png"]], "labels"),
        ("set_labels", [{3: "red"}], "path"),
        ("reject_label", ["red1.png", None], "label"),
        ("exclude", [["red1.png", "../labels.csv"]], "not an image"),
        ("rename_class", ["yellow", "red"], "old"),
        ("rename_class", ["red", " "], "new"),
        ("add_class", ["-1"], "name"),
        ("suggest_labels", [0], "n"),
        ("get_predictions", [1, 2], "min_confidence"),
        ("start_audit", [5], "max_error"),
    ],
)
def test_invalid_arguments_change_nothing(labeled, method, arguments, message):
    before = labeled.get_status().revision
    with pytest.raises(ValueError, match=message):
        getattr(labeled, method)(*arguments)
    assert labeled.get_status().revision == before


def test_a_repeated_request_is_applied_once(labeled, reopen):
    for each in labeled, reopen():
        with each.apply_once("key") as is_new:
            if is_new:
                each.exclude("red1.png")
    with pytest.raises(ValueError, match="not an image"), labeled.apply_once("failed"):
        labeled.exclude("x.png")
    with labeled.apply_once("failed") as is_new:
        assert is_new
    assert [labeled.undo().kind for _ in range(2)] == ["exclude", "label"]


@pytest.mark.parametrize("batch_size", [1, 7, 40])
def test_a_tenth_of_the_suggestions_is_random(tmp_path, batch_size):
    workspace, truth = create_blobs(tmp_path, 300, auto_update=False)
    with workspace:
        workspace.update_images()
        workspace.update_features()
        workspace.update_model()
        for _ in range(n_rounds := 42 // batch_size):
            paths = workspace.suggest_labels(batch_size)
            assert paths == workspace.suggest_labels(batch_size)
            workspace.set_labels({path: truth[path] for path in paths})
        assert workspace.get_status().n_labeled == n_rounds * batch_size
        assert len(workspace._database.store.execute("SELECT * FROM random_draws")) == 4
        workspace.update_model()
        estimate, rows = workspace.record_accuracy(), get_rows(workspace)
        predicted = [path for path in rows if rows[path][1] == "predicted"]
        accuracy = np.mean([rows[path][0] == truth[path] for path in predicted])
        assert estimate.low < accuracy < estimate.high
        assert not estimate.is_model_based
        assert estimate.n_predicted == len(predicted)
        assert [each.low for each in workspace.get_accuracy_history()] == [estimate.low]
