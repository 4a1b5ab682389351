"""The append-only log of decisions, and the state that replaying it gives."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from .._io.class_names import fold_name


class Action(NamedTuple):
    """A row of the log. `Decisions` has a method for each `kind` except "undo"."""

    id: int
    time: str
    kind: str
    arguments: dict[str, Any]

    @property
    def image_ids(self) -> list[int]:
        return [row[0] for row in self.arguments.get("images", ())]


class Label(NamedTuple):
    name: str
    origin: str  # "verified", "bulk" or "imported".


class ClassInfo(NamedTuple):
    number: int
    is_named: bool = False
    description: str | None = None


class Answer(NamedTuple):
    name: str | None
    is_wrong: bool
    action_id: int  # Of the image's first answer.
    former_label: Label | None  # Before that action.


class Decisions:
    """The state after a sequence of actions. Images are identified by their ids."""

    def __init__(self, actions: Iterable[Action] = ()) -> None:
        self.labels: dict[int, Label] = {}
        self.rejections: dict[int, set[str]] = {}
        self.excluded_ids: set[int] = set()
        self.classes: dict[str, ClassInfo] = {}
        # The images whose label, or lack of one, no import may change.
        self.decided_ids: set[int] = set()
        # The last imported text by image, and by the path that a table gave it.
        self.imported_by_id: dict[int, str] = {}
        self.imported_by_path: dict[str, str] = {}
        self.ids_by_imported_path: dict[str, int] = {}
        self.imported_descriptions: dict[str, str | None] = {}  # By folded name.
        self.table_ids: set[int] = set()  # A subdirectory would give its label again.
        self.conflicts: dict[int, str] = {}
        self.answers: dict[int, dict[int, Answer]] = defaultdict(dict)  # By audit.
        self.audit_actions: dict[int, Action] = {}  # The last one of each audit.
        self.last_change_id = 0  # The last action that ends the audits before it.
        self.renames: list[tuple[int, str, str]] = []
        self._spellings: dict[str, str] = {}
        self._numbers = count(1)
        for action in actions:
            self.apply_action(action)

    def apply_action(self, action: Action) -> None:
        getattr(self, f"_apply_{action.kind}")(action, **action.arguments)

    def copy_labels(self) -> "Decisions":
        """Return a copy of all that predictions depend on, to use without a lock."""
        other = Decisions()
        other.labels, other.classes = self.labels.copy(), self.classes.copy()
        other.rejections = {i: names.copy() for i, names in self.rejections.items()}
        other.excluded_ids, other.renames = self.excluded_ids.copy(), [*self.renames]
        return other

    def list_signed_ids(self) -> set[int]:
        """Return the images that need a signature to keep a decision if they change."""
        return {*self.decided_ids, *self.rejections, *self.table_ids}

    def find_class(self, name: str) -> str | None:
        """Return the class that equals `name` up to case, spaces and underscores."""
        return name if name in self.classes else self._spellings.get(fold_name(name))

    def follow_renames(self, name: str, action_id: int = 0) -> str:
        """Return the name today of the class that had `name` at an action."""
        for rename_id, old, new in self.renames:
            if rename_id > action_id and fold_name(name) == fold_name(old):
                name = new
        return name

    def find_renamed_class(self, name: str) -> str | None:
        """Return the class that has `name`, or else the one that had it last."""
        if existing := self.find_class(name):
            return existing
        for rename_id, old, new in reversed(self.renames):
            if fold_name(old) == fold_name(name):
                return self.find_class(self.follow_renames(new, rename_id))
        return None

    def resolve_import(self, text: str) -> str:
        """Return the class that an imported `text` stands for, which may be new."""
        return self.find_class(text) or self.follow_renames(text)

    def get_descriptions(self) -> dict[str, str | None]:
        """Return the description, or None, of each named class, sorted by name."""
        items = sorted(self.classes.items())
        return {name: info.description for name, info in items if info.is_named}

    def _apply_label(
        self, action: Action, images: list[tuple[int, str | None]], is_verified: bool
    ) -> None:
        for image_id, name in images:
            self._decide_label(image_id, name, "verified" if is_verified else "bulk")
        self.last_change_id = action.id

    def _apply_reject(
        self, action: Action, images: list[tuple[int]], name: str
    ) -> None:
        name = self._ensure_class(name)
        for (image_id,) in images:
            if image_id in self.labels and self.labels[image_id].name == name:
                del self.labels[image_id]
            self.rejections.setdefault(image_id, set()).add(name)
        self.last_change_id = action.id

    def _apply_exclude(self, action: Action, images: list[tuple[int]]) -> None:
        for (image_id,) in images:
            self._decide_label(image_id, None, "")
            self.excluded_ids.add(image_id)
        self.last_change_id = action.id

    def _apply_add_class(
        self, action: Action, name: str, description: str | None
    ) -> None:
        name = self._ensure_class(name)
        self.classes[name] = ClassInfo(self.classes[name].number, True, description)
        self.last_change_id = action.id

    def _apply_remove_class(self, action: Action, name: str) -> None:
        del self.classes[name], self._spellings[fold_name(name)]
        self.last_change_id = action.id

    def _apply_rename_class(self, action: Action, old: str, new: str) -> None:
        info = self.classes.pop(old)
        del self._spellings[fold_name(old)]
        target = self.classes.get(new)
        if target is None:
            self.classes[new], self._spellings[fold_name(new)] = info, new
        elif info.is_named:
            self.classes[new] = target._replace(is_named=True)
        for image_id, label in self.labels.items():
            if label.name == old:
                self.labels[image_id] = label._replace(name=new)
        for names in self.rejections.values():
            # "Not a husky" does not imply "not a dog", so a merge needs both.
            is_rejected = old in names and (target is None or new in names)
            names -= {old, new}
            names |= {new} if is_rejected else set()
        self.renames.append((action.id, old, new))
        for image_id, text in list(self.conflicts.items()):
            kept = self.labels.get(image_id)
            if kept and kept.name == self.resolve_import(text):
                del self.conflicts[image_id]

    def _apply_import(
        self,
        action: Action,
        images: list[tuple[int, str | None, str, bool]],
        descriptions: dict[str, str | None],
    ) -> None:
        for name, description in descriptions.items():
            self._import_class(action, name, description)
        for image_id, path, text, is_doubtful in images:
            self.imported_by_id[image_id] = text
            if path is not None:
                self.imported_by_path[path] = text
                self.ids_by_imported_path[path] = image_id
                self.table_ids.add(image_id)
            name = self.resolve_import(text)
            self.conflicts.pop(image_id, None)
            if image_id in self.labels and self.labels[image_id].name == name:
                continue
            is_rejected = name in self.rejections.get(image_id, ())
            if is_doubtful or is_rejected or image_id in self.decided_ids:
                self.conflicts[image_id] = text
            else:
                self.labels[image_id] = Label(self._ensure_class(name), "imported")
                self.last_change_id = action.id

    def _apply_start_audit(self, action: Action, **arguments: object) -> None:
        self.audit_actions[action.id] = action
        self.last_change_id = action.id

    def _apply_answer(
        self,
        action: Action,
        images: list[tuple[int, str | None]],
        audit_id: int,
        is_wrong: bool,
        outcome: object,
    ) -> None:
        [(image_id, name)] = images
        answers = self.answers[audit_id]
        first = Answer(None, True, action.id, self.labels.get(image_id))
        earlier = answers.get(image_id, first)
        if name is not None:
            self._decide_label(image_id, name, "verified")
        elif earlier.name is not None:  # A skip takes the earlier answer's label back.
            del self.labels[image_id]
            if label := earlier.former_label:
                current_name = self.follow_renames(label.name, earlier.action_id)
                self.labels[image_id] = label._replace(name=current_name)
        answers[image_id] = earlier._replace(name=name, is_wrong=is_wrong)
        self.audit_actions[audit_id] = action

    def _import_class(self, action: Action, text: str, description: str | None) -> None:
        """Name the class of `text`. A rename stays, and no description is erased."""
        self.imported_descriptions[fold_name(text)] = description
        name = self.resolve_import(text)
        info = self.classes.get(name)
        if info and not (description and self.find_class(text)):
            description = info.description
        if not (info and info.is_named and info.description == description):
            self._apply_add_class(action, name, description)

    def _decide_label(self, image_id: int, name: str | None, origin: str) -> None:
        self.decided_ids.add(image_id)
        self.excluded_ids.discard(image_id)
        self.conflicts.pop(image_id, None)
        if name is None:
            self.labels.pop(image_id, None)
            return
        label = Label(self._ensure_class(name), origin)
        # A confirmation in bulk takes nothing from an earlier, single one.
        if self.labels.get(image_id) != Label(label.name, "verified"):
            self.labels[image_id] = label
        self.rejections.get(image_id, set()).discard(label.name)

    def _ensure_class(self, name: str) -> str:
        """Return the class of `name`. A new one gets the next number."""
        if existing := self.find_class(name):
            return existing
        self.classes[name] = ClassInfo(next(self._numbers))
        self._spellings[fold_name(name)] = name
        return name


class Log:
    """The actions that have been read, without those that were undone."""

    def __init__(self) -> None:
        self.last_id = 0
        self.audit_starts: list[Action] = []  # An undone one has still spent its risk.
        self._actions: dict[int, Action] = {}
        self._decisions: Decisions | None = None

    @property
    def decisions(self) -> Decisions:
        if self._decisions is None:
            self._decisions = Decisions(self._actions.values())
        return self._decisions

    def append_action(self, action: Action) -> None:
        self.last_id = action.id
        if action.kind == "undo":
            del self._actions[action.arguments["action_id"]]
            self._decisions = None
            return
        self._actions[action.id] = action
        if action.kind == "start_audit":
            self.audit_starts.append(action)
        if self._decisions is not None:
            self._decisions.apply_action(action)

    def get_undoable_action(self) -> Action | None:
        """Return the last action of a person, which an import is not."""
        actions = reversed(self._actions.values())
        return next((action for action in actions if action.kind != "import"), None)
