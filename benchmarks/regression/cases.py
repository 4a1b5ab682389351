"""The table of cases. Every public name must occur in the name of a case."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

import sklearn_ssgraph as ssg
from sklearn_ssgraph import (
    AutoGraphClassifier,
    ColorHistogram,
    CombinedGraph,
    ContextDistance,
    DenseSIFTBoF,
    DRClassifier,
    GFHFClassifier,
    HOGTransformer,
    KeypointBoF,
    KNNGraph,
    LGCClassifier,
    MultiGraphClassifier,
    Pipeline,
    PoissonClassifier,
    QCClassifier,
    RankKNNGraph,
    SimilarityNetwork,
    StructuralSimilarityGraph,
    datasets,
    metrics,
    plotting,
    review,
)
from sklearn_ssgraph.model_selection import (
    LabeledKFold,
    TransductiveSearchCV,
    mask_labels,
)

from . import calls
from .inputs import DATA_DIRECTORY, load_dataset

METRICS = "l1", "l2", "sqeuclidean", "chi2", "cosine", "context"
COLUMN_VIEWS = [slice(0, 10), slice(10, None)]
IMAGE_VIEWS = [("hog", HOGTransformer(size=32)), ("color", ColorHistogram())]
STRUCTURAL_GRAPH = StructuralSimilarityGraph(
    4, size=64, step=12, bin_size=4, n_trials=20
)


class Case(NamedTuple):
    """A name, and a function that prepares the input and returns the calls."""

    name: str
    make_calls: Callable[[], calls.Calls]


def _describe(estimator: BaseEstimator) -> str:
    return " ".join(estimator.__repr__(N_CHAR_MAX=10_000).split())


def _make_cases(
    make_calls: Callable,
    estimator: BaseEstimator,
    *dataset_names: str,
    prefix: str = "",
) -> Iterator[Case]:
    """Yield a case for each dataset, named after `estimator` and the dataset."""
    for name in dataset_names:
        case_name = f"{prefix} {_describe(estimator)} on {name}".lstrip()
        yield Case(case_name, partial(make_calls, estimator, name))


def _make_call_case(
    name: str, function: Callable, *arguments: Any, **options: Any
) -> Case:
    return Case(name, lambda: {"call": partial(function, *arguments, **options)})


def _list_descriptor_cases() -> Iterator[Case]:
    cases = partial(_make_cases, calls.call_transformer, prefix="descriptor")
    for descriptor in (
        ssg.GistTransformer(),
        ssg.TPLBPTransformer(),
        HOGTransformer(),
        ssg.PHOGTransformer(),
        ColorHistogram(),
        DenseSIFTBoF(50),
        KeypointBoF(n_words=50),
        ssg.SelfSimilarityBoF(50),
    ):
        yield from cases(descriptor, "pets", "grey floats")
    for descriptor in (
        ssg.GistTransformer(size=64, pixel_range=(0, 300)),
        ssg.TPLBPTransformer(cell_size=34, radius=3, tau=5),
        HOGTransformer(size=64, block_size=3, n_bins=6),
        ssg.PHOGTransformer(12, levels=2, signed=False),
        ColorHistogram(4, levels=2, power=1),
        DenseSIFTBoF(1200, levels=2, size=96, bin_size=4),
        KeypointBoF("harris-laplace", "csift", n_words=30, size=96, upright=False),
        KeypointBoF("hessian", n_words=30, size=96, levels=2),
        KeypointBoF("hessian", "surf", n_words=30, size=96, upright=False),
        KeypointBoF("harris", "surf", n_words=30, size=96),
    ):
        yield from cases(descriptor, "pets")
    yield from cases(HOGTransformer(size=32), "plankton", "image formats")
    yield from cases(ColorHistogram(), "image formats")
    yield from cases(
        HOGTransformer(size=16, image_shape=(8, 8), pixel_range=(0, 16)), "digits"
    )
    yield from cases(
        ssg.PretrainedEmbedding(size=56, precision="float32"), "pets", "grey floats"
    )
    yield from cases(ssg.PretrainedEmbedding(size=98, precision="float32"), "plankton")


def _list_graph_cases() -> Iterator[Case]:
    cases = partial(_make_cases, calls.call_transformer, prefix="builder")
    for builder in KNNGraph, RankKNNGraph:
        for metric in METRICS:
            yield from cases(builder(metric=metric), "small", "medium")
        for metric in "l1", "l2":
            names = "large", "sparse", "unequal scales", "heavy tails"
            yield from cases(builder(metric=metric), *names)
        yield from cases(builder(), "tiny", "digits", "duplicates", "medium duplicates")
        yield from cases(builder(), "disconnected", "data frame")
        yield from cases(builder(metric="precomputed"), "distances", "sparse distances")
        yield from cases(builder(5, weights="gaussian", connect=False), "disconnected")
        yield from cases(builder(algorithm="exact", n_jobs=1), "medium")
    yield from cases(KNNGraph(), "large disconnected", "near-duplicates", "huge")
    yield from cases(KNNGraph(5, metric="l2", connect=False), "vast")
    yield from cases(KNNGraph(metric="chi2"), "large", "sparse")
    yield from cases(KNNGraph(metric="cosine"), "large", "sparse", "wide")
    yield from cases(RankKNNGraph(), "huge")
    yield from cases(RankKNNGraph(metric="l2", depth=50, random_state=1), "large")
    yield from cases(ContextDistance(), "large", "wide")
    yield from cases(ContextDistance(n_context=20, weights="gaussian"), "sparse")
    # pynndescent compiles for each metric, so one that only it has serves both.
    nndescent = {"metric": "chebyshev", "algorithm": "nndescent"}
    yield from cases(KNNGraph(**nndescent), "small")
    yield from cases(RankKNNGraph(depth=30, **nndescent), "small")
    for graph in KNNGraph(), RankKNNGraph():
        for method in "union", "scores":
            names = "small", "medium", "duplicates", "disconnected"
            yield from cases(CombinedGraph(COLUMN_VIEWS, graph, method), *names)
    for graph in KNNGraph(metric="l2"), KNNGraph(metric="context"):
        yield from cases(CombinedGraph(COLUMN_VIEWS, graph, "scores"), "medium")
    yield from cases(
        CombinedGraph(COLUMN_VIEWS, KNNGraph(), "scores"), "sparse", "large"
    )
    yield from cases(CombinedGraph([["x0", "x1"], ["x2", "x3"]]), "data frame")
    yield from cases(
        CombinedGraph(IMAGE_VIEWS, KNNGraph(weights="gaussian")), "turntable"
    )
    yield from cases(StructuralSimilarityGraph(3), "pets")
    yield from cases(STRUCTURAL_GRAPH, "turntable", "many views")
    paper_options = {"scale_range": None, "places": "best", "algorithm": "exact"}
    paper_graph = StructuralSimilarityGraph(
        3, size=(96, 96), weights="gaussian", **paper_options
    )
    yield from cases(paper_graph, "few views")


def _list_classifier_cases() -> Iterator[Case]:
    cases = partial(_make_cases, calls.call_classifier, prefix="classifier")
    text_cases = partial(_make_cases, calls.call_with_text_labels, prefix="text labels")
    for model in (
        LGCClassifier,
        GFHFClassifier,
        QCClassifier,
        DRClassifier,
        PoissonClassifier,
    ):
        yield from cases(model(), "small", "duplicates", "graph", "directed graph")
        yield from cases(model(), "disconnected graph", "bridged graph")
        yield from cases(
            model(class_prior="labels", graph="precomputed"), "dense graph"
        )
        yield from cases(
            Pipeline([KNNGraph(weights="gaussian"), model()]), "disconnected"
        )
        yield from text_cases(model(), "small")
    for model in LGCClassifier, GFHFClassifier, QCClassifier:
        yield from cases(model(symmetric=False), "directed graph", "disconnected graph")
    for classifier in (
        LGCClassifier(0.99, class_prior="uniform"),
        LGCClassifier(0.05, class_prior=[0.1, 0.2, 0.3, 0.4]),
        LGCClassifier(max_iter=3),
        QCClassifier(1, epsilon=1e-6),
        DRClassifier(0.5, symmetric=True, teleport=0.1),
        PoissonClassifier(mbo=True),
        PoissonClassifier(mbo=True, class_prior={0: 0.4, 1: 0.2, 2: 0.2, 3: 0.2}),
    ):
        yield from cases(classifier, "directed graph")
    for classifier in LGCClassifier(), GFHFClassifier(symmetric=False), DRClassifier():
        yield from cases(classifier, "large directed graph")
    yield from cases(LGCClassifier(graph=KNNGraph(metric="cosine")), "sparse")
    for classifier in (
        PoissonClassifier(graph=KNNGraph()),
        Pipeline([RankKNNGraph(), PoissonClassifier()]),
        Pipeline([KNNGraph(), PoissonClassifier(mbo=True)]),
        Pipeline([CombinedGraph(COLUMN_VIEWS), PoissonClassifier()]),
    ):
        yield from cases(classifier, "disconnected", prefix="bridges")
    names = "small", "digits", "large", "wide", "planar", "sparse", "unequal scales"
    yield from cases(AutoGraphClassifier(), *names)
    yield from cases(
        AutoGraphClassifier(), "disconnected", "duplicates", "near-duplicates"
    )
    yield from text_cases(AutoGraphClassifier(), "data frame")
    yield from cases(MultiGraphClassifier(COLUMN_VIEWS), "small", "duplicates")
    multi_graph = MultiGraphClassifier(COLUMN_VIEWS, KNNGraph(), PoissonClassifier())
    yield from cases(multi_graph, "disconnected")
    yield from text_cases(MultiGraphClassifier(COLUMN_VIEWS), "small")
    yield from cases(MultiGraphClassifier(IMAGE_VIEWS), "turntable")
    yield from cases(
        Pipeline([HOGTransformer(size=64), AutoGraphClassifier()]), "vehicles"
    )
    yield from cases(Pipeline([STRUCTURAL_GRAPH, GFHFClassifier()]), "turntable")


def _list_review_cases() -> Iterator[Case]:
    auto = [
        (AutoGraphClassifier(), "digits"),
        (AutoGraphClassifier(), "near-duplicates"),
        (Pipeline([StandardScaler(), AutoGraphClassifier()]), "small"),
    ]
    classifiers = [
        *auto,
        (LGCClassifier(), "duplicates"),
        (GFHFClassifier(), "disconnected graph"),
        (QCClassifier(graph=KNNGraph(metric="cosine")), "sparse"),
        (Pipeline([KNNGraph(metric="precomputed"), DRClassifier()]), "distances"),
        (Pipeline([KNNGraph(metric="chi2"), PoissonClassifier()]), "disconnected"),
        (Pipeline([ContextDistance(), LGCClassifier()]), "small"),
        (Pipeline([CombinedGraph(COLUMN_VIEWS), LGCClassifier()]), "near-duplicates"),
        (Pipeline([STRUCTURAL_GRAPH, LGCClassifier()]), "turntable"),
        (MultiGraphClassifier(COLUMN_VIEWS), "duplicates"),
        (TransductiveSearchCV(LGCClassifier(), {"alpha": [0.5, 0.9]}), "small"),
    ]
    builders = [
        (RankKNNGraph(metric="l2"), "near-duplicates"),
        (CombinedGraph(COLUMN_VIEWS, method="scores"), "duplicates"),
    ]
    for name, options, models in (
        ("suggest_labels", {"n": 15}, classifiers + builders),
        ("near_duplicates", {}, classifiers + builders),
        ("label_issues", {"return_scores": True}, classifiers),
        ("novelty", {}, classifiers),
        ("held_out_accuracy", {}, classifiers),
        ("held_out_accuracy", {"groups": np.arange(400) // 4}, auto[-1:]),
        ("nearest_labeled", {}, auto),
    ):
        make_calls = partial(
            calls.call_review, partial(getattr(review, name), **options)
        )
        prefix = " ".join([f"review.{name}", *options])
        for model, dataset_name in models:
            yield from _make_cases(make_calls, model, dataset_name, prefix=prefix)


def _list_model_selection_cases() -> Iterator[Case]:
    described = Pipeline([HOGTransformer(size=32), RankKNNGraph(), LGCClassifier()])
    combined = Pipeline([CombinedGraph(IMAGE_VIEWS, KNNGraph()), LGCClassifier()])
    ranked = Pipeline([RankKNNGraph(), LGCClassifier()])
    vocabulary = Pipeline([DenseSIFTBoF(20, size=48), KNNGraph(), GFHFClassifier()])
    for model, grid, dataset_name in (
        (
            described,
            {"hogtransformer__n_bins": [6, 9], "rankknngraph__k": [3, 8]},
            "turntable",
        ),
        (vocabulary, {"knngraph__k": [3, 8]}, "turntable"),
        (
            ranked,
            {"rankknngraph__k": [3, 10], "lgcclassifier__alpha": [0.5, 0.9]},
            "medium",
        ),
        (
            Pipeline([KNNGraph(), PoissonClassifier()]),
            {"knngraph__k": [3, 10]},
            "disconnected",
        ),
        (
            Pipeline([STRUCTURAL_GRAPH, LGCClassifier()]),
            {"structuralsimilaritygraph__k": [2, 4]},
            "turntable",
        ),
        (
            LGCClassifier(graph=KNNGraph()),
            {"graph__k": [3, 10], "graph__metric": ["l1", "l2"]},
            "medium",
        ),
        (DRClassifier(), {"alpha": [0.5, 0.9]}, "directed graph"),
        (
            combined,
            {
                "combinedgraph__method": ["union", "scores"],
                "combinedgraph__graph__k": [3, 8],
            },
            "turntable",
        ),
        (
            MultiGraphClassifier(IMAGE_VIEWS, RankKNNGraph()),
            {"graph__k": [3, 8], "color__n_bins": [4, 8]},
            "turntable",
        ),
        (AutoGraphClassifier(), {"random_state": [0, 1]}, "small"),
    ):
        search = TransductiveSearchCV(model, grid, cv=3)
        yield from _make_cases(calls.call_classifier, search, dataset_name)
        yield from _make_cases(
            calls.call_scores, model, dataset_name, prefix="transductive_scores"
        )

    X, y_true, _ = small = load_dataset("small")
    y, groups = small.mask_labels(), np.arange(len(X)) // 4
    for options in {"per_class": 2, "scoring": "f1_macro"}, {"groups": groups}:
        prefix = " ".join(["transductive_scores", *options])
        yield from _make_cases(
            partial(calls.call_scores, **options), ranked, "small", prefix=prefix
        )
    for options in (
        {"fraction": 0.1},
        {"per_class": 3},
        {"fraction": 0.2, "groups": groups},
    ):
        name = " ".join(["mask_labels", *options])
        yield _make_call_case(name, mask_labels, y_true, random_state=0, **options)
    for name, splitter, split_groups in (
        ("LabeledKFold", LabeledKFold(), None),
        ("LabeledKFold unshuffled", LabeledKFold(3, shuffle=False), None),
        ("LabeledKFold groups", LabeledKFold(3), groups),
    ):
        yield _make_call_case(
            name, lambda cv, g: list(cv.split(X, y, g)), splitter, split_groups
        )
    scorer = metrics.labeled_scorer("balanced_accuracy")
    yield _make_call_case(
        "labeled_scorer",
        cross_val_score,
        ranked,
        X,
        y,
        scoring=scorer,
        cv=LabeledKFold(2),
    )
    neighbors = np.random.default_rng(0).integers(len(X), size=(len(X), 10))
    yield _make_call_case("neighbor_accuracy", metrics.neighbor_accuracy, neighbors, y)
    yield _make_call_case("hubness", metrics.hubness, load_dataset("directed graph").X)


def _list_network_cases() -> Iterator[Case]:
    cases = partial(_make_cases, calls.call_network)
    network = SimilarityNetwork(Pipeline([HOGTransformer(size=32), KNNGraph(4)]))
    yield from cases(network, "turntable")
    yield from cases(SimilarityNetwork(), "pets")
    yield from cases(SimilarityNetwork(STRUCTURAL_GRAPH), "turntable")
    yield from cases(SimilarityNetwork(RankKNNGraph()), "digits", "duplicates")
    yield from cases(SimilarityNetwork(KNNGraph(6)), "planar", "disconnected")
    yield from cases(SimilarityNetwork(CombinedGraph(COLUMN_VIEWS)), "small")
    for display, *arguments in (
        (plotting.TreeDisplay,),
        (plotting.NeighborsDisplay, [0, 40]),
        (plotting.PathDisplay, 0, 9),
    ):
        yield Case(
            display.__name__, partial(calls.call_display, display, network, *arguments)
        )

    def plot_match(*images: str) -> plotting.MatchDisplay:
        return plotting.MatchDisplay.from_images(*images, ax=Figure().subplots())

    yield Case("MatchDisplay", partial(calls.call_on_image_pair, plot_match))
    for options in {}, {"size": 128, "n_trials": 500, "scale_range": None}:
        name = " ".join(["match_images to Match", *options])
        yield Case(name, partial(calls.call_on_image_pair, ssg.match_images, **options))


def _list_dataset_cases() -> Iterator[Case]:
    yield _make_call_case(
        "make_turntable", datasets.make_turntable, n_objects=2, n_views=4
    )
    yield _make_call_case("load_photo_patches", datasets.load_photo_patches)
    yield _make_call_case(
        "load_image_folder", datasets.load_image_folder, DATA_DIRECTORY / "vehicles"
    )
    for fetch, patterns, options in (
        (datasets.fetch_eth80, ["eth80/*/*1-090-0*"], {}),
        (datasets.fetch_coil20, ["coil20/*/*_0[01]0.png"], {}),
        (datasets.fetch_cropped_pascal, ["voc-sample"], {}),
        (datasets.fetch_cropped_pascal, ["voc-sample"], {"max_share": 0.05}),
    ):
        name = " ".join([fetch.__name__, *options])
        yield Case(name, partial(calls.call_fetcher, fetch, patterns, **options))


def _list_command_cases() -> Iterator[Case]:
    for command_line in (
        "label photos --labels labels.csv --features classic",
        "label photos --labels labels.csv --features gist --min-confidence 0.8",
        "label photos --labels labels.csv --features vectors.npz",
        "label photos --labels one-class.csv --features color",
        "label photos --features phog",
        "explore photos --features tplbp",
        "explore photos/class0",
    ):
        yield Case(f"ssgraph {command_line}", partial(calls.call_command, command_line))
    for statement in (
        "import sklearn_ssgraph",
        "from sklearn_ssgraph import AutoGraphClassifier",
    ):
        yield Case(f"process: {statement}", partial(calls.call_python, "-c", statement))
    ssgraph = partial(calls.call_python, "-m", "sklearn_ssgraph.cli")
    label = "label", "photos", "--labels", "labels.csv", "--features", "phog"
    yield Case("process: ssgraph --help", partial(ssgraph, "--help"))
    yield Case(
        "process: ssgraph label, first run", partial(ssgraph, *label, is_cached=False)
    )
    yield Case("process: ssgraph label, cached run", partial(ssgraph, *label))


CASES = [
    _make_call_case("signatures", calls.list_signatures),
    *_list_descriptor_cases(),
    *_list_graph_cases(),
    *_list_classifier_cases(),
    *_list_review_cases(),
    *_list_model_selection_cases(),
    *_list_network_cases(),
    *_list_dataset_cases(),
    *_list_command_cases(),
]
