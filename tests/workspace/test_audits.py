"""Audits and certificates of a workspace."""

import numpy as np
import pytest

from sklearn_ssgraph.review import Audit

from .conftest import create_blobs, exchange_files, get_rows


@pytest.fixture
def blobs(tmp_path, monkeypatch):
    """A workspace whose predictions are about 98% correct, and the true labels."""
    monkeypatch.chdir(tmp_path)
    workspace, truth = create_blobs(tmp_path, 600, 0.28)
    with workspace:
        workspace.set_labels(dict(list(truth.items())[:30]), verified=True)
        workspace.set_labels(dict(list(truth.items())[30:60]))
        yield workspace, truth


def answer_audit(audit, get_label, n_answers=1000):
    answered = []
    while audit.status == "running" and len(answered) < n_answers:
        [path] = audit.draw_paths()
        audit.record_label(path, get_label(path))
        answered.append(path)
    return answered


def test_a_certificate_is_that_of_the_audit_on_arrays(blobs, reopen):
    workspace, truth = blobs
    frozen = get_rows(workspace)
    audit = workspace.start_audit(0.1)
    answered = answer_audit(audit, truth.get, 5)
    answered += answer_audit(reopen().start_audit(0.1), truth.get)
    assert (audit.status, audit.attempt) == ("certified", 1)
    assert min(answered) >= "0030.png"

    expected = Audit(np.zeros(600, int), np.arange(30), max_error=0.1)
    for path in answered:
        [index] = expected.draw_indices()
        expected.record_label(index, int(frozen[path][0] != truth[path]))
    assert expected.status == "certified"
    certificate = reopen().get_certificate()
    assert (certificate.n_images, certificate.n_unverified) == (600, 570)
    assert (certificate.max_error, certificate.risk) == (0.1, 0.05)
    for name in "n_draws", "n_errors", "error_bound":
        assert certificate[name] == getattr(audit, name) == getattr(expected, name)
    assert certificate.draws == [(p, frozen[p][0], truth[p]) for p in answered]
    assert get_rows(reopen()) == frozen | {p: (truth[p], "given") for p in answered}


def test_renames_merges_moves_and_new_features_keep_a_certificate(blobs, tmp_path):
    workspace, truth = blobs
    answer_audit(workspace.start_audit(0.1), truth.get)
    expected, names = get_rows(workspace), {"a": "x", "b": "c", "c": "c"}
    np.savez("noise.npz", list(truth), np.random.default_rng(0).random((600, 4)))
    workspace.set_features("noise.npz")
    workspace.rename_class("a", "x")
    workspace.rename_class("b", "c")
    (tmp_path / "blobs/0100.png").rename(tmp_path / "blobs/moved.png")
    expected["moved.png"] = expected.pop("0100.png")
    workspace.update_images()
    assert workspace.get_certificate()
    assert get_rows(workspace) == {p: (names[n], s) for p, (n, s) in expected.items()}


@pytest.mark.parametrize(
    "decide",
    [
        lambda workspace: workspace.set_labels({"0100.png": "a"}),
        lambda workspace: workspace.reject_label("0100.png", "b"),
        lambda workspace: workspace.exclude("0100.png"),
        lambda workspace: workspace.add_class("d"),
    ],
)
def test_another_decision_ends_an_audit_or_a_certificate(blobs, decide):
    workspace, truth = blobs
    audit = workspace.start_audit(0.3)
    [path] = audit.draw_paths()
    decide(workspace)
    assert (audit.status, audit.draw_paths()) == ("abandoned", [])
    with pytest.raises(ValueError, match="has ended"):
        audit.record_label(path, "a")
    workspace.undo()
    answer_audit(audit, truth.get)
    decide(workspace)
    assert workspace.get_certificate() is None
    assert [each.status for each in workspace.get_audits()] == ["certified"]
    workspace.undo()
    assert workspace.get_certificate()


def test_a_change_in_the_images_ends_a_certificate(blobs, tmp_path, reopen):
    workspace, truth = blobs
    answer_audit(workspace.start_audit(0.3), truth.get)
    path = tmp_path / "blobs/0100.png"
    for change in lambda: path.write_text("other"), path.unlink:
        change()
        assert workspace.get_certificate() is None
        assert reopen().get_certificate() is None
        path.write_text(path.name)
        assert reopen().get_certificate()


def test_failed_and_undone_audits_count_as_attempts(blobs):
    workspace, _ = blobs
    first = workspace.start_audit()
    skipped = answer_audit(first, lambda path: None)
    assert (first.status, first.n_errors) == ("failed", len(skipped))
    assert workspace.get_status().n_labeled == 60
    second = workspace.start_audit()
    assert second.draw_paths(len(skipped)) != skipped
    assert workspace.undo().kind == "start_audit"
    assert second.status == "abandoned"
    assert workspace.get_certificate() is None
    assert workspace.start_audit().attempt == 3


def test_undo_takes_back_an_answer_and_keeps_the_order(blobs):
    workspace, truth = blobs
    frozen, audit = get_rows(workspace), workspace.start_audit(0.3)
    answered = answer_audit(audit, truth.get)
    assert workspace.undo().paths == answered[-1:] == audit.draw_paths()
    assert (audit.status, workspace.get_certificate()) == ("running", None)
    assert get_rows(workspace)[answered[-1]] == frozen[answered[-1]]


def test_answers_count_in_the_drawn_order_and_only_for_drawn_images(blobs):
    workspace, truth = blobs
    workspace.exclude([path for path in truth if path >= "0500.png"])
    audit = workspace.start_audit()
    with pytest.raises(ValueError, match="a result of draw_paths"):
        audit.record_label("0001.png", "b")
    first, second, *others = audit.draw_paths(1000)
    assert len(others) == 470 - 2
    audit.record_label(second, "new")
    assert audit.n_draws == 0
    audit.record_label(first, get_rows(workspace)[first][0].upper())
    assert (audit.n_draws, audit.n_errors) == (2, 1)
    assert get_rows(workspace)[second] == ("new", "given")


def test_an_audit_follows_files_that_change_while_it_runs(blobs):
    workspace, _ = blobs
    audit, directory = workspace.start_audit(), workspace.directory
    [first] = audit.draw_paths()
    exchange_files(directory / first, directory / "0000.png")
    assert audit.draw_paths() == ["0000.png"]
    exchange_files(directory / first, directory / "0000.png")
    with pytest.raises(ValueError, match="a result of draw_paths"):
        audit.record_label("0000.png", "a")
    (directory / first).unlink()
    assert (audit.draw_paths(), audit.status) == ([], "abandoned")


def test_undoing_an_audit_restores_the_one_before(blobs):
    workspace, truth = blobs
    audit = workspace.start_audit(0.3)
    for status in "running", "certified":
        workspace.start_audit(0.01)
        workspace.undo()
        assert workspace.start_audit(0.3).attempt == 1
        assert audit.status == status
        answer_audit(audit, truth.get)
    assert workspace.get_certificate().max_error == 0.3


def test_the_draws_of_a_certificate_have_the_current_class_names(blobs):
    workspace, truth = blobs
    audit = workspace.start_audit(0.1)
    answer_audit(audit, lambda path: truth[path].upper(), 9)
    workspace.rename_class("a", "x")
    truth = {path: name.replace("a", "x") for path, name in truth.items()}
    answer_audit(audit, truth.get)
    draws = workspace.get_certificate().draws
    assert all(answer == truth[path] for path, _, answer in draws)
    assert sum(frozen != answer for _, frozen, answer in draws) == audit.n_errors


def test_a_skip_replaces_an_answer_and_its_label(blobs):
    workspace, _ = blobs
    expected, audit = get_rows(workspace), workspace.start_audit()
    paths = audit.draw_paths(1000)
    paths = [min(paths), max(paths)]  # One was labeled in bulk, and one is predicted.
    for path in paths:
        audit.record_label(path, "mistake")
    workspace.rename_class("a", "A")
    for path in paths:
        audit.record_label(path, None)
    rows = get_rows(workspace).items()
    assert {path: (label.lower(), source) for path, (label, source) in rows} == expected
    assert workspace.get_predictions().is_verified.sum() == 30


def test_an_audit_of_no_image_is_refused(labeled, photos):
    for path in photos.glob("*[a-z]0.png"):
        path.unlink()
    labeled.exclude(list(photos.iterdir()))
    with pytest.raises(ValueError, match="No image has a label to audit"):
        labeled.start_audit()
    assert not labeled.get_audits()
