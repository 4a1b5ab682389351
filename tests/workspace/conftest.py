"""Small workspaces, and the fixtures that are shared with the command's tests."""

from contextlib import ExitStack

import numpy as np
import pytest

from sklearn_ssgraph.workspace import Workspace, _analysis

from ..cli.conftest import COLORS, photos, run_command  # noqa: F401


@pytest.fixture
def analyzed_matrices(monkeypatch):
    """A list that receives the feature matrix of each analysis."""
    matrices, original = [], _analysis.analyze_samples
    monkeypatch.setattr(
        _analysis,
        "analyze_samples",
        lambda X, *args: matrices.append(X) or original(X, *args),
    )
    return matrices


@pytest.fixture
def options(tmp_path):
    """The keyword arguments that keep a workspace out of the user's cache."""
    return {"cache_directory": tmp_path / "cache"}


@pytest.fixture
def workspace(photos, options):  # noqa: F811
    """The workspace w.ssgraph of the photos, with colour features and no label."""
    with Workspace.create(
        "w.ssgraph", photos, "color", random_state=0, **options
    ) as workspace:
        yield workspace


@pytest.fixture
def labeled(workspace):
    """`workspace`, with a label for red0.png, green0.png and blue0.png."""
    for name in COLORS:
        workspace.set_labels({f"{name}0.png": name})
    return workspace


@pytest.fixture
def reopen(options):
    """A function that opens w.ssgraph as a new process would."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(
            Workspace.open("w.ssgraph", *args, **options | kwargs)
        )


def get_rows(workspace):
    """Return the label and the source by path."""
    result = workspace.get_predictions()
    return dict(
        zip(result.path, zip(result.label, result.source, strict=True), strict=True)
    )


def get_given(workspace):
    rows = get_rows(workspace).items()
    return {path: label for path, (label, source) in rows if source == "given"}


def get_color(path):
    """Return the true class of a file of `photos`."""
    return next(name for name in COLORS if name in path.rpartition("/")[2])


def exchange_files(first, second):
    temporary = first.rename(first.with_suffix(".tmp"))
    second.rename(first)
    temporary.rename(second)


def create_blobs(directory, n_images, spread=0.3, **kwargs):
    """Return a workspace of tiny files with vectors in 3 classes, and the truth."""
    rng, images = np.random.default_rng(0), directory / "blobs"
    images.mkdir()
    truth = {f"{i:04}.png": "abc"[i % 3] for i in range(n_images)}
    for path in truth:
        (images / path).write_text(path)
    X = np.eye(3, 8)[np.arange(n_images) % 3] + rng.normal(0, spread, (n_images, 8))
    np.savez(features := directory / "blobs.npz", paths=list(truth), features=X)
    kwargs = {"cache_directory": directory / "cache", "random_state": 0} | kwargs
    return Workspace.create(directory / "w.ssgraph", images, features, **kwargs), truth
