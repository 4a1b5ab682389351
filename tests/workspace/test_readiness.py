"""The advice on when to audit, against real audits of labels with known errors."""

import numpy as np
import pytest

from sklearn_ssgraph.review import Audit
from sklearn_ssgraph.workspace import _outcomes
from sklearn_ssgraph.workspace._outcomes import Outcomes, load_outcomes
from sklearn_ssgraph.workspace._readiness import plan_audit

from .conftest import create_blobs

NO_OUTCOMES = Outcomes(np.empty(0), np.empty(0, bool))


def plan(confidences, outcomes=NO_OUTCOMES, **kwargs):
    sizes = dict.fromkeys(["n_samples", "n_unverified"], len(confidences))
    defaults = {"unseen_fraction": 0, "max_error": 0.05, "risk": 0.05, "attempt": 1}
    return plan_audit(np.array(confidences), outcomes, **sizes | defaults | kwargs)


def make_outcomes(confidence, n_errors, n_outcomes):
    return Outcomes(np.full(n_outcomes, confidence), np.arange(n_outcomes) < n_errors)


def run_audit(n_samples, n_errors, **kwargs):
    audit = Audit(np.zeros(n_samples, bool), **kwargs)
    while len(indices := audit.draw_indices(100)):
        for index in indices.tolist():
            audit.record_label(index, index < n_errors)
    return audit


def label_suggestions(workspace, truth, n):
    paths = workspace.suggest_labels(n)
    workspace.set_labels({path: truth[path] for path in paths}, verified=True)
    return paths


@pytest.mark.parametrize(
    ("n_samples", "kwargs"),
    [(2500, {}), (500, {"attempt": 3}), (200, {"max_error": 0.2, "risk": 0.01})],
)
def test_certain_predictions_need_the_draws_of_an_error_free_audit(n_samples, kwargs):
    result = plan([1.0] * n_samples, **kwargs)
    assert result.is_ready
    assert result.pass_probability == 1
    expected = run_audit(n_samples, 0, **kwargs).n_draws
    assert result.expected_draws == pytest.approx(expected, abs=0.5)


def test_forecast_matches_real_audits_if_outcomes_confirm_the_confidence():
    result = plan([0.96] * 1000, make_outcomes(0.96, 40, 1000), max_error=0.1)
    audits = [run_audit(1000, 40, max_error=0.1, random_state=i) for i in range(60)]
    assert result.expected_error == pytest.approx(0.04, rel=0.15)
    assert result.expected_draws == pytest.approx(
        np.mean([audit.n_draws for audit in audits]), rel=0.2
    )
    assert result.pass_probability == pytest.approx(
        np.mean([audit.status == "certified" for audit in audits]), abs=0.15
    )


def test_errors_that_few_labels_would_correct_postpone_the_audit():
    concentrated = plan([0.5] * 40 + [1.0] * 960)
    diffuse = plan([0.98] * 1000, make_outcomes(0.98, 18, 1000))
    assert concentrated.expected_error == pytest.approx(diffuse.expected_error, rel=0.2)
    assert concentrated.pass_probability > 0.5
    assert not concentrated.is_ready
    assert diffuse.is_ready


def test_advice_follows_max_error_outcomes_and_unseen_classes():
    confidences = [0.98] * 2000
    assert plan(confidences).is_ready
    assert not plan(confidences, max_error=0.005).is_ready
    assert not plan(confidences, make_outcomes(0.98, 12, 100)).is_ready
    assert not plan(confidences, unseen_fraction=0.1).is_ready


@pytest.mark.parametrize("n_predicted", [0, 5])
def test_no_draw_is_needed_if_all_unverified_labels_may_be_wrong(n_predicted):
    result = plan([0.5] * n_predicted, n_samples=100)
    assert (result.is_ready, result.expected_draws) == (True, 0)


def test_workspace_without_a_model_is_not_ready(workspace):
    workspace.set_labels({"red0.png": "red"})
    result = workspace.assess_audit()
    assert result.pop("is_ready") is False
    assert np.isnan(list(result.values())).all()


@pytest.mark.parametrize("name", ["max_error", "risk"])
def test_invalid_parameter_is_named(workspace, name):
    with pytest.raises(ValueError, match=name):
        workspace.assess_audit(**{name: 5})


def test_following_the_advice_certifies_at_the_first_attempt(tmp_path):
    workspace, truth = create_blobs(tmp_path, 400, spread=0.4)
    with workspace:
        label_suggestions(workspace, truth, 10)
        assert not workspace.assess_audit().is_ready
        while not workspace.assess_audit().is_ready:
            label_suggestions(workspace, truth, 20)
        assert workspace.get_status().n_labeled < 200
        assert workspace.get_audits() == []
        audit = workspace.start_audit()
        while paths := audit.draw_paths():
            audit.record_label(paths[0], truth[paths[0]])
        assert audit.status == "certified"


def test_outcomes_are_the_predictions_from_before_each_label(tmp_path, monkeypatch):
    monkeypatch.setattr(_outcomes, "MAX_LABELED_SUGGESTIONS", 25)
    workspace, truth = create_blobs(tmp_path, 120, spread=0.6)
    with workspace:

        def get_outcomes(paths):
            result = workspace.get_predictions()
            rows = zip(result.path, result.confidence, result.label, strict=True)
            return [(c, label != truth[p]) for p, c, label in rows if p in paths]

        def assert_outcomes(expected):
            actual = np.transpose(load_outcomes(workspace._database))
            np.testing.assert_allclose(actual, expected, atol=1e-5)

        label_suggestions(workspace, truth, 10)
        expected = []
        for _ in range(2):
            expected += get_outcomes(workspace.suggest_labels(15))
            label_suggestions(workspace, truth, 15)
        assert 0 < sum(is_wrong for _, is_wrong in expected) < 30
        assert_outcomes(expected := expected[-25:])

        # Neither a label that was not suggested nor a rename is evidence.
        result = workspace.get_predictions()
        path = result.path[result.source == "predicted"][0]
        workspace.set_labels({path: truth[path]})
        workspace.rename_class("a", "z")
        assert_outcomes(expected)
        workspace.undo()

        audit = workspace.start_audit()
        for path in audit.draw_paths(3):
            expected += get_outcomes([path])
            audit.record_label(path, truth[path])
        assert_outcomes(expected)
        workspace.undo()
        assert_outcomes(expected[:-1])
