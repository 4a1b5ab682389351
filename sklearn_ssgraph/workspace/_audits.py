"""Audits of a workspace, whose state is a function of its log."""

import io
from collections.abc import Callable, Iterable
from itertools import islice, takewhile
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._utils.typing import StrPath
from .._utils.validation import check_integer, raise_invalid_parameter
from ..review import SequentialTest
from ._arguments import check_label, list_spellings
from ._database import Database, ImageRow
from ._log import Action, Decisions
from ._predictions import RankedImages
from ._ranking import Ranking

N_FROZEN_RANKS = 5


class WorkspaceAudit:
    """An audit of a workspace's labels, from :meth:`Workspace.start_audit`.

    It runs the test of :class:`~sklearn_ssgraph.review.Audit`. Each answer is on disk
    when its call returns, and :meth:`Workspace.undo` takes it back.

    Attributes
    ----------
    status : {"running", "certified", "failed", "abandoned"}
        An audit is abandoned by another decision, or a change in the images.
    attempt : int
        Its number among the workspace's audits, from 1.
    max_error, risk : float
        As passed to :meth:`Workspace.start_audit`.
    n_draws, n_errors : int
        How many answers count, and how many of these contradict the frozen labels.
    error_bound : float
        An upper confidence bound on the fraction of wrong labels.

    Examples
    --------
    >>> audit = workspace.start_audit(max_error=0.05)  # doctest: +SKIP
    >>> while audit.status == "running":  # doctest: +SKIP
    ...     for path in audit.draw_paths(1):
    ...         audit.record_label(path, input(f"{path}: "))
    """

    def __init__(
        self,
        database: Database,
        start: Action,
        scan_if_changed: Callable[[Iterable[ImageRow | None]], bool],
        after_decision: Callable[[Iterable[int]], None],
    ) -> None:
        self._database, self._start = database, start
        self._scan_if_changed = scan_if_changed
        self._after_decision, self._drawn_ids = after_decision, set[int]()
        parameters = start.arguments["parameters"]
        self._test = SequentialTest(**parameters)
        self.max_error, self.risk = parameters["max_error"], parameters["risk"]
        self.attempt: int = parameters["attempt"]
        # The frozen label of each image that may be drawn, in their order.
        self._order: dict[int, str] = dict(start.arguments["order"])

    @property
    def status(self) -> str:
        with self._database.begin() as decisions:
            status = self._get_outcome()["status"]
            if status == "running" and not is_frozen(self._database, self._start):
                return "abandoned"
            is_undone = self._start.id not in decisions.audit_actions
            return "abandoned" if is_undone else status

    @property
    def n_draws(self) -> int:
        return self._get_outcome()["n_draws"]

    @property
    def n_errors(self) -> int:
        return self._get_outcome()["n_errors"]

    @property
    def error_bound(self) -> float:
        return self._get_outcome()["error_bound"]

    def draw_paths(self, n: int = 1) -> list[str]:
        """Return the first unanswered images in the audit's order.

        Parameters
        ----------
        n : int, default=1
            How many to return, at most.

        Returns
        -------
        paths : list of str
            The same ones until they are answered; none once the audit has ended.
        """
        n = check_integer("n", n)
        if self._scan_if_changed(rows := self._list_next_rows(n)):
            rows = self._list_next_rows(n)
        self._drawn_ids.update(row.id for row in rows)
        return [row.path for row in rows]

    def record_label(self, path: StrPath, label: str | None) -> None:
        """Record the true label of a drawn image, which becomes its given label.

        Parameters
        ----------
        path : str or path-like
            An image from :meth:`draw_paths`. A second answer replaces the first.
        label : str or None
            Its class, which may be new. None skips it, and then it counts as wrong.
        """
        name = check_label(label)
        rows = map(self._database.find_image, list_spellings(path))
        self._scan_if_changed(filter(None, rows))
        with self._database.begin(write=True) as decisions:
            if not is_frozen(self._database, self._start):
                raise ValueError(
                    "This audit has ended, since a label or an image has changed. Undo "
                    "that change, or call start_audit again."
                )
            answers = decisions.answers[self._start.id]
            image_id = self._find_drawn_image(path, decisions)
            frozen = decisions.follow_renames(self._order[image_id], self._start.id)
            is_wrong = name is None or decisions.find_class(name) != frozen
            errors = {i: answer.is_wrong for i, answer in answers.items()}
            errors[image_id] = is_wrong
            prefix = takewhile(errors.__contains__, self._order)
            outcome = evaluate_answers(self._test, [errors[i] for i in prefix])
            if name is not None and image_id not in decisions.labels:
                self._database.record_random_draws([image_id])
            self._database.append_action(
                "answer",
                images=[(image_id, name)],
                audit_id=self._start.id,
                is_wrong=is_wrong,
                outcome=outcome,
            )
        self._after_decision([image_id])

    def _get_outcome(self) -> dict[str, Any]:
        with self._database.begin() as decisions:
            action = decisions.audit_actions.get(self._start.id, self._start)
            return action.arguments["outcome"]

    def _list_next_rows(self, n: int) -> list[ImageRow]:
        with self._database.begin() as decisions:
            if self.status != "running":
                return []
            ids = self._list_unanswered(decisions, n)
            return list(map(self._database.get_image, ids))

    def _list_unanswered(self, decisions: Decisions, n: int) -> list[int]:
        answers = decisions.answers[self._start.id]
        return list(islice((i for i in self._order if i not in answers), n))

    def _find_drawn_image(self, path: StrPath, decisions: Decisions) -> int:
        """Accept the next image too, which another process may have drawn."""
        drawn = {*self._drawn_ids, *decisions.answers[self._start.id]}
        drawn.update(self._list_unanswered(decisions, 1))
        for row in map(self._database.find_image, list_spellings(path)):
            if row and row.id in drawn:
                return row.id
        raise_invalid_parameter("path", path, "a result of draw_paths")


def evaluate_answers(test: SequentialTest, is_wrong: list[bool]) -> dict[str, Any]:
    """Return the outcome. It is stored, so that a later release cannot change it."""
    status, counted = test.evaluate_draws(np.array(is_wrong, bool))
    return {
        "status": status,
        "n_draws": len(counted),
        "n_errors": int(counted.sum()),
        "error_bound": test.compute_error_bound(counted),
    }


def is_frozen(database: Database, start: Action) -> bool:
    """Return whether only answers, renames and moves have followed an audit's start."""
    with database.begin() as decisions:
        return (
            decisions.last_change_id == start.id
            and database.hash_available_images() == start.arguments["images_hash"]
        )


def find_standing_audit(database: Database) -> Action | None:
    """Return the start of a running audit, or of one whose certificate stands."""
    with database.begin() as decisions:
        for start in database.log.audit_starts:  # The last one may have been undone.
            if is_frozen(database, start):
                outcome = decisions.audit_actions[start.id].arguments["outcome"]
                return None if outcome["status"] == "failed" else start
    return None


def freeze_labels(
    database: Database, labels: Bunch, max_error: float, risk: float
) -> None:
    """Start an audit of `labels`, a result of `get_predictions` with ranks."""
    is_audited = labels.is_available & (labels.label != "")
    if not is_audited.any():
        raise ValueError(
            "No image has a label to audit: each one is excluded, missing or "
            "unreadable, or rejects every class. Include an image with set_labels."
        )
    ids, is_verified = labels.image_id[is_audited], labels.is_verified[is_audited]
    parameters: dict[str, Any] = {
        "n_samples": len(ids),
        "n_unverified": int(np.sum(~is_verified)),
        "max_error": max_error,
        "risk": risk,
        "attempt": len(database.log.audit_starts) + 1,
    }
    test = SequentialTest(**parameters)
    order = test.draw_order(np.flatnonzero(~is_verified), database.seed)
    action_id = database.append_action(
        "start_audit",
        parameters=parameters
        | {"max_error": float(str(max_error)), "risk": float(risk)},
        images_hash=database.hash_available_images(),
        order=[*zip(ids[order].tolist(), labels.label[is_audited][order], strict=True)],
        outcome=evaluate_answers(test, []),
    )
    top_labels = labels.top_labels[is_audited]
    names = sorted(set(top_labels.flat) - {""})
    codes = {name: code for code, name in enumerate(names)} | {"": -1}
    np.savez_compressed(
        file := io.BytesIO(),
        image_ids=ids,
        codes=np.vectorize(codes.__getitem__, "i")(top_labels),
        probabilities=labels.top_probabilities[is_audited],
        class_names=names,
    )
    database.store.execute(
        "INSERT INTO frozen_labels VALUES (?, ?)", action_id, file.getvalue()
    )


def load_frozen_labels(database: Database, start: Action) -> RankedImages:
    arrays = np.load(io.BytesIO(database.store.read_blob("frozen_labels", start.id)))
    ranking = Ranking(arrays["codes"], arrays["probabilities"])
    names = arrays["class_names"].tolist()
    return RankedImages(arrays["image_ids"], ranking, names, start.id)


def describe_certificate(database: Database) -> Bunch | None:
    """Return the result of `Workspace.get_certificate`."""
    with database.begin() as decisions:
        if not (start := find_standing_audit(database)):
            return None
        last = decisions.audit_actions[start.id]
        outcome, answers = dict(last.arguments["outcome"]), decisions.answers[start.id]
        if outcome.pop("status") != "certified":
            return None
        # Both names are today's, so they differ only where the frozen label is wrong.
        draws = [
            (
                database.get_image(i).path,
                decisions.follow_renames(label, start.id),
                answers[i].name and decisions.labels[i].name,
            )
            for i, label in start.arguments["order"][: outcome["n_draws"]]
        ]
        parameters = dict(start.arguments["parameters"])
        parameters["n_images"] = parameters.pop("n_samples")
        return Bunch(**parameters, **outcome, time=last.time, draws=draws)
