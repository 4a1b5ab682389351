"""Fit a classifier to the stored features and decisions."""

import copy
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .._io.class_lists import Descriptions
from .._utils.fit_cache import NO_CACHE
from .._utils.typing import IntArray
from ..propagation import AutoGraphClassifier, ZeroShotGraphClassifier
from ._analysis import Classifier
from ._database import Database
from ._feature_store import FeatureSet, FeatureStore
from ._log import Decisions
from ._ranking import Ranking, rank_classes


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted estimator, which no later decision changes."""

    estimator: Classifier
    image_ids: IntArray  # Of its samples, sorted.
    feature_set: FeatureSet
    graph_key: object
    action_id: int  # The last one that it reflects.
    class_names: list[str]  # Empty if it has a graph only.
    _rankings: dict[int, Ranking] = field(default_factory=dict)

    def get_ranking(self, top: int) -> Ranking:
        if top not in self._rankings:
            distributions = self.estimator.label_distributions_
            self._rankings[top] = rank_classes(distributions, top)
        return self._rankings[top]

    def find_samples(self, image_ids: Iterable[int]) -> IntArray:
        """Return the indices of the samples that are among `image_ids`."""
        return np.flatnonzero(np.isin(self.image_ids, np.fromiter(image_ids, np.intp)))


def select_training_images(database: Database, decisions: Decisions) -> IntArray:
    """Return the ids of the model's samples.

    Missing images are among them, so that deleting an archive changes no prediction.
    """
    is_used = np.zeros(len(database.get_images().rows), bool)
    is_used[database.get_images().current_ids] = True
    is_used[list(decisions.labels)] = True
    return np.flatnonzero(is_used & database.get_vector_mask())


class ModelFitter:
    """The latest model. It keeps the graph while the images and names stay the same."""

    def __init__(self, database: Database, features: FeatureStore) -> None:
        self._database, self._features = database, features
        self._lock = threading.Lock()
        self.model: Model | None = None
        self.revision: int | None = None  # Of the database, when `model` was current.

    def update_model(self) -> Model | None:
        with self._lock:
            with self._database.begin() as decisions:
                revision = self._database.get_revision()
                if revision == self.revision:
                    return self.model
                action_id, table = (
                    self._database.log.last_id,
                    self._database.get_images(),
                )
                ids = select_training_images(self._database, decisions)
                feature_set = self._features.get_sets()[0]
                named: Descriptions = {}
                if feature_set.has_text_encoder:
                    named = decisions.get_descriptions()
                labels = {i: label.name for i, label in decisions.labels.items()}
                rejections = [
                    (i, n) for i, s in decisions.rejections.items() for n in s
                ]
                key = feature_set.id, table.hash_images(ids), named
                old = self.model if self.model and self.model.graph_key == key else None
                X = None if old else self._features.load_vectors(table, ids)
            if len(ids) < 2:
                self.model = None
            elif not (old and old.action_id == action_id):
                estimator: Classifier = AutoGraphClassifier()
                if old:
                    estimator = copy.copy(old.estimator)  # It shares the graph.
                elif named:
                    vectors = self._features.load_text_vectors(feature_set, named)
                    estimator = ZeroShotGraphClassifier(
                        list(named), text_vectors=vectors
                    )
                if X is not None:
                    estimator.fit_graph(X, NO_CACHE)
                    del X  # Its memory is free for the scores.
                names = _fit_labels(estimator, ids, labels, sorted(rejections), named)
                self.model = Model(estimator, ids, feature_set, key, action_id, names)
            self.revision = revision
            return self.model


def _fit_labels(
    estimator: Classifier,
    image_ids: IntArray,
    labels: dict[int, str],
    rejections: list[tuple[int, str]],
    named: Descriptions,
) -> list[str]:
    """Return the classes; with fewer than two, leave `estimator` with a graph only."""
    indices = {image_id: i for i, image_id in enumerate(image_ids.tolist())}
    labels = {indices[i]: name for i, name in labels.items() if i in indices}
    names = sorted({*labels.values(), *named}, key=_escape_name)
    if len(names) < 2:
        if hasattr(estimator, "label_state_"):
            del estimator.label_state_
        return []
    codes = {name: code for code, name in enumerate(names)}
    y = np.full(len(image_ids), -1)
    y[list(labels)] = [codes[name] for name in labels.values()]
    pairs = [(indices[i], _escape_name(name)) for i, name in rejections if i in indices]
    estimator.relabel(np.array([*map(_escape_name, names), ""])[y], rejections=pairs)
    return names


def _escape_name(name: str) -> str:
    """Protect a table's class "-1", which an estimator would take for no label."""
    return " -1" if name == "-1" else name
