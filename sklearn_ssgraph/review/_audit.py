"""A risk-limiting audit of labels."""

from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array, BoolArray, IntArray, Seed
from .._utils.validation import (
    check_generator,
    check_integer,
    check_sample_indices,
    encode_labels,
    is_unlabeled,
    raise_invalid_parameter,
    split_labels,
)
from ._betting import SequentialTest


class Audit:
    """Certify that at most a fraction of the labels is wrong, from a random sample.

    A person labels samples in a random order, and a sequential test stops as soon as
    the evidence suffices. If more than `max_error` of the labels are wrong, the
    probability of a certificate is at most `risk`, however often the person looks at
    the status, and over all attempts together. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        A label for every sample: the person's where it is verified, and a prediction
        elsewhere. ``transduction_`` alone may overrule a given label.
    verified_indices : array-like of int, default=None
        The samples whose label a person gave, one at a time. They count as correct, and
        are not drawn.
    max_error : float, default=0.05
        The fraction of all samples that may be wrong.
    risk : float, default=0.05
        The probability of a false certificate.
    attempt : int, default=1
        One more than the number of earlier audits of this collection, failed or
        abandoned. Attempt j spends 1/j² - 1/(j + 1)² of `risk`.
    random_state : int, Generator or None, default=None
        Seed of the order. With the same seed, each `attempt` has an independent order.

    Attributes
    ----------
    status : {"running", "certified", "failed"}
        "failed" means no certificate; the error may still be below `max_error`.
    n_unverified : int
        The number of samples that can be drawn.
    n_draws, n_errors : int
        How many answers count, and how many of these contradict `labels`. An answer
        counts once all that were drawn before it are answered, until the audit ends.
    error_bound : float
        An upper confidence bound on the fraction of wrong labels, valid at any time
        with the same `risk`.
    corrected_labels : ndarray of shape (n_samples,)
        `labels` with every answer. A certificate holds for these too.

    References
    ----------
    I. Waudby-Smith and A. Ramdas, "Estimating means of bounded random variables by
    betting", JRSS B 2024.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ssgraph.review import Audit
    >>> y_true = np.arange(2500) % 10
    >>> audit = Audit(y_true, max_error=0.05)
    >>> while audit.status == "running":
    ...     for index in audit.draw_indices():
    ...         audit.record_label(index, y_true[index])
    >>> audit.status, audit.n_draws
    ('certified', 81)
    """

    def __init__(
        self,
        labels: ArrayLike,
        verified_indices: ArrayLike | None = None,
        *,
        max_error: float = 0.05,
        risk: float = 0.05,
        attempt: int = 1,
        random_state: Seed = None,
    ) -> None:
        self._labels = _check_complete_labels(labels)
        n_samples = len(self._labels)
        verified = check_sample_indices("verified_indices", verified_indices, n_samples)
        unverified = np.delete(np.arange(n_samples), verified)
        self.n_unverified = len(unverified)
        self._test = SequentialTest(
            n_samples, self.n_unverified, max_error, risk, attempt
        )
        self.max_error, self.risk, self.attempt = max_error, risk, self._test.attempt
        seed = int(check_generator(random_state).integers(2**63))
        self._order = self._test.draw_order(unverified, seed)
        self._drawn: set[int] = set()
        self._answers: dict[int, object] = {}

    @property
    def status(self) -> str:
        return self._evaluate_answers()[0]

    @property
    def n_draws(self) -> int:
        return len(self._evaluate_answers()[1])

    @property
    def n_errors(self) -> int:
        return int(self._evaluate_answers()[1].sum())

    @property
    def error_bound(self) -> float:
        return self._test.compute_error_bound(self._evaluate_answers()[1])

    @property
    def corrected_labels(self) -> Array:
        labels = self._labels.tolist()
        for index, label in self._answers.items():
            labels[index] = labels[index] if label is None else label
        return np.array(labels)

    def draw_indices(self, n_samples: int = 1) -> IntArray:
        """Return the first unanswered samples in the audit's order.

        Parameters
        ----------
        n_samples : int, default=1
            How many to return, at most.

        Returns
        -------
        indices : ndarray of int
            The same ones until they are answered; none once the audit has ended.
        """
        n_samples = check_integer("n_samples", n_samples)
        order = self._order if self.status == "running" else []
        indices = list(islice((i for i in order if i not in self._answers), n_samples))
        self._drawn.update(indices)
        return np.array(indices, np.intp)

    def record_label(self, index: int, label: object) -> None:
        """Record the true label of a drawn sample, or replace an earlier answer.

        Parameters
        ----------
        index : int
            A sample from :meth:`draw_indices`.
        label : int, str or None
            Its true label, which may be a new class. None or -1 skips the sample, which
            then counts as wrong.
        """
        index = self._check_drawn(index)
        self._answers[index] = _check_answer(label, self._labels.item(index))

    def remove_label(self, index: int) -> None:
        """Undo an answer. The order stays, so the sample is drawn again.

        Parameters
        ----------
        index : int
            A sample from :meth:`draw_indices`.
        """
        self._answers.pop(self._check_drawn(index), None)

    def _check_drawn(self, index: int) -> int:
        if check_integer("index", index, 0) not in self._drawn:
            raise_invalid_parameter("index", index, "a result of draw_indices")
        return int(index)

    def _evaluate_answers(self) -> tuple[str, BoolArray]:
        """Return the status, and whether each draw up to the stopping time is wrong."""
        indices = list(takewhile(self._answers.__contains__, self._order))
        answers = np.array([self._answers[i] for i in indices], object)
        is_wrong = answers != self._labels[indices].astype(object)
        return self._test.evaluate_draws(is_wrong)


def _check_complete_labels(labels: ArrayLike) -> Array:
    """Return a copy of `labels`, of which there must be one for every sample."""
    if np.ndim(labels) != 1 or not np.size(labels):
        raise_invalid_parameter("labels", labels, "a non-empty, 1-D array")
    values, is_labeled = split_labels(labels)
    if not is_labeled.all():
        raise ValueError(
            f"labels[{is_labeled.argmin()}] is unlabeled. Pass a label for every "
            "sample, such as a classifier's transduction_."
        )
    classes, codes = encode_labels(values)  # It rejects continuous values.
    return classes[codes]


def _check_answer(label: Any, frozen_label: object) -> object:
    """Return `label` in the type of `frozen_label`, or None if it is a skip."""
    if np.ndim(label) == 0:
        if is_unlabeled(label):
            return None
        with suppress(TypeError, ValueError, OverflowError):
            label_type: Any = type(frozen_label)
            if label_type(label) == label:
                return label_type(label)
    expected = f"one label, of the same type as {frozen_label!r}"
    raise_invalid_parameter("label", label, expected)
