"""The part of `Workspace` that opens the file and keeps it up to date."""

import os
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from sklearn.utils import Bunch

from .._io.class_lists import ClassList, read_classes
from .._io.directory import ImageDirectory
from .._io.label_tables import read_labels
from .._utils.typing import Seed, StrPath
from .._utils.validation import check_generator
from ._arguments import make_absolute
from ._collection import Collection, describe_directory
from ._database import Database
from ._feature_store import FeatureStore
from ._model import ModelFitter
from ._presets import resolve_features
from ._runs import notify_user, print_best_cost
from ._scan import Progress, ignore_progress
from ._store import Store


class BaseWorkspace:
    """The life cycle, and the three updates: images, features and model."""

    def __init__(
        self,
        store: Store,
        auto_update: bool,
        cache_directory: StrPath | None,
        verbose: bool,
    ) -> None:
        self.file, self.id = store.file, str(store.get_setting("id"))
        self.cache_directory = (
            make_absolute(cache_directory) if cache_directory else None
        )
        self._auto_update, self._database = auto_update, Database(store)
        self._collection = Collection(self._database, self.cache_directory, verbose)
        self._features = FeatureStore(self._database, self._collection)
        self._fitter = ModelFitter(self._database, self._features)

    @property
    def directory(self) -> Path:
        return self._collection.directory

    @classmethod
    def create(
        cls,
        file: StrPath,
        directory: StrPath,
        features: StrPath | None = None,
        classes: ClassList | None = None,
        *,
        labels: StrPath | None = None,
        path_columns: str | Sequence[str] = (),
        label_column: str | None = None,
        auto_update: bool = True,
        cache_directory: StrPath | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> Self:
        """Create a workspace for a directory, and compute the features of its images.

        After an interrupt, :meth:`open` resumes. After an error, no file is left.

        Parameters
        ----------
        file : str or path-like
            The file to create, by convention ``*.ssgraph``. It must not exist.
        directory : str or path-like
            The images, at any depth. They are never changed, moved or deleted.
        features, classes, labels, path_columns, label_column
            As in :func:`label_directory`. If the subdirectories give labels now, they
            also label the files that are added later.
        auto_update, cache_directory, verbose
            As in :meth:`open`.
        random_state : int, Generator or None, default=None
            Seed of the random suggestions and of the audits' orders.

        Returns
        -------
        workspace : Workspace
        """
        if os.path.lexists(file := Path(file).expanduser()):
            raise FileExistsError(
                f"{file} exists. Pass it to Workspace.open, or choose another file."
            )
        if not (file := file.resolve()).parent.is_dir():
            raise FileNotFoundError(f"The directory of {file} is missing. Create it.")
        descriptions = {} if classes is None else read_classes(classes)
        implies_best = bool(descriptions) and features is None
        name = resolve_features("best" if implies_best else features)
        images = ImageDirectory(make_absolute(directory))
        if descriptions:
            images.discard_unrelated_layout(descriptions)
        given = read_labels(
            labels,
            images,
            partial(notify_user, verbose=verbose),
            path_columns=path_columns,
            label_column=label_column,
            class_names=descriptions,
        )
        table = {} if labels is None else {images.names[i]: given[i] for i in given}
        settings = {
            "id": str(uuid.uuid4()),
            "seed": int(check_generator(random_state).integers(2**53)),
            "directory": describe_directory(images.root, file),
            "layout": images.layout_description if given and labels is None else None,
            "initial_import": {"labels": table, "descriptions": descriptions},
            "images_revision": 0,
            "features_revision": 0,
        }
        if verbose and implies_best:
            print_best_cost(images)
        store = Store.create(file, name, settings)
        workspace = cls(store, auto_update, cache_directory, verbose)
        try:
            workspace._update_automatically()
        except Exception:
            workspace.close()
            if workspace._database.log.get_undoable_action() is None:
                file.unlink()
            raise
        return workspace

    @classmethod
    def open(
        cls,
        file: StrPath,
        directory: StrPath | None = None,
        *,
        auto_update: bool = True,
        cache_directory: StrPath | None = None,
        verbose: bool = False,
    ) -> Self:
        """Open a workspace. The directory is scanned when a call first needs that.

        Parameters
        ----------
        file : str or path-like
            A file from :meth:`create`, of this release or of an earlier one.
        directory : str or path-like, default=None
            The images, if they have moved. It must hold over half of them.
        auto_update : bool, default=True
            Whether each call first updates the features and the model, and the first
            one scans the directory. If False, only the ``update_*`` methods do slow
            work, as in an application's other threads, and results come from the last
            model, with the current decisions.
        cache_directory : str or path-like, default=None
            The :doc:`cache </command>`, which only saves time.
        verbose : bool, default=False
            Print progress, and print notices instead of warning.

        Returns
        -------
        workspace : Workspace
        """
        workspace = cls(
            Store(make_absolute(file)), auto_update, cache_directory, verbose
        )
        try:
            if directory is not None:
                workspace._collection.move_directory(make_absolute(directory))
        except BaseException:
            workspace.close()
            raise
        return workspace

    @classmethod
    def open_or_create(
        cls,
        file: StrPath,
        directory: StrPath,
        features: StrPath | None = None,
        classes: ClassList | None = None,
        *,
        labels: StrPath | None = None,
        path_columns: str | Sequence[str] = (),
        label_column: str | None = None,
        auto_update: bool = True,
        cache_directory: StrPath | None = None,
        verbose: bool = False,
    ) -> Self:
        """Create a workspace, or open it and apply the arguments that are new to it.

        A repeated call changes no decision, and keeps a certificate.

        Parameters
        ----------
        file, directory
            As in :meth:`create` or, if `file` exists, :meth:`open`.
        features : str or path-like, default=None
            An existing workspace changes to these. With None, it keeps its own.
        classes : list of str, dict, str or path-like, default=None
            An existing workspace imports the new names and the changed descriptions.
            A class that was renamed, merged or removed since does not come back.
        labels, path_columns, label_column
            An existing workspace imports the table as in :meth:`import_labels`.
        auto_update, cache_directory, verbose
            As in :meth:`open`. An import scans the directory even if `auto_update` is
            False.

        Returns
        -------
        workspace : Workspace
        """
        options: dict[str, Any] = {
            "auto_update": auto_update,
            "cache_directory": cache_directory,
            "verbose": verbose,
        }
        if not os.path.lexists(Path(file).expanduser()):
            options |= {"path_columns": path_columns, "label_column": label_column}
            return cls.create(
                file, directory, features, classes, labels=labels, **options
            )
        descriptions = {} if classes is None else read_classes(classes)
        name = None if features is None else resolve_features(features)
        with ExitStack() as stack:
            workspace: Self = cls.open(file, directory, **options)
            stack.callback(workspace.close)
            if labels or path_columns or label_column or descriptions:
                workspace.update_images()
                workspace._collection.import_table(
                    labels, path_columns, label_column, descriptions
                )
            if name:
                workspace.set_features(name)
            stack.pop_all()
        return workspace

    def close(self) -> None:
        """Close the file. Every decision is on disk already."""
        self._database.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.file)!r})"

    def update_images(self, progress: Progress | None = None) -> None:
        """Scan the directory for added, moved, changed and missing files.

        Parameters
        ----------
        progress : callable, default=None
            Called with the numbers of finished and all files. It may raise to cancel.
        """
        self._collection.scan_directory(progress or ignore_progress)

    def update_features(self, progress: Progress | None = None) -> None:
        """Compute and store the missing features, and signatures of decided images.

        Parameters
        ----------
        progress : callable, default=None
            As in :meth:`update_images`. The features so far are kept.
        """
        self._features.update_sets(progress or ignore_progress)
        with self._database.begin() as decisions:
            ids = decisions.list_signed_ids()
        if self._collection.is_available:
            with suppress(OSError):  # A later call makes up for a read-only file.
                self._collection.store_signatures(ids, progress)

    def update_model(self) -> None:
        """Fit the model to the current decisions, and the features that exist."""
        self._fitter.update_model()

    def set_features(self, features: StrPath | None) -> None:
        """Change the features. Every decision and any certificate stay.

        The old features serve until the new ones are complete. Missing images cannot
        get new ones, so their labels then no longer train the model.

        Parameters
        ----------
        features : str, path-like or None
            As in :func:`label_directory`.
        """
        name = resolve_features(features)
        if self._auto_update:
            self.update_images()
        if not self._collection.is_available:
            raise FileNotFoundError(
                f"New features need the images in {self.directory}. Restore them, or "
                "pass their directory to Workspace.open."
            )
        self._features.request_set(name)
        self._update_automatically()

    def import_labels(
        self,
        table: StrPath,
        *,
        path_columns: str | Sequence[str] = (),
        label_column: str | None = None,
    ) -> list[tuple[str, str, str]]:
        """Import the rows of a table that are new, or have changed since an import.

        They never override a decision, and :meth:`undo` does not take them back. A row
        may name a missing file, or a moved one by the path of an earlier import.

        Parameters
        ----------
        table : str or path-like
            A table of files and labels; see :doc:`/labels`.
        path_columns, label_column
            As in :func:`label_directory`.

        Returns
        -------
        conflicts : list of tuple
            As in :meth:`get_status`.
        """
        self.update_images()
        self._collection.import_table(table, path_columns, label_column, {})
        return self.get_status().conflicts

    def get_status(self) -> Bunch:
        """Summarise the images, the features and what needs attention.

        Returns
        -------
        status : Bunch
            revision : int
                It grows with each change, by any process.
            n_images, n_pending, n_labeled, n_excluded : int
                The usable files, those that await features, and the decided ones.
            features, pending_features : str, and str or None
                The features in use, and any that will replace them.
            has_text_encoder, is_model_current, is_directory_available : bool
                Whether the features read text, whether :meth:`update_model` has nothing
                to do, and whether the last scan found any image.
            layout : str or None
                How the subdirectories were read, if they give labels.
            last_decision : str or None
                The kind of decision that :meth:`undo` would take back.
            skipped_files : dict
                Why each unusable file is skipped.
            missing_files : list of str
                The files that are gone. They keep their labels.
            detached_labels : list of (path, label)
                The labels of images whose path now holds another image, unless that
                has the same label.
            conflicts : list of (path, imported label, label that was kept or "")
                The imported labels that a decision contradicts.
        """
        self._update_automatically()
        with self._database.begin() as decisions:
            table, sets = self._database.get_images(), self._features.get_sets()
            pending_ids, failures = self._features.list_pending_ids(sets[0])
            revision = self._database.get_revision()
            last = self._database.log.get_undoable_action()
            labels = {i: label.name for i, label in decisions.labels.items()}
            n_excluded = int(table.is_present[list(decisions.excluded_ids)].sum())
            conflicts, layout = (
                dict(decisions.conflicts),
                self._database.store.get_setting("layout"),
            )
        absent = table.absent_rows
        skipped = {row.path: row.reason for row in absent if row.state == "skipped"}
        skipped |= {table.paths[i]: reason for i, reason in failures.items()}
        replaced = [r for r in absent if r.state == "replaced" and r.id in labels]
        detached = {(row.path, labels[row.id]) for row in replaced}
        if detached:  # Where the new image has the same label, nothing needs attention.
            detached -= {(table.paths[i], labels.get(i)) for i in table.current_ids}
        # A row without a digest or a label is no image, but a link or a directory.
        known = (row for row in absent if row.digest or row.id in labels)
        return Bunch(
            revision=revision,
            n_images=int(table.is_present.sum()) - len(failures),
            n_pending=len(pending_ids),
            n_labeled=len(labels) - len(replaced),
            n_excluded=n_excluded,
            features=sets[0].name,
            pending_features=sets[-1].name if len(sets) > 1 else None,
            has_text_encoder=sets[0].has_text_encoder,
            is_model_current=revision == self._fitter.revision,
            is_directory_available=self._collection.is_available,
            layout=layout,
            last_decision=last and last.kind,
            skipped_files=dict(sorted(skipped.items())),
            missing_files=sorted(r.path for r in known if r.state == "missing"),
            detached_labels=sorted(detached),
            conflicts=sorted(
                (table.paths[i], text, labels.get(i, ""))
                for i, text in conflicts.items()
            ),
        )

    def get_classes(self) -> list[Bunch]:
        """List the classes, in the order in which they were added.

        Returns
        -------
        classes : list of Bunch
            Each has a ``name``; a fixed ``number``, from 1; ``n_labels``; ``is_named``,
            if a text encoder may read it; and a ``description`` or None.
        """
        self._scan_automatically()
        with self._database.begin() as decisions:
            counts = Counter(name for name, _ in decisions.labels.values())
            items = sorted(decisions.classes.items(), key=lambda item: item[1].number)
        return [
            Bunch(name=n, n_labels=counts[n], **info._asdict()) for n, info in items
        ]

    def _scan_automatically(self) -> None:
        if self._auto_update and not self._collection.is_scanned:
            self.update_images()

    def _update_automatically(self) -> None:
        if self._auto_update:
            self._scan_automatically()
            self.update_features()
