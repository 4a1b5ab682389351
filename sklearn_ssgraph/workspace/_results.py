"""The result types. Their fields are built-in types, so they load without NumPy."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .._utils.typing import Array

MAX_TOP = 100  # The most classes that a result ranks for an image.


@dataclass(frozen=True, repr=False)
class DirectoryResult:
    """The fields that all results share, documented in `LabelingResult`."""

    paths: list[str]
    thumbnails: list[bytes]
    file_indices: list[int]
    skipped_files: dict[str, str]
    features: str
    run_key: str
    n_identical_images: int


@dataclass(frozen=True, repr=False)
class LabelingResult(DirectoryResult):
    """The result of :func:`label_directory`. Image indices refer to `paths`.

    Attributes
    ----------
    paths, thumbnails, file_indices : list
        Each usable image's relative path, JPEG bytes, and index among all the files.
    skipped_files, skipped_file_labels : dict
        By path, why each unusable file was skipped, and its given label if it has one.
        The path of a subdirectory that cannot be listed ends with a slash.
    layout_description : str or None
        How the subdirectories were read as classes; None if a table gave the labels.
    features, run_key : str
        The name of the features, and a hash of it, the images, labels and class names.
    n_identical_images : int
        The number of images whose features equal those of another image.
    classes : list of str
        The sorted class names.
    named_classes : list of str
        Those that `classes` or a `workspace` named. The others come from given labels.
    uses_class_names : bool
        Whether a text encoder matched the `named_classes` to the images.
    given_classes, predicted_classes, confidence : list
        Each image's given and predicted index in `classes`, or -1, and the confidence.
    top_classes, top_probabilities : list of list
        Each image's `top` most probable classes, likewise; see :meth:`get_top_labels`.
    suggested_indices, label_issue_indices, novel_indices : list of int
        The images to label next, those whose given label is probably wrong, and those
        probably of no labeled class, each in order of priority.
    nearest_labeled_indices : list of list of int
        From :func:`~sklearn_ssgraph.review.nearest_labeled`.
    accuracy_estimate : [accuracy, low, high] or None
        From :func:`~sklearn_ssgraph.review.estimate_accuracy`; None if the interval
        is over 30 points wide.
    is_estimate_model_based : bool
        False if a `workspace` has checked the estimate against randomly drawn images.
    feature_matrix : ndarray of shape (n_images, n_features) or None
        With `keep_features`, the classifier's input.
    excluded_indices : list of int
        The images that a `workspace` has as being of no class.
    conflicts, detached_labels, missing_files : list
        Those of :meth:`Workspace.get_status`; empty without a `workspace`. A missing
        file's label is in `skipped_file_labels`.
    certificate : dict or None
        That of :meth:`Workspace.get_certificate`, which covers these predictions.

    Examples
    --------
    >>> label_directory("photos").classes  # doctest: +SKIP
    ['cat', 'dog']
    """

    skipped_file_labels: dict[str, str]
    layout_description: str | None
    classes: list[str]
    named_classes: list[str]
    uses_class_names: bool
    given_classes: list[int]
    predicted_classes: list[int]
    confidence: list[float]
    suggested_indices: list[int]
    label_issue_indices: list[int]
    novel_indices: list[int]
    nearest_labeled_indices: list[list[int]]
    accuracy_estimate: list[float] | None
    top_classes: list[list[int]]
    top_probabilities: list[list[float]]
    feature_matrix: "Array | None" = field(default=None, compare=False)
    excluded_indices: list[int] = field(default_factory=list)
    conflicts: list[tuple[str, str, str]] = field(default_factory=list)
    detached_labels: list[tuple[str, str]] = field(default_factory=list)
    missing_files: list[str] = field(default_factory=list)
    certificate: dict[str, Any] | None = None
    is_estimate_model_based: bool = True

    def get_predictions(
        self, min_confidence: float = 0.0
    ) -> list[tuple[str, str, float, str]]:
        """Return the path, label, confidence and source of each image.

        The source is "given" or "predicted"; or, with an empty label, "excluded" or
        below `min_confidence` "unsure". The rows follow `paths`; the
        `skipped_file_labels` come last.
        """
        rows, excluded = [], set(self.excluded_indices)
        for i, path in enumerate(self.paths):
            code, confidence = self.predicted_classes[i], self.confidence[i]
            source = "given" if self.given_classes[i] >= 0 else "predicted"
            if i in excluded:
                rows.append((path, "", confidence, "excluded"))
            elif source == "predicted" and (code < 0 or confidence < min_confidence):
                rows.append((path, "", confidence, "unsure"))
            else:
                rows.append((path, self.classes[code], confidence, source))
        skipped = self.skipped_file_labels.items()
        return rows + [(path, label, 1.0, "given") for path, label in skipped]

    def get_top_labels(self) -> list[list[tuple[str, float]]]:
        """Return at most `top` (label, probability) for each row of the predictions.

        A given label is alone in its row. Classes of probability 0 are left out.
        """
        rankings = zip(self.top_classes, self.top_probabilities, strict=True)
        rows = [
            [(self.classes[given], 1.0)]
            if given >= 0
            else [(self.classes[c], p) for c, p in zip(*ranking, strict=True) if c >= 0]
            for given, ranking in zip(self.given_classes, rankings, strict=True)
        ]
        return rows + [[(label, 1.0)] for label in self.skipped_file_labels.values()]

    def save_features(self, file: str | os.PathLike[str]) -> None:
        """Write `paths` and `feature_matrix` as an ``.npz`` file for `features`."""
        from .._io.feature_files import write_feature_file

        if self.feature_matrix is None:
            raise ValueError(
                "This result has no feature_matrix. Call label_directory with "
                "keep_features=True."
            )
        write_feature_file(Path(file).expanduser(), self.paths, self.feature_matrix)


@dataclass(frozen=True, repr=False)
class ExplorationResult(DirectoryResult):
    """The result of :func:`explore_directory`. Image indices refer to `paths`.

    Attributes
    ----------
    paths, thumbnails, file_indices, skipped_files, features, run_key
        As in :class:`LabelingResult`.
    n_identical_images : int
        Likewise.
    groups : list of list of int
        The images of each community, by spectral angle.
    duplicate_groups : list of list of int
        The sets of copies, the largest first. The keys of `link_targets` are in none.
    link_targets : dict of int to int
        For each path that leads through a symbolic link to the file of another path,
        that path. The two are one file, so deleting it loses both.
    file_sizes, image_shapes : list
        Each file's size in bytes, and its [height, width] in pixels.
    outlier_indices : list of int
        From :func:`~sklearn_ssgraph.review.find_outliers`, the farthest first.
    neighbor_indices, parent_indices : list
        Each image's neighbours, and its spanning-tree parent, negative for image 0.
    path_edges : list of [int, int, int]
        The two images and the cost of each edge that a shortest path may follow, as in
        :meth:`SimilarityNetwork.path <sklearn_ssgraph.SimilarityNetwork.path>`.

    Examples
    --------
    >>> explore_directory("photos").duplicate_groups  # doctest: +SKIP
    [[3, 17]]
    """

    groups: list[list[int]]
    duplicate_groups: list[list[int]]
    link_targets: dict[int, int]
    file_sizes: list[int]
    image_shapes: list[list[int]]
    outlier_indices: list[int]
    neighbor_indices: list[list[int]]
    parent_indices: list[int]
    path_edges: list[list[int]]

    def get_records(self) -> list[dict[str, str | int | bool | None]]:
        """Return a dict for each of `paths`, with the columns of ``explore --out``.

        Groups and duplicate sets are numbered from 1, and an empty cell is None.
        """
        groups, sets = (
            {i: number for number, rows in enumerate(lists, 1) for i in rows}
            for lists in (self.groups, self.duplicate_groups)
        )
        outliers = set(self.outlier_indices)
        targets = {i: self.paths[target] for i, target in self.link_targets.items()}
        return [
            {
                "path": path,
                "group": groups[i],
                "duplicate_set": sets.get(i),
                "is_outlier": i in outliers,
                "file_size": self.file_sizes[i],
                "width": self.image_shapes[i][1],
                "height": self.image_shapes[i][0],
                "same_file_as": targets.get(i),
            }
            for i, path in enumerate(self.paths)
        ]
