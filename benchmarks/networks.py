"""Quality metrics of `SimilarityNetwork`: ``python -m benchmarks.networks``."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from sklearn_ssgraph import SimilarityNetwork, StructuralSimilarityGraph
from sklearn_ssgraph.metrics import neighbor_accuracy

from .data import load_collection
from .harness import write_table

N_VIEWS = 72

Metric = tuple[str, str]  # The name and the formatted value.


def _evaluate_groups(network: SimilarityNetwork, y: np.ndarray) -> Metric:
    counts = contingency_matrix(y, network.groups_)
    purity = counts.max(axis=0).sum() / len(y)
    return "groups", f"{counts.shape[1]}, purity {purity:.1%}"


def evaluate_vehicles() -> Iterator[Metric]:
    vehicles = load_collection("vehicles")
    network, y = SimilarityNetwork().fit(vehicles.paths), vehicles.target
    for k in 1, 10:
        yield f"{k}-NN", f"{neighbor_accuracy(network.graph_.neighbors_[:, :k], y):.1%}"
    yield "tree edges within a class", f"{neighbor_accuracy(network.tree_, y):.1%}"
    yield _evaluate_groups(network, y)


def evaluate_coil20(objects: np.ndarray) -> Iterator[Metric]:
    views = load_collection("coil20").paths.reshape(-1, N_VIEWS)[objects - 1]
    network, y = SimilarityNetwork().fit(views.ravel()), objects.repeat(N_VIEWS)
    rows, columns = network.tree_.nonzero()
    is_near = (y[rows] == y[columns]) & (abs(wrap_offsets(rows - columns)) <= 2)
    yield "tree edges within an object and 10°", f"{is_near.mean():.1%}"
    paths = (network.path(source, source + 18) for source in range(0, len(y), N_VIEWS))
    n_monotonic = sum(
        len(set(y[path])) == len(set(wrap_offsets(np.diff(path)) > 0)) == 1
        for path in paths
    )
    yield "monotonic paths from 0° to 90°", f"{n_monotonic} of {len(objects)}"
    yield _evaluate_groups(network, y)
    errors = (
        _compute_angle_error(SimilarityNetwork().fit(object_views).coordinates_)
        for object_views in views
    )
    yield (
        "mean angular error, each object fitted separately",
        ", ".join(f"{error:.0f}°" for error in errors),
    )


def wrap_offsets(offsets: np.ndarray) -> np.ndarray:
    """Wrap differences of view indices into [-N_VIEWS / 2, N_VIEWS / 2)."""
    return (offsets + N_VIEWS // 2) % N_VIEWS - N_VIEWS // 2


def _compute_angle_error(coordinates: np.ndarray) -> float:
    """Return the mean error in degrees, up to rotation and reflection."""
    angles = np.arctan2(*coordinates.T)
    expected = np.radians(np.arange(0, 360, 360 // N_VIEWS))
    rotations = np.radians(range(360))
    errors = np.array([angles - expected, -angles - expected])[..., None] + rotations
    return abs(np.angle(np.exp(1j * errors), deg=True)).mean(axis=1).min()


def evaluate_candidate_search() -> Iterator[Metric]:
    eth80 = load_collection("eth80")
    indices = np.random.default_rng(0).choice(len(eth80.paths), 1000, replace=False)
    paths, y = eth80.paths[indices], eth80.target[indices]
    auto, exact = (
        StructuralSimilarityGraph(algorithm=algorithm).fit(paths).neighbors_
        for algorithm in ("auto", "exact")
    )
    yield "1-NN recall of auto", f"{(auto == exact)[:, 0].mean():.1%}"
    scores = (neighbor_accuracy(neighbors, y) for neighbors in (auto, exact))
    yield "10-NN, auto and exact", "{:.1%} and {:.1%}".format(*scores)


def main() -> None:
    table = []
    for name, metrics in (
        ("Vehicles", evaluate_vehicles()),
        ("COIL-20, objects 1, 3, 5, 6, 9", evaluate_coil20(np.array([1, 3, 5, 6, 9]))),
        ("COIL-20, all objects", evaluate_coil20(np.arange(1, 21))),
        ("1,000 of ETH-80", evaluate_candidate_search()),
    ):
        for metric in metrics:
            table.append((name, *metric))
            print(*table[-1], sep=" | ", flush=True)
    write_table("networks", ("Collection", "Metric", "Value"), table)


if __name__ == "__main__":
    main()
