"""`find_outliers`, on planted outliers and on clean collections."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import sklearn_ssgraph as ssg
from sklearn_ssgraph._neighbors import NeighborIndex, PartialWhitening
from sklearn_ssgraph._utils.parallel import Workers
from sklearn_ssgraph.datasets import load_image_folder
from sklearn_ssgraph.review import find_outliers
from sklearn_ssgraph.workspace._analysis import analyze_samples

VIEWS = [slice(0, None, 2), slice(1, None, 2)]
MODELS = {
    "auto": ssg.AutoGraphClassifier(),
    "classifier": ssg.GFHFClassifier(),
    "multi-graph": ssg.MultiGraphClassifier(VIEWS),
    "builder": ssg.RankKNNGraph(),
    "pipeline": ssg.Pipeline([ssg.KNNGraph(metric="cosine"), ssg.PoissonClassifier()]),
    "network": ssg.SimilarityNetwork(ssg.RankKNNGraph()),
    "network of a pipeline": ssg.SimilarityNetwork(
        ssg.Pipeline(["passthrough", ssg.CombinedGraph(VIEWS)])
    ),
}


def make_embeddings(sizes):
    """Return unit vectors in nearly orthogonal classes, with a cosine of 0.6 within."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(len(sizes), 256)).repeat(sizes, axis=0)
    return normalize(X + 0.8 * rng.normal(size=X.shape))


def list_outliers(X, **params):
    return sorted(find_outliers(ssg.KNNGraph(1, **params).fit(X)))


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_each_kind_of_model(model):
    X = make_embeddings([100, 100, 1, 1, 6])
    y = np.full(len(X), -1)
    y[[0, 1, 100, 101]] = 0, 0, 1, 1
    assert sorted(find_outliers(model.fit(X, y))) == list(range(200, 208))
    clean = find_outliers(model.fit(X[:200], y[:200]))
    assert_array_equal(clean, np.empty(0, np.intp), strict=True)


@pytest.mark.parametrize("are_similar", [False, True])
@pytest.mark.parametrize(("n_inliers", "n_outliers"), [(17, 1), (18, 2), (90, 10)])
def test_a_tenth_of_the_samples(n_inliers, n_outliers, are_similar):
    sizes = [n_outliers] if are_similar else [1] * n_outliers
    assert list_outliers(make_embeddings([*sizes, n_inliers])) == [*range(n_outliers)]


def test_small_class_is_no_outlier():
    assert not list_outliers(make_embeddings([500, 20]))


@pytest.mark.parametrize("metric", ["l1", "l2", "sqeuclidean", "chi2"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_farthest_first(metric, convert):
    X = np.random.default_rng(0).random((300, 3))
    X[[5, 200, 100]] = [[3], [9], [6]]
    outliers = find_outliers(ssg.KNNGraph(metric=metric).fit(convert(X)))
    assert outliers.tolist() == [200, 100, 5]


@pytest.mark.parametrize("n_features", [1, 2, 10, 50, 400])
def test_gaussian_clusters_are_clean(n_features):
    X = make_blobs(600, n_features, random_state=0)[0]
    assert not list_outliers(X)
    assert len(list_outliers(np.random.default_rng(0).normal(size=X.shape))) <= 3


def test_digits_are_clean():
    assert not list_outliers(load_digits().data)


def test_duplicates_count_once():
    X = make_embeddings([1, 100])
    assert list_outliers(X.repeat([15] + [3] * 100, axis=0)) == [*range(15)]
    assert list_outliers(X.repeat([1, 500] + [1] * 99, axis=0)) == [0]
    assert not list_outliers(X.repeat([500] + [1] * 100, axis=0))  # They are the norm.


@pytest.mark.parametrize(
    "X",
    [np.ones((50, 40)), np.eye(50), [[0], [1], [900]]],
    ids=["equal", "eye", "tiny"],
)
def test_degenerate_input(X):
    assert not list_outliers(X)


@pytest.mark.parametrize("builder_class", [ssg.KNNGraph, ssg.RankKNNGraph])
def test_precomputed_distances(builder_class):
    X = make_embeddings([1, 4, 100, 100])
    builder = builder_class(metric="precomputed")
    outliers = find_outliers(builder.fit(cdist(X, X)))
    assert sorted(outliers[:5]) == [*range(5)]
    assert len(outliers) <= 7


def test_precomputed_graph():
    X = np.append([500, 501], np.arange(60))[:, None]
    y = np.append(np.full(60, -1), [0, 1])
    model = ssg.LGCClassifier(graph="precomputed")
    assert find_outliers(model.fit(ssg.KNNGraph(4).fit_transform(X), y)).tolist() == [
        0,
        1,
    ]


def test_errors():
    for model in ssg.KNNGraph(), ssg.SimilarityNetwork(), ssg.AutoGraphClassifier():
        with pytest.raises(NotFittedError):
            find_outliers(model)
    with pytest.raises(
        ValueError, match="must be a fitted classifier or graph builder"
    ):
        find_outliers(LogisticRegression())


@pytest.mark.parametrize("n_features", [5, 256])
def test_whitening_reconstructs_distances_and_cosines(n_features):
    X = make_embeddings([10, 10])[:, :n_features]
    whitening = PartialWhitening(X, np.random.default_rng(0), Workers())
    rows = whitening.reconstruct_rows(whitening.transform(X, Workers()))
    assert_allclose(cdist(rows, rows), cdist(X, X), atol=1e-6)
    if whitening.is_angular:
        assert_allclose(rows @ rows.T, X @ X.T, atol=1e-6)


def draw_invoice(seed):
    rng, page = np.random.default_rng(seed), Image.new("RGB", (620, 877), "white")
    lines = [f"Item {n}    {n / 700:.2f}" for n in rng.integers(10**6, size=8 + seed)]
    text = "\n".join([f"INVOICE {seed}", *lines])
    ImageDraw.Draw(page).text((50, 40), text, "black", font_size=20, spacing=20)
    return np.asarray(page)


@pytest.fixture(scope="module")
def photographs(data, embed_images):
    """The embeddings of 400 pets and of other images, and the pets' breeds."""
    pets = load_image_folder(data / "pets")
    rows = np.random.default_rng(0).choice(len(pets.paths), 400, replace=False)
    return {
        "pets": embed_images(pets.paths[rows]),
        "breeds": pets.target[rows],
        "waste": embed_images(load_image_folder(data / "trashnet").paths[::550]),
        "motorbikes": embed_images(load_image_folder(data / "vehicles").paths[-3:]),
        "invoices": embed_images([draw_invoice(seed) for seed in range(6)]),
    }


@pytest.mark.parametrize(
    ("n_pets", "kind", "n_outliers"),
    [
        (400, "waste", 0),
        (55, "waste", 5),
        (18, "waste", 1),
        (400, "motorbikes", 3),
        (400, "invoices", 6),
    ],
)
def test_other_images_among_pets(photographs, n_pets, kind, n_outliers):
    X = np.vstack([photographs[kind][:n_outliers], photographs["pets"][:n_pets]])
    outliers = list_outliers(X)
    assert outliers[:n_outliers] == [*range(n_outliers)]
    assert len(outliers) - n_outliers <= np.ceil(0.005 * n_pets)


def test_label_command_lists_only_the_invoices_as_novel(photographs):
    labels = [str(breed) for breed in photographs["breeds"][:120]] + [""] * 286
    X = np.vstack([photographs["pets"], photographs["invoices"]])
    novel = analyze_samples(X, labels)["novel_indices"]
    assert set(novel) >= set(range(400, 406))
    assert len(novel) <= 6 + 0.02 * 400


def test_structural_graph(data):
    views = load_image_folder(data / "coil20").paths[:144]
    others = load_image_folder(data / "vehicles").paths[-3:]
    assert not len(find_outliers(ssg.SimilarityNetwork().fit(views)))
    network = ssg.SimilarityNetwork().fit([*others, *views])
    assert sorted(find_outliers(network)) == [0, 1, 2]


def test_auto_classifier_needs_no_second_search(monkeypatch):
    X = make_embeddings([1, 6, 100, 100])
    model = ssg.AutoGraphClassifier().fit(X, [-1] * 106 + [0, 1] + [-1] * 99)
    query = NeighborIndex.query

    def query_few_rows(self, rows, *arguments):
        assert rows is not None
        assert len(rows) < 20
        return query(self, rows, *arguments)

    monkeypatch.setattr(NeighborIndex, "query", query_few_rows)
    assert sorted(find_outliers(model)) == [*range(7)]
