"""Searches and analyses of a workspace."""

import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.distance import cdist
from skimage import data

from sklearn_ssgraph import review
from sklearn_ssgraph.network import compute_layout
from sklearn_ssgraph.workspace import Explorer, Workspace, _duplicates, _explorer

from .conftest import create_blobs, get_color


@pytest.fixture
def blobs(tmp_path):
    """An explorer of 90 vectors in 3 clusters, and their true labels."""
    workspace, truth = create_blobs(tmp_path, 90, spread=0.08, auto_update=False)
    with workspace:
        update_workspace(workspace)
        yield Explorer(workspace), truth


@pytest.fixture
def call_counts(monkeypatch):
    """The number of calls of each analysis that does not depend on labels."""
    counts = Counter()

    def count_calls(module, name):
        original = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *args: counts.update([name]) or original(*args)
        )

    for name in "embed_graph", "fit_network", "find_duplicate_ids":
        count_calls(_explorer, name)
    count_calls(review, "find_outliers")
    count_calls(Workspace, "get_features")
    return counts


def update_workspace(workspace):
    workspace.update_images()
    workspace.update_features()
    workspace.update_model()


def create_explorer(directory, X):
    """Return an explorer of the rows of `X`, which are named 0.png, 1.png and so on."""
    (images := directory / "images").mkdir()
    for path in (paths := [f"{i}.png" for i in range(len(X))]):
        (images / path).write_text(path)
    np.savez(features := directory / "X.npz", paths=paths, features=X)
    file, cache = directory / "w.ssgraph", directory / "cache"
    return Explorer(Workspace.create(file, images, features, cache_directory=cache))


def run_queries(explorer, source, sink):
    """Return all the paths in the result of each query."""
    return {
        "issues": explorer.find_label_issues(),
        "novel": explorer.find_novel_images(),
        "duplicates": list(chain(*explorer.find_duplicates())),
        "groups": list(chain(*explorer.find_groups())),
        "similar": explorer.find_similar(source, 1000),
        "labeled": explorer.find_nearest_labeled(source),
        "path": explorer.find_path(source, sink),
        "layout": explorer.compute_layout().path.tolist(),
    }


def test_results_are_empty_without_features(photos, options):
    with Workspace.create(
        "w.ssgraph", photos, "color", auto_update=False, **options
    ) as workspace:
        explorer = Explorer(workspace)
        assert explorer.compute_layout().coordinates.shape == (0, 2)
        workspace.update_images()
        workspace.set_labels({"red0.png": "red"})
        assert not any(run_queries(explorer, "red0.png", "red1.png").values())
        assert explorer.search_text("red") == []


def test_groups_and_neighbors_need_no_labels(blobs):
    explorer, truth = blobs
    groups = explorer.find_groups()
    assert sorted(chain(*groups)) == list(truth)
    assert sorted("".join({truth[p] for p in group}) for group in groups) == list("abc")
    assert len(explorer.find_groups(resolution=20)) > 3
    assert {truth[path] for path in explorer.find_similar("0000.png", 20)} == {"a"}
    assert explorer.find_label_issues() == explorer.find_novel_images() == []


def test_similar_images_are_in_order_of_distance(blobs):
    explorer, _ = blobs
    model = explorer.workspace.get_model()
    points = model.estimator.graph_state_.views[0].features
    expected = model.path[cdist(points[[5]], points)[0].argsort()[1:]].tolist()
    for n in 1, 7, 1000:
        assert explorer.find_similar(model.path[5], n) == expected[:n]


def test_nearest_labeled_follow_the_decisions_without_a_fit(blobs):
    explorer, truth = blobs
    labels = dict(list(truth.items())[:18])
    explorer.workspace.set_labels(labels)
    similar = [path for path in explorer.find_similar("0000.png", 90) if path in labels]
    same = [path for path in similar if truth[path] == "a"]
    others = [path for path in similar if truth[path] != "a"]
    assert explorer.find_nearest_labeled("0000.png") == same[:4] + others[:2]
    assert explorer.find_nearest_labeled("0000.png", 12) == same + others[:7]
    explorer.workspace.update_model()
    nearest = explorer.find_nearest_labeled("0040.png")
    assert [truth[path] == "b" for path in nearest] == [True] * 4 + [False] * 2


def test_a_corrected_label_is_no_issue_even_before_the_next_fit(blobs):
    explorer, truth = blobs
    explorer.workspace.set_labels(dict(list(truth.items())[:30]) | {"0003.png": "b"})
    explorer.workspace.update_model()
    assert explorer.find_label_issues() == ["0003.png"]
    explorer.workspace.set_labels({"0003.png": "a"})
    assert explorer.find_label_issues() == []
    explorer.workspace.undo()
    assert explorer.find_label_issues() == ["0003.png"]


def test_identical_files_with_different_labels_are_issues(workspace, photos):
    shutil.copy(photos / "red0.png", photos / "copy.png")
    workspace.update_images()
    workspace.set_labels({"red0.png": "red", "copy.png": "blue", "blue0.png": "blue"})
    assert sorted(Explorer(workspace).find_label_issues()) == ["copy.png", "red0.png"]


def test_novel_images_are_of_the_class_without_a_label(blobs):
    explorer, truth = blobs
    labels = {path: name for path, name in list(truth.items())[:45] if name != "c"}
    explorer.workspace.set_labels(labels)
    explorer.workspace.update_model()
    novel = explorer.find_novel_images()
    assert {truth[path] for path in novel[:30]} == {"c"}
    explorer.workspace.set_labels({novel[0]: "c"})
    assert explorer.find_novel_images() == novel[1:]


def test_an_outlier_is_novel_without_any_label(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 4))
    X[7] = 15
    explorer = create_explorer(tmp_path, X)
    with explorer.workspace:
        assert explorer.find_novel_images() == ["7.png"]


def test_path_follows_a_curve(tmp_path):
    angles = np.linspace(0, 5, 60)
    explorer = create_explorer(tmp_path, np.c_[np.cos(angles), np.sin(angles)])
    with explorer.workspace:
        steps = [int(path[:-4]) for path in explorer.find_path("3.png", "50.png")]
        assert explorer.find_path("3.png", "3.png") == ["3.png"]
    assert (steps[0], steps[-1]) == (3, 50)
    assert set(np.diff(steps)) <= {1, 2, 3}


def test_text_search_ranks_by_the_cosine_of_the_first_columns(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    angles = rng.permutation(np.linspace(0.5, 2.5, 30))
    X = np.c_[np.cos(angles), np.sin(angles), rng.normal(size=30)]
    explorer = create_explorer(tmp_path, X * rng.uniform(1, 9, (30, 1)))
    with explorer.workspace as workspace:
        with pytest.raises(ValueError, match="no text encoder"):
            explorer.search_text("a dog")
        monkeypatch.setattr(workspace, "encode_text", lambda _: np.eye(1, 2, 0, "f4"))
        expected = [f"{i}.png" for i in angles.argsort()]
        assert explorer.search_text("a dog", 10) == expected[:10]
        workspace.exclude(expected[0])
        monkeypatch.setattr(workspace, "get_features", None)
        assert explorer.search_text("a dog", 10) == expected[1:11]


def test_duplicates_start_with_the_largest_and_omit_links(workspace, photos):
    cat = Image.fromarray(data.chelsea())
    cat.resize((225, 150)).save(photos / "cat-small.png")
    cat.save(photos / "cat.jpg", quality=90)
    (photos / "cat-link.jpg").symlink_to("cat.jpg")
    (photos / "red-link.png").symlink_to("red0.png")
    shutil.copy(photos / "blue0.png", photos / "copy.png")
    workspace.update_images()
    explorer = Explorer(workspace)
    expected = [["blue0.png", "copy.png"], ["cat.jpg", "cat-small.png"]]
    assert sorted(explorer.find_duplicates()) == expected
    (photos / "copy.png").unlink()
    (photos / "copy.png").symlink_to("blue0.png")
    assert explorer.find_duplicates() == expected[1:]
    workspace.exclude("cat-small.png")
    assert explorer.find_duplicates() == []


def test_duplicates_need_the_directory(workspace, photos):
    photos.rename("unmounted")
    with pytest.warns(UserWarning, match="keeps the images"):
        workspace.update_images()
    with pytest.raises(FileNotFoundError, match="Restore them"):
        Explorer(workspace).find_duplicates()
    assert get_color(Explorer(workspace).find_similar("red0.png", 1)[0]) == "red"


def test_object_level_uses_the_stored_embeddings(photos, options, monkeypatch):
    paths = sorted(path.name for path in photos.iterdir())
    X = np.random.default_rng(0).normal(size=(len(paths), 400))
    X[paths.index("red2.png"), -384:] = X[paths.index("red7.png"), -384:]
    np.savez("X.npz", paths=paths, features=X)
    with Workspace.create("w.ssgraph", photos, "X.npz", **options) as workspace:
        monkeypatch.setattr(_duplicates, "DINOV2", workspace.get_status().features)
        explorer = Explorer(workspace)
        assert explorer.find_duplicates() == []
        sets = explorer.find_duplicates("object")
    assert list(map(sorted, sets)) == [["red2.png", "red7.png"]]


def test_missing_and_excluded_images_are_omitted(labeled, photos):
    explorer = Explorer(labeled)
    labeled.set_labels({"red1.png": "red", "red2.png": "red"})
    assert "red1.png" in explorer.find_nearest_labeled("red0.png")
    for name in "red1.png", "red3.png":
        (photos / name).unlink()
    labeled.update_images()
    labeled.exclude("red2.png")
    results = run_queries(explorer, "red0.png", "blue0.png")
    expected = {path.name for path in photos.iterdir()} - {"red2.png"}
    assert set(chain(*results.values())) == set(results["layout"]) == expected
    assert set(results["groups"]) == {"red0.png", *results["similar"]} == expected
    assert get_color(explorer.find_similar("red2.png", 1)[0]) == "red"


def test_a_stale_model_omits_new_images_and_follows_moved_ones(labeled, photos, reopen):
    update_workspace(workspace := reopen(auto_update=False))
    explorer = Explorer(workspace)
    Image.new("RGB", (24, 24), "red").save(photos / "new.png")
    (photos / "red1.png").rename(photos / "moved.png")
    workspace.update_images()
    results = run_queries(explorer, "red0.png", "new.png")
    assert "moved.png" in set(results["layout"]) & set(results["similar"])
    assert not {"new.png", "red1.png"} & set(chain(*results.values()))
    assert explorer.find_similar("new.png") == results["path"] == []
    update_workspace(workspace)
    assert "new.png" in explorer.compute_layout().path
    assert explorer.find_path("red0.png", "new.png")[-1] == "new.png"


def test_only_new_images_repeat_the_label_independent_analyses(
    workspace, photos, call_counts
):
    explorer = Explorer(workspace)
    run_queries(explorer, "red0.png", "blue0.png")
    assert list(call_counts.values()) == [1] * 5
    workspace.set_labels({"red0.png": "red", "blue0.png": "blue"})
    workspace.exclude("red1.png")
    run_queries(explorer, "red2.png", "blue0.png")
    assert list(call_counts.values()) == [1] * 5
    Image.new("RGB", (24, 24), "red").save(photos / "new.png")
    workspace.update_images()
    run_queries(explorer, "red0.png", "blue0.png")
    assert list(call_counts.values()) == [2] * 5


def test_layout_from_a_subprocess_is_that_of_the_model_and_is_cached(
    blobs, monkeypatch
):
    explorer, _ = blobs
    model = explorer.workspace.get_model()
    monkeypatch.setattr(_explorer, "MAX_IN_PROCESS_SAMPLES", 10)
    layout = explorer.compute_layout()
    assert_array_equal(layout.path, model.path)
    assert_array_equal(layout.image_id, model.image_id)
    assert_allclose(layout.coordinates, compute_layout(model.estimator), atol=1e-6)
    monkeypatch.setattr(_explorer, "run_in_subprocess", None)
    cached = Explorer(explorer.workspace).compute_layout()
    assert_array_equal(cached.coordinates, layout.coordinates)


def test_a_running_layout_is_shared_and_blocks_no_other_query(blobs, monkeypatch):
    explorer, _ = blobs
    started, released, calls = threading.Event(), threading.Event(), []

    def embed_graph(graph, rng):
        calls.append(started.set())
        assert released.wait(30)
        return rng.random((90, 2))

    monkeypatch.setattr(_explorer, "embed_graph", embed_graph)
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(explorer.compute_layout) for _ in range(2)]
        assert started.wait(30)
        explorer.workspace.exclude("0001.png")
        assert len(explorer.find_similar("0000.png", 5)) == 5
        released.set()
    assert [len(future.result().path) for future in futures] == [89, 89]
    assert len(calls) == 1


@pytest.mark.parametrize("n_images", [1, 2, 3])
def test_tiny_collections(tmp_path, n_images):
    explorer = create_explorer(tmp_path, np.eye(n_images, 4))
    with explorer.workspace:
        results = run_queries(explorer, "0.png", f"{n_images - 1}.png")
    assert len(results["similar"]) == n_images - 1
    assert len(results["layout"]) == len(results["groups"]) == n_images * (n_images > 1)


def test_invalid_arguments_are_named(blobs):
    explorer, _ = blobs
    calls = {
        "workspace": lambda: Explorer("w.ssgraph"),
        "path='absent.png'": lambda: explorer.find_similar("absent.png"),
        "sink=''": lambda: explorer.find_path("0000.png", ""),
        "n=0": lambda: explorer.find_nearest_labeled("0000.png", 0),
        "text": lambda: explorer.search_text(" "),
        "level": lambda: explorer.find_duplicates("exact"),
        "resolution": lambda: explorer.find_groups(-1),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
