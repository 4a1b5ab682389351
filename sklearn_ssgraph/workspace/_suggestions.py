"""What to label next, and the accuracy that the randomly drawn suggestions support."""

import numpy as np
from sklearn.utils import Bunch

from .. import review
from .._utils.typing import BoolArray, IntArray
from ._database import Database
from ._log import Decisions
from ._model import Model
from ._outcomes import record_predictions

# One suggestion in this many is drawn at random.
RANDOM_PERIOD = 10


def suggest_images(database: Database, model: Model | None, n: int) -> list[int]:
    """Return the ids of `n` undecided images, and record the random ones."""
    with database.begin() as decisions:
        is_open = database.get_available_mask()
        if model is None:  # Labeling can start before any feature exists.
            is_open = database.get_images().is_present
        is_open = _mask_undecided(is_open, decisions)
        covered = [*decisions.labels, *decisions.excluded_ids]
        n_labeled = len(decisions.labels)
    # A fixed order keeps the draws until they are labeled, so none can be redrawn.
    priorities = np.random.default_rng(database.seed).random(len(is_open))
    open_ids = np.flatnonzero(is_open)
    random_ids = open_ids[np.argsort(priorities[open_ids])[:n]].tolist()
    ids: list[int] = []
    if model:
        numbers = n_labeled + 1 + np.arange(len(random_ids))
        positions = np.flatnonzero(numbers % RANDOM_PERIOD == 0)
        n_chosen = len(numbers) - len(positions)
        random_ids = random_ids[: len(positions)]
        is_open[random_ids] = False
        candidates = np.flatnonzero(is_open[model.image_ids])
        if n_chosen and len(candidates):
            indices = review.suggest_labels(
                model.estimator,
                n_chosen,
                candidate_indices=candidates,
                covered_indices=model.find_samples(covered),
            )
            ids = model.image_ids[indices].tolist()
        for position, image_id in zip(positions, random_ids, strict=True):
            ids.insert(position, image_id)
        if model.class_names:
            record_predictions(database, model, ids)
    database.record_random_draws(random_ids)
    return ids or random_ids


def estimate_model_accuracy(database: Database, model: Model | None) -> Bunch:
    """Return the result of `Workspace.estimate_accuracy`."""
    with database.begin() as decisions:
        is_predicted = _mask_undecided(database.get_available_mask(), decisions)
        rows = database.store.execute("SELECT image_id FROM random_draws")
    estimate = Bunch(accuracy=np.nan, low=0.0, high=1.0, is_model_based=True)
    if model and model.class_names:
        # The model may be older than the decisions, so its own labels count.
        is_labeled = model.estimator.label_state_.labels.codes >= 0
        random_indices: IntArray = model.find_samples(i for (i,) in rows)
        samples = np.flatnonzero(is_predicted[model.image_ids] & ~is_labeled)
        if len(samples):
            estimate = review.estimate_accuracy(
                model.estimator,
                random_indices[is_labeled[random_indices]],
                sample_indices=samples,
            )
    return Bunch(**estimate, n_predicted=int(is_predicted.sum()))


def _mask_undecided(mask: BoolArray, decisions: Decisions) -> BoolArray:
    """Return a copy of `mask` without the labeled and the excluded images."""
    mask = mask.copy()
    mask[[*decisions.labels, *decisions.excluded_ids]] = False
    return mask
