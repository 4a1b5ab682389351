"""Cross-validation that tests on labeled samples only."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_consistent_length

from .._utils.sampling import assign_folds
from .._utils.typing import IntArray, SamplesLike, Seed
from .._utils.validation import (
    UNLABELED,
    check_flag,
    check_generator,
    check_integer,
    encode_groups,
    encode_labels,
)


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labeled samples only.

    Each class is distributed evenly over the test folds, and the unlabeled samples are
    in every training set. It accepts every notation for unlabeled.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds, at least 2.
    shuffle : bool, default=True
        Assign the samples in random order, since consecutive files are often similar.
    random_state : int, Generator or None, default=0
        Seed of the order.

    Examples
    --------
    >>> from sklearn_ssgraph.model_selection import LabeledKFold
    >>> y = ["a", "a", None, "b", "b"]
    >>> for train, test in LabeledKFold(2, shuffle=False).split(range(5), y):
    ...     print(train, test)
    [1 2 4] [0 3]
    [0 2 3] [1 4]
    """

    # Under scikit-learn's metadata routing, searches pass on `groups`.
    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = True, random_state: Seed = 0
    ) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(
        self, X: object = None, y: object = None, groups: object = None
    ) -> int:
        """Return the number of folds; the arguments are ignored."""
        return check_integer("n_splits", self.n_splits, 2)

    def split(
        self,
        X: SamplesLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the training and test indices of each fold.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            Only its length is used.
        y : array-like of shape (n_samples,)
            Labels, -1 where unknown.
        groups : array-like of shape (n_samples,), default=None
            The labeled samples of one group are tested together.

        Yields
        ------
        train, test : ndarray
            Indices of the samples.
        """
        n_splits = self.get_n_splits()
        check_flag("shuffle", self.shuffle)
        rng = check_generator(self.random_state)
        _, codes = encode_labels(y)
        check_consistent_length(X, codes)
        group_codes = encode_groups(groups, codes)
        labeled = np.flatnonzero(codes != UNLABELED)
        if self.shuffle:
            labeled = rng.permutation(labeled)
        # A group is represented by its first sample in the order of the classes.
        labeled = labeled[np.argsort(codes[labeled], kind="stable")]
        first_indices = labeled[
            np.sort(np.unique(group_codes[labeled], return_index=True)[1])
        ]
        if len(first_indices) < n_splits:
            raise ValueError(
                f"n_splits={n_splits} is more than the {len(first_indices)} labeled "
                f"{'samples' if groups is None else 'groups'}. Use fewer folds."
            )
        group_folds = np.full(len(codes), -1)
        group_folds[group_codes[first_indices]] = assign_folds(
            codes[first_indices], n_splits, equal_sizes=True
        )
        folds = np.where(codes == UNLABELED, -1, group_folds[group_codes])
        for fold in range(n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
