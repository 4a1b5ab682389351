"""Infer which subdirectories are classes, below any wrapper and split directories."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

Directory = tuple[str, ...]  # The components of a path relative to the root.

# These match the result of `normalize_name`.
_CONTENT = "(images?|imgs?|photos?|pictures?|data|dataset|set|split|pool)"
_UNLABELED = re.compile(
    f"(un(labell?ed|sorted|classified|categori[sz]ed)|(not?|to)label(s|l?ed)?){_CONTENT}?"
    r"\d*"
)
_LABELED = re.compile(f"labell?ed{_CONTENT}?")
_WRAPPER = re.compile(f"(labell?ed|jpeg)?{_CONTENT}|labell?ed")
_SPLIT = re.compile(
    r"(seg)?(?P<word>train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|holdout|fold"
    rf"|pred(ict(ion)?s?)?|inference){_CONTENT}?\d*"
)
# Keras and torchvision need a subdirectory, even in a split without labels.
_PLACEHOLDER = re.compile(rf"unknown|none|all|dummy|0|test{_CONTENT}?")


class Layout(NamedTuple):
    """The class of each directory's images, or None, and a one-line description."""

    classes: dict[Directory, str | None]
    description: str


def normalize_name(name: str) -> str:
    """Return the letters and digits of `name`, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())


def means_unlabeled(name: str) -> bool:
    return bool(_UNLABELED.fullmatch(normalize_name(name)))


def infer_layout(directories: Collection[Directory]) -> Layout:
    """Assign classes to `directories`, which are those that directly contain files."""
    tree = _DirectoryTree(directories)
    root = tree.skip_wrappers()
    splits = tree.find_splits(root)
    parents = [tree.skip_split_wrapper((*root, name)) for name in splits] or [root]
    parents += [copy for parent in parents for copy in tree.find_copies(parent)]
    class_directories = {(*p, name) for p in parents for name in tree.subdirectories[p]}
    class_directories -= {*parents}
    names = {directory[-1] for directory in class_directories}
    # A sibling of the splits, such as extra/, adds images but no classes.
    siblings = sorted(tree.subdirectories[root] - {*splits}) if splits else []
    extras = [(*root, s) for s in siblings if names & tree.subdirectories[*root, s]]
    class_directories |= {(*extra, name) for extra in extras for name in names}
    classes = {}
    for directory in directories:
        ancestors = (directory[: i + 1] for i in range(len(directory)))
        matches = (path[-1] for path in ancestors if path in class_directories)
        classes[directory] = next(matches, None)

    description = "no class subdirectories"
    if names:
        examples = _format_list(list(map(repr, sorted(names))))
        description = f"{len(names):,} class(es) ({examples}) from subdirectories"
    if splits:
        description += f" of the splits {_format_paths([(*root, s) for s in splits])}"
    elif root:
        description += f" of {_format_paths([root])}"
    if extras:
        description += f" and of {_format_paths(extras)}"
    unlabeled = sorted(d for d in directories if d and classes[d] is None)
    if names and unlabeled:
        description += f"; unlabeled: {_format_paths(unlabeled)}"
    return Layout(classes, description)


class _DirectoryTree:
    """The names of each directory's `subdirectories`, except unlabeled ones."""

    def __init__(self, directories: Collection[Directory]) -> None:
        self.subdirectories: dict[Directory, set[str]] = defaultdict(set)
        self._has_unlabeled_images = set(directories)
        for directory in directories:
            for depth, name in enumerate(directory):
                if means_unlabeled(name):
                    self._has_unlabeled_images.add(directory[:depth])
                    break
                self.subdirectories[directory[:depth]].add(name)

    def skip_wrappers(self) -> Directory:
        """Return the directory that contains the splits or the classes.

        A sole subdirectory is a wrapper if it is named like one, or if it has no
        sibling at all and leads to several subdirectories.
        """
        root: Directory = ()
        directory = root
        while len(names := self._list_labeled(directory)) == 1:
            if self.find_splits(directory):
                return directory
            if _WRAPPER.fullmatch(normalize_name(*names)):
                root = (*directory, *names)
            elif directory in self._has_unlabeled_images and not self.find_splits(
                (*directory, *names)
            ):
                return root
            directory = (*directory, *names)
        return directory if names else root

    def _list_labeled(self, parent: Directory) -> set[str]:
        """Return labeled/ if it contains classes, or else all subdirectories."""
        names = self.subdirectories[parent]
        labeled = (name for name in names if _LABELED.fullmatch(normalize_name(name)))
        return {n for n in labeled if len(self.subdirectories[*parent, n]) > 1} or names

    def find_splits(self, parent: Directory) -> list[str]:
        """Return the subdirectories that are splits, rather than classes so named."""
        names = self.subdirectories[parent]
        # A prefix that all have, as in cats_train and cats_test, is ignored.
        common = os.path.commonprefix([*names]) if len(names) > 1 else ""  # noqa: RUF071
        prefix = re.sub(r"[^\W_]*$", "", common)
        suffixes = {name: normalize_name(name.removeprefix(prefix)) for name in names}
        matches = {name: _SPLIT.fullmatch(suffixes[name]) for name in names}
        words = {name: match["word"] for name, match in matches.items() if match}
        has_only_splits = len(words) == len(names)
        are_several = len(set(words.values())) > 1
        are_nested = any(self.subdirectories[*parent, name] for name in words)
        # One sign is not enough: "train" and "valid" are also class names.
        return sorted(words) if has_only_splits + are_several + are_nested > 1 else []

    def find_copies(self, parent: Directory) -> list[Directory]:
        """Return any subdirectory that repeats its two or more siblings' names."""
        names = self.subdirectories[parent]
        children = {name: self.subdirectories[*parent, name] for name in names}
        return [
            (*parent, name)
            for name, nested in children.items()
            if len(nested) == len(names) - 1 > 1 and nested == names - {name}
            if not any(children[sibling] & names for sibling in nested)
        ]

    def skip_split_wrapper(self, split: Directory) -> Directory:
        """Return the directory of a split's classes, such as test/images/."""
        if len(names := self.subdirectories[split]) == 1:
            name = normalize_name(*names)
            if name == normalize_name(split[-1]) or _WRAPPER.fullmatch(name):
                return (*split, *names)
            siblings = self.subdirectories[split[:-1]] - {split[-1]}
            other_names = [self.subdirectories[*split[:-1], s] for s in siblings]
            is_class = not other_names or any(names <= other for other in other_names)
            if _PLACEHOLDER.fullmatch(name) and not is_class:
                return (*split, *names)
        return split


def _format_paths(directories: list[Directory]) -> str:
    return _format_list(["/".join(directory) + "/" for directory in directories])


def _format_list(items: list[str], max_count: int = 4) -> str:
    return ", ".join(items[:max_count] + ["..."] * (len(items) > max_count))
