"""The label of each image: its decision, or else a frozen or a current prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._utils.typing import Array, BoolArray, IntArray
from .._utils.validation import check_integer, is_real, raise_invalid_parameter
from ._database import ImageTable
from ._log import Decisions
from ._model import Model
from ._ranking import Ranking, rank_classes
from ._results import MAX_TOP


class RankedImages(NamedTuple):
    """Predictions for some images, with the class names as they were at an action."""

    image_ids: IntArray
    ranking: Ranking
    class_names: list[str]
    action_id: int


def check_prediction_options(top: int, min_confidence: float) -> int:
    if not (is_real(min_confidence) and 0 <= min_confidence <= 1):
        raise_invalid_parameter("min_confidence", min_confidence, "a number in [0, 1]")
    return check_integer("top", top, high=MAX_TOP)


def rank_images(model: Model, decisions: Decisions, top: int) -> RankedImages:
    """Return the predictions of `model`, without the classes that were rejected.

    An image whose label was removed since the fit has none: `model` would repeat it.
    """
    ranking = model.get_ranking(top)
    ranking = Ranking(ranking.codes.copy(), ranking.probabilities.copy())
    if len(rows := model.find_samples(decisions.rejections)):
        names = [
            decisions.follow_renames(n, model.action_id) for n in model.class_names
        ]
        rejections = (decisions.rejections[i] for i in model.image_ids[rows].tolist())
        probabilities = model.estimator.label_distributions_[rows]
        probabilities *= [[name not in each for name in names] for each in rejections]
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1e-300)
        ranking.codes[rows], ranking.probabilities[rows] = rank_classes(
            probabilities, top
        )
    rows = model.estimator.label_state_.labels.labeled_indices
    rows = rows[~np.isin(model.image_ids[rows], list(decisions.labels))]
    ranking.codes[rows], ranking.probabilities[rows] = -1, 0
    return RankedImages(model.image_ids, ranking, model.class_names, model.action_id)


def combine_predictions(
    table: ImageTable,
    decisions: Decisions,
    predictions: RankedImages | None,
    is_available: BoolArray,
    pending_ids: IntArray,
    top: int,
    min_confidence: float,
) -> Bunch:
    """Return the result of `Workspace.get_predictions`."""
    names, shape = list(decisions.classes), (len(table.rows), top)
    class_codes = {name: code for code, name in enumerate(names)}
    codes, probabilities = np.full(shape, -1), np.zeros(shape)
    if predictions:
        ids, ranking, old_names, action_id = predictions
        renamed = (decisions.follow_renames(name, action_id) for name in old_names)
        new_codes = np.array([*(class_codes.get(name, -1) for name in renamed), -1])
        width = min(top, ranking.codes.shape[1])
        codes[ids, :width] = new_codes[ranking.codes[:, :width]]
        probabilities[ids, :width] = ranking.probabilities[:, :width]
        if len(set(new_codes)) < len(new_codes):
            _merge_repeated_classes(codes, probabilities)

    labeled, excluded = list(decisions.labels), list(decisions.excluded_ids)
    codes[labeled + excluded], probabilities[labeled + excluded] = -1, 0
    codes[labeled, 0] = [class_codes[name] for name, _ in decisions.labels.values()]
    probabilities[labeled, 0] = 1
    result = describe_ranking(Ranking(codes, probabilities), names, min_confidence)
    result.source[pending_ids] = "pending"
    result.source[labeled], result.source[excluded] = "given", "excluded"
    result.image_id, result.is_available = np.arange(len(codes)), is_available
    result.is_verified = np.zeros(len(codes), bool)
    result.is_verified[labeled] = [
        o == "verified" for _, o in decisions.labels.values()
    ]

    is_listed = is_available.copy()
    is_listed[pending_ids] = is_listed[labeled] = True
    is_listed[excluded] = table.is_present[excluded]
    ids = table.current_ids[is_listed[table.current_ids]]
    return Bunch(path=table.paths[ids], **{key: result[key][ids] for key in result})


def describe_ranking(
    ranking: Ranking, class_names: Sequence[str], min_confidence: float
) -> Bunch:
    """Return the label, confidence and source of each row, and any further ranks."""
    labels: Array = np.array([*class_names, ""], object)[ranking.codes]
    probabilities = np.where(ranking.codes < 0, 0, ranking.probabilities)
    is_unsure = (ranking.codes[:, 0] < 0) | (probabilities[:, 0] < min_confidence)
    result = Bunch(
        label=np.where(is_unsure, "", labels[:, 0]),
        confidence=probabilities[:, 0].copy(),
        source=np.array(["predicted", "unsure"], object)[is_unsure.astype(int)],
    )
    if labels.shape[1] > 1:
        result.top_labels, result.top_probabilities = labels, probabilities
    return result


def _merge_repeated_classes(codes: IntArray, probabilities: Array) -> None:
    """Add the probability of a merged class to its first rank, and close the gaps."""
    for later in range(1, codes.shape[1]):
        for first in range(later):
            is_same = codes[:, first] == codes[:, later]
            probabilities[is_same, first] += probabilities[is_same, later]
            codes[is_same, later], probabilities[is_same, later] = -1, 0
    order = np.argsort(codes[:, 1:] < 0, kind="stable")
    for array in codes, probabilities:
        array[:, 1:] = np.take_along_axis(array[:, 1:], order, axis=1)
