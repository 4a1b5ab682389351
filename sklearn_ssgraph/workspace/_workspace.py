"""`Workspace`, and the part of it that answers queries."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.utils import Bunch

from .._io.directory import ImageDirectory
from .._io.images import EstimatedRange
from .._utils.typing import FloatArray, StrPath
from .._utils.validation import check_integer, check_real
from ._arguments import list_paths, make_absolute
from ._audits import (
    N_FROZEN_RANKS,
    WorkspaceAudit,
    describe_certificate,
    find_standing_audit,
    freeze_labels,
    load_frozen_labels,
)
from ._decisions import EditableWorkspace
from ._export import export_workspace
from ._log import Action
from ._model import Model, select_training_images
from ._new_images import compute_new_vectors, predict_vectors
from ._predictions import check_prediction_options, combine_predictions, rank_images
from ._readiness import assess_readiness
from ._scan import Progress
from ._suggestions import estimate_model_accuracy, suggest_images


class Workspace(EditableWorkspace):
    """The images of a directory, their features and all decisions, in one file.

    Get one from :meth:`create` or :meth:`open`. A decision is on disk when its call
    returns, and threads and processes can share the file. It is also the saved model:
    :meth:`predict` needs neither the old images nor the cache. Paths are relative to
    the image directory. Read more in :doc:`/workspace`.

    Attributes
    ----------
    file, directory, cache_directory : Path
        The workspace file, the images, and the cache or None for the user's.
    id : str
        A UUID from when the file was created.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> from sklearn_ssgraph.workspace import Workspace
    >>> with TemporaryDirectory() as root:
    ...     for color in "#0000f0", "#0000ff", "#f00000", "#ff0000":
    ...         Image.new("RGB", (8, 8), color).save(f"{root}/{color[1:]}.png")
    ...     options = {"features": "color", "cache_directory": root}
    ...     with Workspace.create(f"{root}/a.ssgraph", root, **options) as workspace:
    ...         workspace.set_labels({"0000ff.png": "blue", "ff0000.png": "red"})
    ...         predictions = workspace.get_predictions()
    >>> predictions.label.tolist()
    ['blue', 'blue', 'red', 'red']
    """

    def suggest_labels(self, n: int = 40) -> list[str]:
        """Select the images to label next.

        They come from :func:`~sklearn_ssgraph.review.suggest_labels`, but every tenth
        is drawn at random and recorded, so :meth:`estimate_accuracy` rests on data.

        Parameters
        ----------
        n : int, default=40
            Number of suggestions. There are fewer if fewer images are undecided.

        Returns
        -------
        paths : list of str
            The most useful first.
        """
        n = check_integer("n", n)
        ids = suggest_images(self._database, self._get_model(), n)
        return self._database.get_images().paths[ids].tolist()

    def get_predictions(self, top: int = 1, min_confidence: float = 0.0) -> Bunch:
        """Return a row for each usable image, and for each other file with a label.

        While an audit runs or its certificate stands, the predictions are those that it
        has frozen, with at most five ranks.

        Parameters
        ----------
        top : int, default=1
            How many classes to rank for each image.
        min_confidence : float, default=0
            Below this, a prediction is left out and its source is "unsure".

        Returns
        -------
        predictions : Bunch of arrays, sorted by path
            path, label, confidence
                The label is "" if there is none.
            source
                "given", "predicted", "unsure", "excluded", or "pending" for features.
            image_id
                It follows a moved file, and is new for other content.
            is_available, is_verified
                Whether the file is present and has features, and whether a person
                judged it singly.
            top_labels, top_probabilities : of shape (n_images, top)
                Only if `top` is above 1. An unused rank has "" and 0.
        """
        top = check_prediction_options(top, min_confidence)
        self._update_automatically()
        if self._auto_update and not find_standing_audit(self._database):
            self.update_model()
        return self._combine_predictions(top, min_confidence)

    def estimate_accuracy(self) -> Bunch:
        """Estimate the fraction of the predicted labels that is correct.

        Returns
        -------
        estimate : Bunch
            That of :func:`~sklearn_ssgraph.review.estimate_accuracy`, from the labels
            that were drawn at random, and ``n_predicted``. The accuracy is NaN without
            a prediction.
        """
        return estimate_model_accuracy(self._database, self._get_model())

    def record_accuracy(self) -> Bunch:
        """Estimate the accuracy, and keep it for :meth:`get_accuracy_history`.

        Returns
        -------
        estimate : Bunch
            As from :meth:`estimate_accuracy`.
        """
        model, store = self._get_model(), self._database.store
        estimate = estimate_model_accuracy(self._database, model)
        if model and not np.isnan(estimate.accuracy):
            n_labeled = len(model.estimator.label_state_.labels.labeled_indices)
            values = n_labeled, estimate.accuracy, estimate.low, estimate.high
            with store.begin(write=True):
                store.execute("DELETE FROM estimates WHERE n_labeled >= ?", n_labeled)
                store.execute("INSERT INTO estimates VALUES (?, ?, ?, ?)", *values)
        return estimate

    def get_accuracy_history(self) -> list[Bunch]:
        """Return the recorded estimates.

        Returns
        -------
        history : list of Bunch
            Each has ``accuracy``, ``low`` and ``high``, by increasing ``n_labeled``.
        """
        rows = self._database.store.execute("SELECT * FROM estimates ORDER BY 1")
        return [
            Bunch(n_labeled=n, accuracy=a, low=lo, high=hi) for n, a, lo, hi in rows
        ]

    def assess_audit(self, max_error: float = 0.05, risk: float = 0.05) -> Bunch:
        """Advise whether to start an audit now, or to label more images first.

        It simulates both, and prefers the one with fewer expected decisions in all. A
        certificate does not depend on this advice. Read more in :doc:`/certificate`.

        Parameters
        ----------
        max_error, risk : float, default=0.05
            As in :meth:`start_audit`.

        Returns
        -------
        assessment : Bunch
            ``is_ready``; the ``expected_error``, as a fraction of all labels; and the
            ``expected_draws`` and ``pass_probability`` of a new audit. The numbers are
            NaN without a model, and while images await their features.
        """
        check_real("max_error", max_error, 0, 1)
        check_real("risk", risk, 0, 1)
        model = self._get_model()
        predictions = self._combine_predictions(1, 0)
        return assess_readiness(self._database, model, predictions, max_error, risk)

    def start_audit(
        self, max_error: float = 0.05, risk: float = 0.05
    ) -> WorkspaceAudit:
        """Freeze the labels, and start to test that few of them are wrong.

        A running or standing audit with the same parameters is returned instead. Each
        new one has a smaller share of `risk`, and so needs more draws.

        Parameters
        ----------
        max_error : float, default=0.05
            The fraction of the labels that may be wrong.
        risk : float, default=0.05
            The probability of a false certificate, over all audits of this workspace.

        Returns
        -------
        audit : WorkspaceAudit
        """
        check_real("max_error", max_error, 0, 1)
        check_real("risk", risk, 0, 1)
        if self._auto_update:
            self.update_images()
        while True:  # Until no other thread or process has decided during the fit.
            self._check_complete()
            if not find_standing_audit(self._database):
                self._require_model()
            with self._database.begin(write=True):
                if start := find_standing_audit(self._database):
                    audit = self._load_audit(start)
                    if (audit.max_error, audit.risk) == (float(str(max_error)), risk):
                        return audit
                elif self._database.get_revision() != self._fitter.revision:
                    continue
                labels = self._combine_predictions(N_FROZEN_RANKS, 0)
                freeze_labels(self._database, labels, max_error, risk)
            return self.get_audits()[-1]

    def get_audits(self) -> list[WorkspaceAudit]:
        """List all audits, also those whose certificate has ended.

        Returns
        -------
        audits : list of WorkspaceAudit
            The oldest first.
        """
        self._update_automatically()
        with self._database.begin():
            starts = list(self._database.log.audit_starts)
        return list(map(self._load_audit, starts))

    def get_certificate(self) -> Bunch | None:
        """Return the certificate of the current labels, if one stands.

        Renames, merges and moved files keep it. Any other decision, or a change in the
        images, ends it until that is undone.

        Returns
        -------
        certificate : Bunch or None
            It states that at most ``max_error`` of the labels of ``n_images`` are
            wrong, with this ``risk``. The evidence is ``n_unverified``, ``attempt``,
            ``n_draws``, ``n_errors``, ``error_bound``, ``time``, and the ``draws`` as
            (path, frozen label, answer).
        """
        if self._auto_update and describe_certificate(self._database):
            self.update_images()
        self._update_automatically()
        return describe_certificate(self._database)

    def predict(
        self,
        directory: StrPath,
        *,
        features: StrPath | None = None,
        top: int = 1,
        min_confidence: float = 0.0,
    ) -> Bunch:
        """Label the images of another directory, without adding them.

        Parameters
        ----------
        directory : str or path-like
            The new images, at any depth.
        features : str or path-like, default=None
            Their ``.npz`` file, if the workspace's features came from one.
        top, min_confidence
            As in :meth:`get_predictions`.

        Returns
        -------
        predictions : Bunch
            The arrays ``path``, ``label``, ``confidence``, ``source`` and ``top_*`` of
            :meth:`get_predictions`; ``is_novel``, for images unlike every class; and
            ``skipped_files``, a dict of the reason for each unusable file.
        """
        top = check_prediction_options(top, min_confidence)
        images, feature_set = ImageDirectory(directory), self._features.get_sets()[0]
        if feature_set.is_file != (features is not None):
            raise ValueError(
                f"The workspace's features are {feature_set.name!r}, so features "
                "(--features) must be "
                + (
                    "an .npz file of the new images."
                    if features is None
                    else "omitted."
                )
            )
        if (
            self._features.list_pending_ids(feature_set)[0].size
            or not feature_set.recipe
        ):
            self._update_automatically()
        model, file = (
            self._require_model(),
            make_absolute(features) if features else None,
        )
        vectors = compute_new_vectors(images, model.feature_set, file, self._collection)
        return predict_vectors(model, images, vectors, top, min_confidence)

    def get_features(self) -> Bunch:
        """Return the stored features, also those of missing images.

        Returns
        -------
        features : Bunch
            ``X``, in float32, and the ``path`` and ``image_id`` of each row. A detached
            label's image shares its path with a later row; ``is_available`` marks the
            files that are present.
        """
        self._update_automatically()
        with self._database.begin() as decisions:
            table = self._database.get_images()
            ids = select_training_images(self._database, decisions)
            X = self._features.load_vectors(table, ids)
        paths = table.paths[ids].astype(str)
        return Bunch(X=X, path=paths, image_id=ids, is_available=table.is_present[ids])

    def get_model(self) -> Bunch | None:
        """Return the fitted estimator, which later decisions do not change.

        Returns
        -------
        model : Bunch or None
            The ``estimator``, an :class:`~sklearn_ssgraph.AutoGraphClassifier` or a
            :class:`~sklearn_ssgraph.ZeroShotGraphClassifier`, and the ``path``,
            ``image_id`` and ``is_available`` of its samples, which are the rows of
            :meth:`get_features`. With fewer than two classes it has a graph, but no
            labels. None without features.
        """
        if not (model := self._get_model()):
            return None
        table, ids = self._database.get_images(), model.image_ids.copy()
        return Bunch(
            # A shallow copy, so that the caller's `relabel` leaves the workspace alone.
            estimator=copy.copy(model.estimator),
            path=table.paths[ids],
            image_id=ids,
            is_available=table.is_present[ids],
        )

    def encode_text(self, texts: Sequence[str]) -> FloatArray:
        """Embed texts, if the features have a text encoder.

        Parameters
        ----------
        texts : list of str
            Any descriptions.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_text_features)
            Unit vectors, comparable with the first columns of the features.
        """
        self._update_automatically()
        return self._features.encode_texts(self._features.get_sets()[0], texts).copy()

    def read_image(self, path: StrPath) -> bytes:
        """Read the image that a decision about `path` would apply to.

        With ``auto_update=False``, a file that has changed since the last scan raises
        OSError.

        Parameters
        ----------
        path : str or path-like
            An image of the workspace.

        Returns
        -------
        content : bytes
        """
        return self._collection.read_image(self._find_images([path])[0])

    def get_paths(self, image_ids: Iterable[int]) -> list[str]:
        """Return the current path of each image. Raise if another image has taken it.

        Parameters
        ----------
        image_ids : list of int
            Values of ``image_id``, from :meth:`get_predictions`.

        Returns
        -------
        paths : list of str
        """
        paths = []
        with self._database.begin():
            for image_id in image_ids:
                row = self._database.get_image(int(image_id))
                if row.state == "replaced":
                    raise ValueError(
                        f"The file {row.path!r} now holds another image than "
                        f"image_id={image_id}. Look at the new image, and decide again."
                    )
                paths.append(row.path)
        return paths

    def get_image_ids(self, paths: Iterable[StrPath]) -> list[int]:
        """Return the ``image_id`` of each path, without a look at the other images.

        Parameters
        ----------
        paths : list of str or path-like
            Images of the workspace.

        Returns
        -------
        image_ids : list of int
        """
        return [row.id for row in self._find_images(list_paths(paths))]

    def get_digests(self) -> dict[str, str]:
        """Return the hash of each present file.

        Returns
        -------
        digests : dict
            The hexadecimal SHA-256 by path.
        """
        self._scan_automatically()
        rows = self._database.get_images().rows
        return {row.path: row.digest for row in rows if row.state == "present"}

    def get_pixel_range(self) -> EstimatedRange | None:
        """Return the intensities that the features take for black and white.

        Returns
        -------
        pixel_range : (low, high) or None
            None if all images have 8 bits, or if the features came from a file.
        """
        recipe = self._features.get_sets()[0].recipe
        return recipe and recipe.pixel_range

    def export(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        validation_fraction: float = 0.0,
        group_by: str = "object",
        min_confidence: float = 0.0,
        random_state: int = 0,
        progress: Progress | None = None,
    ) -> Bunch:
        """Write the labels as a table or a data set, and how they came about.

        It is written whole or not at all. Read more in :doc:`/export`.

        Parameters
        ----------
        path : str or path-like
            The file or directory to create. It must not exist.
        format : {"csv", "directories", "imagefolder"}, default=None
            A table; class directories for torchvision; or a data set for Hugging Face.
            By default "csv" if `path` ends in ".csv", and otherwise "directories".
        validation_fraction : float, default=0
            The fraction of each class in the validation split; 0 for no split.
        group_by : {"object", "copy"}, default="object"
            The level of :func:`~sklearn_ssgraph.review.find_duplicates` whose sets stay
            on one side of a split. "copy" needs no model.
        min_confidence : float, default=0
            Below this, a prediction is blank in a table, and left out of a data set.
        random_state : int, default=0
            Seed of the split.
        progress : callable, default=None
            As in :meth:`update_images`, for any embedding and then for the copies.

        Returns
        -------
        summary : Bunch
            ``path``, ``record_path``, and the fields of that record, such as
            ``n_images``, ``omitted_counts``, ``certificate`` and ``description``.
            ``notices`` names each class that is empty, or misses the fraction.
        """
        return export_workspace(
            self,
            path,
            format=format,
            validation_fraction=validation_fraction,
            group_by=group_by,
            min_confidence=min_confidence,
            random_state=random_state,
            progress=progress,
        )

    def _load_audit(self, start: Action) -> WorkspaceAudit:
        return WorkspaceAudit(
            self._database, start, self._scan_if_changed, self._sign_automatically
        )

    def _get_model(self) -> Model | None:
        self._update_automatically()
        return self._fitter.update_model() if self._auto_update else self._fitter.model

    def _require_model(self) -> Model:
        model = self._fitter.update_model()
        if not (model and model.class_names):
            raise ValueError(
                f"The workspace {self.file} has no model yet. Label images of at least "
                "two classes, or name the classes and use the features 'best'."
            )
        return model

    def _check_complete(self) -> None:
        status = self.get_status()
        if not status.is_directory_available:
            raise FileNotFoundError(
                f"An audit needs the images in {self.directory}. Restore them, or pass "
                "their directory to Workspace.open."
            )
        if status.n_pending:
            raise ValueError(
                f"{status.n_pending:,} images have no features yet. Wait for "
                "update_features, and then start the audit."
            )

    def _combine_predictions(self, top: int, min_confidence: float) -> Bunch:
        model, database, predictions = self._fitter.model, self._database, None
        if model and model.class_names:
            model.get_ranking(top)  # It is slow, so it precedes the transaction.
        with database.begin() as current:
            if start := find_standing_audit(database):
                predictions = load_frozen_labels(database, start)
            decisions, table = current.copy_labels(), database.get_images()
            is_available = database.get_available_mask()
            pending_ids, _ = self._features.list_pending_ids(
                self._features.get_sets()[0]
            )
        if predictions is None and model and model.class_names:
            predictions = rank_images(model, decisions, top)
        return combine_predictions(
            table,
            decisions,
            predictions,
            is_available,
            pending_ids,
            top,
            min_confidence,
        )
