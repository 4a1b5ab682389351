"""The part of `Workspace` that records decisions."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sklearn.utils import Bunch

from .._io.class_lists import check_class
from .._utils.typing import StrPath
from .._utils.validation import check_option, raise_invalid_parameter
from ._arguments import check_label, check_name, list_paths, list_spellings
from ._base import BaseWorkspace
from ._database import ImageRow
from ._log import Decisions


class EditableWorkspace(BaseWorkspace):
    """Each method writes one action, in a time that depends only on its arguments."""

    def set_labels(
        self, labels: Mapping[StrPath, str | None], *, verified: bool | None = None
    ) -> None:
        """Label images, as one decision.

        Parameters
        ----------
        labels : dict
            A class by path. A name that differs from a class only in case, spaces or
            underscores is that class, and any other adds one. None removes a label or
            an exclusion.
        verified : bool, default=None
            Whether a person judged each image singly. An audit takes such labels for
            correct, and checks the others. By default, true for a single image.
        """
        if not hasattr(labels, "items"):
            raise_invalid_parameter("labels", labels, "a dict from path to label")
        check_option("verified", verified, (None, True, False))
        items = list(labels.items())
        names = [check_label(label) for _, label in items]
        ids = [row.id for row in self._find_images([path for path, _ in items])]
        if ids:
            self._database.append_action(
                "label",
                images=list(zip(ids, names, strict=True)),
                is_verified=len(ids) == 1 if verified is None else bool(verified),
            )
            self._sign_automatically(ids)

    def reject_label(self, paths: StrPath | Iterable[StrPath], label: str) -> None:
        """Record that images are not of a class, so that it is never predicted again.

        The model takes this as evidence. A later label of that class overrides it.

        Parameters
        ----------
        paths : str, path-like or list of these
            The images. One that has this label loses it.
        label : str
            A class, which may be new, as in :meth:`set_labels`.
        """
        name = check_name("label", label)
        if ids := [row.id for row in self._find_images(list_paths(paths))]:
            self._database.append_action("reject", images=[*zip(ids)], name=name)
            self._sign_automatically(ids)

    def exclude(self, paths: StrPath | Iterable[StrPath]) -> None:
        """Record that images are of no class. They are outside audits and exports.

        Parameters
        ----------
        paths : str, path-like or list of these
            The images. :meth:`set_labels` includes them again.
        """
        if ids := [row.id for row in self._find_images(list_paths(paths))]:
            self._database.append_action("exclude", images=[*zip(ids)])
            self._sign_automatically(ids)

    def add_class(self, name: str, description: str | None = None) -> None:
        """Name a class, which needs no label if the features have a text encoder.

        Parameters
        ----------
        name : str
            A new class, or an existing one whose description is to change.
        description : str, default=None
            The text that the encoder reads. By default "a photo of a <name>".
        """
        name, description = check_class("name", check_name("name", name), description)
        with self._begin_class_change() as decisions:
            info = decisions.classes.get(decisions.find_class(name) or name)
            if not (info and info.is_named and info.description == description):
                self._database.append_action(
                    "add_class", name=name, description=description
                )

    def rename_class(self, old: str, new: str) -> None:
        """Rename a class, or merge it into another. A certificate stays.

        After a merge, an image rejects the class only if it rejected both.

        Parameters
        ----------
        old : str
            An existing class.
        new : str
            Its new name. If that is another class, the two are merged.
        """
        new = check_name("new", new)
        with self._begin_class_change() as decisions:
            old = _get_class(decisions, "old", old)
            if (target := decisions.find_class(new)) not in (None, old):
                new = target or new
            if new != old:
                self._database.append_action("rename_class", old=old, new=new)

    def find_class(self, name: str) -> str | None:
        """Return the current name of the class that has, or last had, `name`.

        Parameters
        ----------
        name : str
            A name from before any :meth:`rename_class`, such as another process shows.

        Returns
        -------
        current_name : str or None
            None if there is no such class.
        """
        with self._database.begin() as decisions:
            return decisions.find_renamed_class(check_name("name", name))

    def remove_class(self, name: str) -> None:
        """Remove a class that no image is labeled with.

        Parameters
        ----------
        name : str
            An existing class.
        """
        with self._begin_class_change() as decisions:
            name = _get_class(decisions, "name", name)
            if count := sum(label.name == name for label in decisions.labels.values()):
                raise ValueError(
                    f"The class {name!r} has {count:,} label(s). Remove those first, "
                    "or merge it into another class with rename_class."
                )
            self._database.append_action("remove_class", name=name)

    def undo(self) -> Bunch | None:
        """Take back the last decision, of any process. Repeat it for earlier ones.

        Returns
        -------
        decision : Bunch or None
            Its ``paths``, and its ``kind``: "label", "reject", "exclude", "add_class",
            "rename_class", "remove_class", "start_audit" or "answer". None if there is
            no decision left.
        """
        with self._database.begin(write=True):
            if not (action := self._database.log.get_undoable_action()):
                return None
            self._database.append_action("undo", action_id=action.id)
            paths = [self._database.get_image(i).path for i in action.image_ids]
        return Bunch(kind=action.kind, paths=paths)

    @contextmanager
    def apply_once(self, key: str) -> Iterator[bool]:
        """Store an idempotency key together with the one decision that the block makes.

        So a client can repeat a request whose reply was lost. Keep the block short:
        other threads and processes wait for it, and so does Ctrl+C.

        Parameters
        ----------
        key : str
            A unique name of the request.

        Yields
        ------
        is_new : bool
            False if `key` is stored already. The block should then do nothing.
        """
        statement = "INSERT OR IGNORE INTO request_keys VALUES (?)"
        self._scan_automatically()
        with self._database.begin(write=True):
            self._database.store.execute(statement, key)
            yield bool(self._database.store.execute("SELECT changes()")[0][0])

    @contextmanager
    def _begin_class_change(self) -> Iterator[Decisions]:
        if self._database.store.get_setting("initial_import"):
            self._scan_automatically()
        with self._database.begin(write=True) as decisions:
            yield decisions

    def _find_images(self, paths: list[StrPath]) -> list[ImageRow]:
        """Look up paths. The directory is scanned only if one is new or has changed."""
        with self._database.begin():
            rows = list(map(self._find_image, paths))
        if self._scan_if_changed(rows):
            with self._database.begin():
                rows = list(map(self._find_image, paths))
        if None in rows:
            raise ValueError(
                f"{os.fspath(paths[rows.index(None)])!r} is not an image of the "
                f"workspace. Pass a path relative to {self.directory}, as in the "
                "results of get_predictions."
            )
        return list(filter(None, rows))

    def _find_image(self, path: StrPath) -> ImageRow | None:
        if row := next(
            filter(None, map(self._database.find_image, list_spellings(path))), None
        ):
            return row
        if os.path.isabs(path):
            for parent in Path(path).parents:
                if parent.resolve() == self.directory:
                    return self._find_image(Path(path).relative_to(parent))
        return None

    def _scan_if_changed(self, rows: Iterable[ImageRow | None]) -> bool:
        """Scan, and return True, if a row is absent or no longer describes its file."""
        is_unchanged = self._collection.is_unchanged
        if not self._auto_update or all(row and is_unchanged(row) for row in rows):
            return False
        self.update_images()
        return True

    def _sign_automatically(self, image_ids: Iterable[int]) -> None:
        if self._auto_update:
            with suppress(OSError):  # The decision is saved; `update_features` retries.
                self._collection.store_signatures(image_ids)


def _get_class(decisions: Decisions, parameter: str, name: object) -> str:
    if not (existing := decisions.find_class(str(name).strip())):
        expected = f"one of the classes {sorted(decisions.classes)!r:.200}"
        raise_invalid_parameter(parameter, name, expected)
    return existing
