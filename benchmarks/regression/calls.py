"""The calls that a case makes on each kind of public object.

Each function returns named calls without arguments. They run in order, and each may be
repeated. Only they are timed, and only their results are compared.
"""

import csv
import inspect
import json
import re
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import networkx
import numpy as np
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, clone

import sklearn_ssgraph as ssg
from sklearn_ssgraph import cli

from .comparison import PrivateRecord
from .inputs import load_dataset, write_archive, write_command_inputs

Calls = dict[str, Callable[[], object]]


@cache
def fit_model(template: BaseEstimator, dataset_name: str) -> BaseEstimator:
    """Return a fitted clone of `template`, shared by the cases that only read it."""
    dataset = load_dataset(dataset_name)
    return clone(template).fit(dataset.X, dataset.mask_labels())


def call_transformer(template: BaseEstimator, dataset_name: str) -> Calls:
    """Fit a descriptor or a graph builder, and transform the queries."""
    model, (X, _, X_query) = clone(template), load_dataset(dataset_name)
    calls = {
        "fit_transform": lambda: {"output": model.fit_transform(X), "model": model},
        "transform": lambda: model.transform(X_query),
    }
    if hasattr(model, "detect"):
        calls["detect"] = lambda: model.detect(X_query)
    return calls


def call_classifier(template: BaseEstimator, dataset_name: str) -> Calls:
    """Fit a classifier, predict the queries, and replace the labels."""
    model, dataset = clone(template), load_dataset(dataset_name)
    y, new_y = dataset.mask_labels(), dataset.mask_labels(seed=1)
    calls = {
        "fit": lambda: model.fit(dataset.X, y),
        "predict_proba": lambda: model.predict_proba(dataset.X_query),
    }
    if hasattr(model, "relabel"):
        calls["relabel"] = lambda: model.relabel(new_y)
    return calls


def call_with_text_labels(template: BaseEstimator, dataset_name: str) -> Calls:
    """Call the remaining methods of a classifier, with None for a missing label."""
    model, dataset = clone(template), load_dataset(dataset_name)
    names = np.array(["d", "c", "b", "a", None])
    return {
        "fit_predict": lambda: model.fit_predict(
            dataset.X, names[dataset.mask_labels()]
        ),
        "predict": lambda: model.predict(dataset.X_query),
        "score": lambda: model.score(dataset.X, names[dataset.y_true]),
    }


def call_review(
    function: Callable, template: BaseEstimator, dataset_name: str
) -> Calls:
    """Apply a function of `review` to a fitted model."""
    return {"call": partial(function, fit_model(template, dataset_name))}


def call_scores(template: BaseEstimator, dataset_name: str, **options: Any) -> Calls:
    """Score a model by `transductive_scores`."""
    X, y, _ = load_dataset(dataset_name)
    score = ssg.model_selection.transductive_scores
    return {"call": partial(score, template, X, y, splits=2, **options)}


def call_network(template: BaseEstimator, dataset_name: str) -> Calls:
    """Fit a `SimilarityNetwork`, and query and export it."""
    network, X = clone(template), load_dataset(dataset_name).X

    def list_contents(graph: networkx.Graph) -> dict[str, object]:
        nodes = [attributes for _, attributes in graph.nodes(data=True)]
        # `coordinates_` itself is compared up to rotation.
        coordinates = np.array([(node["x"], node["y"]) for node in nodes])
        return {
            "has_coordinates": np.allclose(coordinates, network.coordinates_),
            "groups": np.array([node["group"] for node in nodes]),
            "edges": np.array(list(graph.edges(data="cost")), float),
        }

    def write_and_read() -> dict[str, object]:
        network.to_graphml("network.graphml", names=range(len(X)))
        return list_contents(networkx.read_graphml("network.graphml", int))

    return {
        "fit": lambda: network.fit(X),
        "neighbors, path": lambda: (network.neighbors(3), network.path(0, 9)),
        "to_networkx": lambda: list_contents(network.to_networkx(tree=False)),
        "to_graphml": write_and_read,
    }


def call_display(display: type, template: BaseEstimator, *arguments: object) -> Calls:
    """Plot a network of the turntable images."""
    network, images = fit_model(template, "turntable"), load_dataset("turntable").X
    plot = partial(display.from_estimator, network, images, *arguments)
    return {"from_estimator": lambda: plot(ax=Figure().subplots())}


def call_on_image_pair(function: Callable, **options: Any) -> Calls:
    """Apply `function` to two photographs."""
    return {"call": partial(function, *load_dataset("vehicles").X[:2], **options)}


def call_fetcher(fetch: Callable, patterns: list[str], **options: Any) -> Calls:
    """Unpack a local archive into an empty `data_home`, and read the listed files."""
    source = write_archive(fetch.__name__, patterns)

    def fetch_files() -> dict[str, object]:
        dataset = fetch(source, data_home=mkdtemp(dir="."), **options)
        paths = list(map(Path, dataset.pop("paths")))
        return {"files": [(path.name, path.read_bytes()) for path in paths], **dataset}

    return {"call": fetch_files}


def call_command(command_line: str) -> Calls:
    """Run the command in this process, with an empty and then with a filled cache."""
    write_command_inputs()
    cache_directories = []

    def run_command(is_cached: bool) -> dict[str, object]:
        if not is_cached:
            cache_directories.append(mkdtemp(dir="."))
        options = "--report", "report.html", "--cache", cache_directories[-1]
        if status := cli.main([*command_line.split(), *options]):
            raise RuntimeError(f"ssgraph {command_line} exited with status {status}.")
        outputs = {"report": _read_report(Path("report.html"))}
        if command_line.startswith("label"):
            with open("predictions.csv", encoding="utf-8", newline="") as file:
                outputs["csv"] = np.array(list(csv.reader(file)))
        return outputs

    return {
        "first run": partial(run_command, is_cached=False),
        "cached run": partial(run_command, is_cached=True),
    }


def _read_report(path: Path) -> PrivateRecord:
    """Return a report's embedded data and thumbnails, without its cache keys."""
    pattern = r'<script type="application/json" id="[^"]*">(.*?)</script>'
    data, *thumbnails = map(json.loads, re.findall(pattern, path.read_text("utf-8")))
    data["skipped"] = [message.split()[0] for message in data["skipped"]]  # File names.
    return PrivateRecord(
        {
            key: value
            for key, value in (data | {"thumbnails": thumbnails}).items()
            if not re.fullmatch("[0-9a-f]{32,}", str(value))
        }
    )


def call_python(*arguments: str, is_cached: bool = True) -> Calls:
    """Start an interpreter, whose CPU time includes all imports."""
    write_command_inputs()

    def run_process() -> int:
        options = [] if is_cached else ["--cache", mkdtemp(dir=".")]
        command = sys.executable, *arguments, *options
        return subprocess.run(command, capture_output=True, check=True).returncode

    return {"process": run_process}


def list_signatures() -> dict[str, dict[str, str]]:
    """Return the position, kind and default of each public callable's parameters."""
    members = {name: getattr(ssg, name) for name in ssg.__all__}
    for module in list(filter(inspect.ismodule, members.values())):
        members |= {name: getattr(module, name) for name in module.__all__}
    for name, member in list(members.items()):
        for attribute in dir(member) if inspect.isclass(member) else ():
            if not attribute.startswith("_"):
                members[f"{name}.{attribute}"] = getattr(member, attribute)
    return {
        name: {
            each.name: f"{each.kind.name}={each.default!r}"
            + ("" if each.kind >= each.KEYWORD_ONLY else f" at {position}")
            for position, each in enumerate(
                inspect.signature(member).parameters.values()
            )
        }
        for name, member in members.items()
        if inspect.isclass(member)
        or inspect.isfunction(member)
        or inspect.ismethod(member)
    }
