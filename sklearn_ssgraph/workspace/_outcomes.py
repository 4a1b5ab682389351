"""Prequential evidence: predictions that were stored before a person judged them."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from .._utils.typing import BoolArray, FloatArray
from ._audits import load_frozen_labels
from ._database import Database
from ._model import Model

# The model changes with its labels, so only the latest suggestions describe it.
MAX_LABELED_SUGGESTIONS = 120
MAX_OPEN_SUGGESTIONS = 400
MAX_AUDIT_DRAWS = 1000
# Rows of (image id, label, confidence, action id of the model), oldest first.
_SETTING = "suggested_predictions"


class Outcomes(NamedTuple):
    """The confidence of each prediction, and whether the later label contradicts it."""

    confidences: FloatArray
    is_wrong: BoolArray


def record_predictions(database: Database, model: Model, image_ids: list[int]) -> None:
    """Store what `model` predicts for suggested images, replacing earlier rows."""
    samples = model.find_samples(image_ids[:MAX_OPEN_SUGGESTIONS])
    codes, probabilities = (array[samples, 0] for array in model.get_ranking(1))
    new_rows = {
        image_id: (model.class_names[code], round(probability, 6), model.action_id)
        for image_id, code, probability in zip(
            model.image_ids[samples].tolist(),
            codes,
            probabilities.tolist(),
            strict=True,
        )
    }
    with database.begin(write=True) as decisions:
        old_rows = database.store.get_setting(_SETTING) or []
        rows = [row for row in old_rows if row[0] not in new_rows]
        rows += [[image_id, *row] for image_id, row in new_rows.items()]
        labeled = [row for row in rows if row[0] in decisions.labels]
        unlabeled = [row for row in rows if row[0] not in decisions.labels]
        rows = labeled[-MAX_LABELED_SUGGESTIONS:] + unlabeled[-MAX_OPEN_SUGGESTIONS:]
        if rows != old_rows:
            database.store.set_setting(_SETTING, rows)


def load_outcomes(database: Database) -> Outcomes:
    """Return the outcomes of the latest suggestions, and of the last audit's draws.

    Other labels do not count, since a person may have searched for the errors.
    """
    with database.begin() as decisions:
        rows = database.store.get_setting(_SETTING) or []
        pairs = {
            image_id: (
                confidence,
                decisions.follow_renames(name, action_id) != label.name,
            )
            for image_id, name, confidence, action_id in rows
            if (label := decisions.labels.get(image_id))
        }
        pairs = dict(list(pairs.items())[-MAX_LABELED_SUGGESTIONS:])
        for start in database.log.audit_starts[-1:]:
            ids, ranking, _, _ = load_frozen_labels(database, start)
            frozen = dict(zip(ids.tolist(), ranking.probabilities[:, 0], strict=True))
            answers = decisions.answers[start.id].items()
            for image_id, answer in islice(answers, MAX_AUDIT_DRAWS):
                pairs[image_id] = frozen[image_id], answer.is_wrong
    confidences, is_wrong = np.reshape(list(pairs.values()), (-1, 2)).T
    return Outcomes(confidences, is_wrong > 0)
