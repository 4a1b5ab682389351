"""Outliers, groups and paths on photographs: ``python -m benchmarks.exploration``."""

import sys
from itertools import product

import numpy as np
from PIL import Image, ImageDraw
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_mutual_info_score

import sklearn_ssgraph as ssg
from sklearn_ssgraph.review import find_outliers
from sklearn_ssgraph.workspace._analysis import analyze_samples

from .data import load_collection, load_embeddings
from .features import load_features
from .harness import Rows, report_table
from .networks import N_VIEWS, wrap_offsets

# The number of images in a collection, and the number of draws of each kind.
N_DRAWS = {20: 40, 50: 20, 100: 12, 400: 6, 3000: 1}
# The sources of outliers. No class of these also occurs in the collection.
OUTLIER_SOURCES = {
    "pets": ("trashnet", "motorbikes", "invoices", "coil20"),
    "trashnet": ("pets", "motorbikes"),
    "eth80": ("pets", "trashnet", "motorbikes", "invoices"),
}
# Only every n-th image of these collections is embedded.
STEPS = {"coil20": 18}
COIL20_OBJECTS = (1, 3, 5, 6, 9), (1, 2, 3, 4, 5)


def draw_invoice(seed: int) -> np.ndarray:
    """Return a page of random items and prices."""
    rng, page = np.random.default_rng(seed), Image.new("RGB", (620, 877), "white")
    lines = [f"Item {n}    {n / 700:.2f}" for n in rng.integers(10**6, size=8 + seed)]
    text = "\n".join([f"INVOICE {seed}", *lines])
    ImageDraw.Draw(page).text((50, 40), text, "black", font_size=20, spacing=20)
    return np.asarray(page)


def _load_collection_features(name: str) -> tuple[np.ndarray, np.ndarray]:
    return load_features(name, step=STEPS.get(name, 1))


def _load_outlier_source(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "invoices":
        images = list(map(draw_invoice, range(10)))
        return ssg.PretrainedEmbedding().fit_transform(images), np.zeros(10)
    if name == "motorbikes":
        paths = load_collection("vehicles").paths[-50:]
        return load_embeddings(paths, ssg.PretrainedEmbedding()), np.zeros(50)
    return _load_collection_features(name)


def _list_outliers(X: np.ndarray) -> np.ndarray:
    return find_outliers(ssg.KNNGraph(1, connect=False).fit(X))


def generate_outlier_rows() -> Rows:
    names = set().union(*OUTLIER_SOURCES.values())
    sources = {name: _load_outlier_source(name) for name in names}
    for name, source_names in OUTLIER_SOURCES.items():
        X_all, rng, cells = (
            _load_collection_features(name)[0],
            np.random.default_rng(20),
            [],
        )
        for size, n_draws in N_DRAWS.items():
            # The largest size takes all images of a clean collection.
            n_clean = size if size < max(N_DRAWS) else len(X_all)
            false_rates, recalls = [], []
            for _ in range(n_draws):
                X = rng.permutation(X_all)[:n_clean]
                false_rates.append(len(_list_outliers(X)) / len(X))
                for source_name, is_one_class in product(source_names, (False, True)):
                    pool, y = sources[source_name]
                    pool = pool[y == rng.choice(y)] if is_one_class else pool
                    count = rng.integers(1, min(10, size // 10) + 1)
                    planted = np.vstack([rng.permutation(pool)[:count], X[count:size]])
                    recalls += list(np.isin(range(count), _list_outliers(planted)))
            cells.append(f"{np.mean(recalls):.0%} / {np.mean(false_rates):.2%}")
        yield name, *cells


def _load_group_collections() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    names = "pets", "trashnet", "eth80", "plankton", "cifar100"
    collections = {name: _load_collection_features(name) for name in names}
    (X, y), rng = collections["trashnet"], np.random.default_rng(20)
    rows = np.hstack([rng.permutation(np.flatnonzero(y == c))[:80] for c in range(5)])
    collections["5 × 80 of trashnet"] = X[rows], y[rows]
    X, y = collections["plankton"]
    collections["2,000 of plankton"] = X[::3], y[::3]
    return collections


def generate_group_rows() -> Rows:
    for name, (X, y) in _load_group_collections().items():
        groups = ssg.SimilarityNetwork(ssg.RankKNNGraph()).fit(X).groups_
        command_groups = np.empty(len(X), int)
        for label, members in enumerate(analyze_samples(X, None)["groups"]):
            command_groups[members] = label
        kmeans = KMeans(len(set(y)), n_init=3, random_state=0).fit_predict(X)
        hdbscan = HDBSCAN(copy=True, algorithm="brute").fit_predict(X.astype(float))
        scores = (
            f"{adjusted_mutual_info_score(y, labels):.3f}"
            for labels in (groups, command_groups, kmeans, hdbscan)
        )
        largest = f"{np.bincount(groups).max() / len(y):.0%}"
        yield name, len(set(y)), groups.max() + 1, largest, *scores


def _evaluate_paths(network: ssg.SimilarityNetwork, method: str) -> str:
    """Return how many quarter turns have no jump, and neither a jump nor a detour."""
    results = []
    for source in range(len(network.groups_)):
        first_view = source - source % N_VIEWS
        sink = first_view + (source + N_VIEWS // 4) % N_VIEWS
        path = network.path(source, sink, method)
        steps = wrap_offsets(np.diff(path)) * 360 / N_VIEWS
        is_gradual = len(set(path // N_VIEWS)) == 1 and abs(steps).max() <= 30
        results.append((is_gradual, is_gradual and steps.min() > 0))
    return "{:.1%} / {:.1%}".format(*np.mean(results, axis=0))


def generate_path_rows() -> Rows:
    views = load_collection("coil20").paths.reshape(-1, N_VIEWS)
    for objects in COIL20_OBJECTS:
        paths = views[np.subtract(objects, 1)].ravel()
        X = load_embeddings(paths, ssg.PretrainedEmbedding())
        for title, network in (
            ("structural", ssg.SimilarityNetwork().fit(paths)),
            ("embedding", ssg.SimilarityNetwork(ssg.RankKNNGraph()).fit(X)),
        ):
            cells = (_evaluate_paths(network, each) for each in ("shortest", "tree"))
            yield ", ".join(map(str, objects)), title, *cells


TABLES = {
    "outliers": (
        ("Collection", "20", "50", "100", "400", "All"),
        generate_outlier_rows,
    ),
    "groups": (
        (
            "Collection",
            "Classes",
            "Groups",
            "Largest",
            "``groups_``",
            "``explore``",
            "k-means",
            "HDBSCAN",
        ),
        generate_group_rows,
    ),
    "paths": (("Objects", "Graph", "shortest", "tree"), generate_path_rows),
}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        header, generate_rows = TABLES[table]
        report_table(f"exploration-{table}", header, generate_rows())
