"""`find_duplicates` at the level "object"."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

from sklearn_ssgraph.review import find_duplicates
from sklearn_ssgraph.review._image_duplicates._objects import (
    MAX_SET_SIZE,
    merge_by_average_linkage,
)

RED, GREEN, GRAY, BLUE = (200, 40, 40), (40, 200, 40), (128, 128, 128), (30, 30, 160)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_images(rng, n_images, color=RED, background=GRAY):
    """Return noisy squares on a background, of which no two are copies."""
    pixels = np.full((n_images, 24, 24, 3), background, float)
    pixels[:, 6:18, 6:18] = color
    noise = rng.normal(0, 8, (n_images, 6, 6, 1)).repeat(4, axis=1).repeat(4, axis=2)
    return list((pixels + noise).clip(0, 255).astype(np.uint8))


def make_embeddings(rng, n_images, distance, center=0):
    """Return vectors about the axis `center`, whose cosine distances are `distance`."""
    X = rng.normal(0, np.sqrt(distance / 384), (n_images, 384))
    X[:, center] = np.sqrt(1 - distance)
    return X


def find_sets(images, X=None):
    return [rows.tolist() for rows in find_duplicates(images, "object", embeddings=X)]


def test_embedding_foreground_and_scene_must_all_agree(rng):
    images = make_images(rng, 3) + make_images(rng, 1, color=GREEN)
    images += make_images(rng, 1, background=BLUE)
    X = make_embeddings(rng, 5, 0.1)
    X[2] = make_embeddings(rng, 1, 0.1, center=1)
    assert find_sets(images, X) == [[0, 1]]


def test_copies_stay_together_whatever_their_embeddings(rng):
    images = make_images(rng, 2)
    X = np.vstack([make_embeddings(rng, 2, 0.1), -np.eye(1, 384)])
    assert find_sets([*images, np.rot90(images[0])], X) == [[0, 1, 2]]
    assert find_sets([images[0], images[0]], X[1:]) == [[0, 1]]


def test_similar_images_form_bounded_sets_in_any_order(rng):
    images, X = make_images(rng, 250), make_embeddings(rng, 250, 0.2)
    sets = find_sets(images, X)
    assert MAX_SET_SIZE / 2 < len(sets[0]) <= MAX_SET_SIZE
    reversed_sets = find_sets(images[::-1], X[::-1])
    assert {frozenset(249 - i for i in rows) for rows in reversed_sets} == set(
        map(frozenset, sets)
    )


def test_unrelated_images_change_no_set(rng):
    images, X = make_images(rng, 150), make_embeddings(rng, 150, 0.2)
    others = make_embeddings(rng, 200, 0.9, center=1)
    actual = find_sets(images + make_images(rng, 200), np.vstack([X, others]))
    assert actual == find_sets(images, X)


def test_long_sequence_and_another_view_are_one_set(rng):
    angles = np.linspace(0, 3, 3 * MAX_SET_SIZE)
    X = np.pad(np.c_[np.cos(angles), np.sin(angles)], [(0, 0), (0, 382)])
    X[0, 2] = 0.7
    assert find_sets(make_images(rng, len(X)), X) == [list(range(len(X)))]


def test_copies_do_not_count_towards_the_size_limit(rng):
    images, X = make_images(rng, 3), make_embeddings(rng, 3, 0.2)
    rows = [0] * 300 + [1, 2]
    assert find_sets([images[i] for i in rows], X[rows]) == [list(range(302))]


def test_average_linkage_matches_scipy(rng):
    points = np.repeat(np.eye(3), 8, axis=0) + rng.normal(0, 0.15, (24, 3))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    edges = [(a, b, 9 - distances[a, b]) for a in range(24) for b in range(a)]
    expected = fcluster(linkage(squareform(distances), "average"), 3, "maxclust")
    actual = merge_by_average_linkage(edges, [1] * 24, 8)
    assert adjusted_rand_score(expected, actual) == 1


def test_views_of_real_objects(data, require_model):
    require_model("facebook/dinov2-small")
    names, angles = ["apple1", "cow1", "cup1"], ["090-000", "090-022", "090-045"]
    paths = [
        data / f"eth80/{x[:-1]}/{x}-{angle}.jpg" for x in names for angle in angles
    ]
    paths += sorted(data.glob("pets/*/*"))[:40:10]
    assert find_duplicates(paths) == []
    assert find_sets(paths) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
