"""A simulated person who follows the suggestions and the advice of a `Workspace`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from sklearn_ssgraph.workspace import Workspace
from sklearn_ssgraph.workspace._recipes import Recipe

from .certification_runs import MAX_ERROR, Run
from .data import EMBEDDING_FILE, load_collection
from .features import load_features

BATCH_SIZE = 20
# It keeps the text vectors of the class names between runs.
CACHE_DIRECTORY = EMBEDDING_FILE.parent / "certification"


@contextmanager
def link_images(paths: Sequence[str]) -> Iterator[tuple[Path, list[str]]]:
    """Yield a flat directory of links, and their names, which reveal no class."""
    with TemporaryDirectory() as root:
        (directory := Path(root, "images")).mkdir()
        names = [f"{i:05}{Path(path).suffix}" for i, path in enumerate(paths)]
        for name, path in zip(names, paths, strict=True):
            (directory / name).symlink_to(path)
        yield directory, names


def simulate_workspace(name: str, has_names: bool, seed: int) -> Run:
    """Certify a collection in a new workspace. Only the image encoder is replaced."""
    collection = load_collection(name)
    X, y_true = load_features(name, "best" if has_names else None)
    digests = (sha256(Path(path).read_bytes()).hexdigest() for path in collection.paths)
    vectors = dict(zip(digests, X, strict=True))

    def generate_vectors(recipe, features, files, pending):
        yield {digest: vectors[digest] for digest in files.digests.values()}

    order = np.random.default_rng(seed).permutation(len(X))
    with (
        link_images(collection.paths[order]) as (directory, paths),
        patch.object(Recipe, "generate_vectors", generate_vectors),
        Workspace.create(
            directory.with_suffix(".ssgraph"),
            directory,
            classes=collection.target_names.tolist() if has_names else None,
            auto_update=False,
            cache_directory=CACHE_DIRECTORY,
            random_state=seed,
        ) as workspace,
    ):
        workspace.update_images()
        workspace.update_features()
        labels = collection.target_names[y_true[order]].tolist()
        return certify_labels(workspace, dict(zip(paths, labels, strict=True)))


def certify_labels(workspace: Workspace, true_labels: dict[str, str]) -> Run:
    """Label until the workspace advises an audit, and repeat until one passes."""
    start, n_decisions = time.process_time(), 0
    while not (certificate := workspace.get_certificate()):
        workspace.update_model()
        if workspace.assess_audit(MAX_ERROR).is_ready:
            audit = workspace.start_audit(MAX_ERROR)
            while paths := audit.draw_paths(1):
                audit.record_label(paths[0], true_labels[paths[0]])
                n_decisions += 1
        else:
            paths = workspace.suggest_labels(BATCH_SIZE)
            workspace.set_labels({p: true_labels[p] for p in paths}, verified=True)
            n_decisions += len(paths)
    seconds, result = time.process_time() - start, workspace.get_predictions()
    is_wrong = result.label != [true_labels[path] for path in result.path]
    return Run(
        n_decisions - certificate.n_draws,
        n_decisions,
        certificate.attempt - 1,
        float(is_wrong.mean()),
        seconds,
    )


def extract_features(paths: Sequence[str], has_names: bool) -> None:
    """Create a workspace for these images, with the real models and an empty cache."""
    with link_images(paths) as (directory, _):
        Workspace.create(
            directory.with_suffix(".ssgraph"),
            directory,
            "best" if has_names else None,
            cache_directory=directory.with_name("cache"),
        ).close()
