"""Parse the page's operations, and apply each one to a workspace at most once."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from .._utils.typing import StrPath
from ..workspace import Workspace
from ._collection import describe_audit_state, get_workspace_key
from ._schema import Json

ImageId = Annotated[int, Meta(ge=0, lt=2**31)]
RequestId = Annotated[str, Meta(min_length=1, max_length=64)]


def format_tag(class_name: str) -> str:
    return class_name[0].lower() + class_name[1:]


class Action(Struct, tag_field="kind", tag=format_tag, rename="camel"):
    """What an operation does. Its "kind" is the name of the class."""

    # Whether it is one short write, which can share a transaction with its id. The
    # others are idempotent, and the page never repeats them.
    is_atomic: ClassVar[bool] = True

    def ends_audit(self, workspace: Workspace) -> bool:
        """Return whether it would end a running audit, or a standing certificate."""
        return True

    def apply_to(self, workspace: Workspace) -> Json | None:
        """Change `workspace`, and return any further fields of the acknowledgement."""
        raise NotImplementedError


class Decision(Action, kw_only=True):
    """`class_indices` has, for each image, an index into `class_names`, or -1.

    With `has_existing_classes`, the page chose from its list of classes, which may be
    outdated. The names then follow any rename, and add no class.
    """

    image_ids: Annotated[list[ImageId], Meta(min_length=1)]
    class_indices: list[int]
    class_names: list[str]
    is_verified: bool
    has_existing_classes: bool = False

    def __post_init__(self) -> None:
        is_in_range = all(-1 <= i < len(self.class_names) for i in self.class_indices)
        if len(self.class_indices) != len(self.image_ids) or not is_in_range:
            raise ValueError("classIndices needs one valid index for each image.")

    def resolve_class_names(self, workspace: Workspace) -> list[str]:
        if not self.has_existing_classes:
            return self.class_names
        current_names = []
        for name in self.class_names:
            if not (current_name := workspace.find_class(name)):
                raise ValueError(
                    f"The class {name!r} no longer exists, so a decision for it was "
                    "not saved. Choose a class again."
                )
            current_names.append(current_name)
        return current_names

    def get_labels(self, workspace: Workspace) -> dict[StrPath, str | None]:
        names = [*self.resolve_class_names(workspace), None]
        labels = (names[index] for index in self.class_indices)
        return dict(zip(workspace.get_paths(self.image_ids), labels, strict=True))


class Label(Decision):
    def apply_to(self, workspace: Workspace) -> None:
        is_verified = self.is_verified and len(self.image_ids) == 1
        workspace.set_labels(self.get_labels(workspace), verified=is_verified)


class Reject(Decision):
    def apply_to(self, workspace: Workspace) -> None:
        if len(self.class_names) != 1:
            raise ValueError("classNames must have the one class that is rejected.")
        [name] = self.resolve_class_names(workspace)
        workspace.reject_label(workspace.get_paths(self.image_ids), name)


class Exclude(Decision):
    def apply_to(self, workspace: Workspace) -> None:
        workspace.exclude(workspace.get_paths(self.image_ids))


class Answer(Decision):
    attempt: int

    def ends_audit(self, workspace: Workspace) -> bool:
        return False

    def apply_to(self, workspace: Workspace) -> None:
        labels = self.get_labels(workspace)
        for audit in workspace.get_audits()[-1:]:
            if audit.attempt == self.attempt and audit.draw_paths(1) == list(labels):
                return audit.record_label(*labels.popitem())
        raise ValueError(
            f"The answer for {next(iter(labels))} was not counted: that image has been "
            "answered in another tab, or the audit has ended."
        )


class Undo(Action):
    def ends_audit(self, workspace: Workspace) -> bool:
        kind = workspace.get_status().last_decision
        if kind == "answer":
            return workspace.get_certificate() is not None
        return kind != "rename_class"

    def apply_to(self, workspace: Workspace) -> Json:
        if not (undone := workspace.undo()):
            return {"undone": None}
        image_ids = workspace.get_image_ids(undone.paths)
        return {"undone": {"kind": undone.kind, "imageIds": image_ids}}


class AddClass(Action):
    name: str
    description: str | None

    def apply_to(self, workspace: Workspace) -> None:
        workspace.add_class(self.name, self.description)


class RenameClass(Action):
    name: str
    new_name: str

    def ends_audit(self, workspace: Workspace) -> bool:
        return False

    def apply_to(self, workspace: Workspace) -> None:
        workspace.rename_class(self.name, self.new_name)


class RemoveClass(Action):
    name: str

    def apply_to(self, workspace: Workspace) -> None:
        workspace.remove_class(self.name)


class StartAudit(Action):
    is_atomic = False
    max_error: float

    def apply_to(self, workspace: Workspace) -> None:
        workspace.start_audit(self.max_error)


class UseBestFeatures(Action):
    is_atomic = False

    def ends_audit(self, workspace: Workspace) -> bool:
        return False

    def apply_to(self, workspace: Workspace) -> None:
        workspace.set_features("best")


class KeepFeatures(UseBestFeatures):
    """Cancel a change of the features."""

    def apply_to(self, workspace: Workspace) -> None:
        workspace.set_features(workspace.get_status().features)


class Rescan(Action):
    """The session scans in the background. Only a changed image ends an audit."""

    is_atomic = False

    def ends_audit(self, workspace: Workspace) -> bool:
        return False

    def apply_to(self, workspace: Workspace) -> None:
        pass


class Operation(Struct, rename="camel"):
    """`ended_attempt` is the audit that the user has agreed to end, or 0."""

    id: RequestId
    workspace_id: str
    ended_attempt: int
    action: (
        Label
        | Reject
        | Exclude
        | Answer
        | Undo
        | AddClass
        | RenameClass
        | RemoveClass
        | StartAudit
        | UseBestFeatures
        | KeepFeatures
        | Rescan
    )


class ConfirmationRequiredError(Exception):
    """The operation would end an audit or a certificate, without the user's consent."""


def apply_operation(workspace: Workspace, operation: Operation) -> Json | None:
    """Apply `operation`, unless its id is stored. It is on disk when this returns."""
    if operation.workspace_id != get_workspace_key(workspace):
        raise ValueError("This page belongs to another workspace. Reload it.")
    if not operation.action.is_atomic:
        return _apply_confirmed(workspace, operation)
    with workspace.apply_once(operation.id) as is_new:
        return _apply_confirmed(workspace, operation) if is_new else None


def _apply_confirmed(workspace: Workspace, operation: Operation) -> Json | None:
    state = describe_audit_state(workspace)
    audit = state["audit"]
    is_standing = state["certificate"] or (audit and audit["status"] == "running")
    is_unconfirmed = is_standing and audit["attempt"] != operation.ended_attempt
    if is_unconfirmed and operation.action.ends_audit(workspace):
        raise ConfirmationRequiredError
    return operation.action.apply_to(workspace)
