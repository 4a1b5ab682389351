"""An index of a directory's image files, with lookup by name."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from urllib.parse import unquote

from .class_names import fold_name
from .discovery import list_images, normalize_unicode

# A URL with a scheme, or one of Label Studio's for a local or an uploaded file.
_URL = re.compile(
    r"(?:.*/data/local-files/?\?d=|[a-z][a-z\d]+://|/data/(?=upload/))([^?]*).*"
)
# Label Studio prefixes a hash to the name of an uploaded file.
_UPLOADED_PATH = re.compile(r"(?:.*/)?upload/(?:\d+/)?[\da-f]{8}-([^/]*)")
_MAX_DEPTH = 100  # Path components of a URL that are compared.


class ImageDirectory:
    """The image files under `root`, which all other code identifies by index.

    `paths` are absolute, `names` relative, and `classes` those of the layout, or None.
    `skip_reasons` accumulates the reason why each unusable file is skipped. A
    subdirectory that cannot be listed is an entry too, with a trailing slash in its
    name and an item in `skip_reasons`, so it is reported like any skipped file.
    `layout_description` is one line on how the subdirectories were interpreted.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        listing = list_images(directory)
        self.root, self.paths = listing.root, listing.paths
        self.classes, self.skip_reasons = listing.classes, listing.skip_reasons
        self.layout_description = _escape_surrogates(listing.layout_description)
        start = len(os.path.join(self.root, ""))
        self.names = [path[start:].replace(os.sep, "/") for path in self.paths]
        self._root_name = f"/{normalize_unicode(self.root.resolve().name)}/".lower()
        self._root_prefix = f"{normalize_unicode(self.root.as_posix())}/"
        self._extensions = listing.extensions
        for i, name in enumerate(self.names):
            self.names[i] = _escape_surrogates(name)
            if self.names[i] != name:
                self.classes[i] = None
                self.skip_reasons[i] = "has a name that is not UTF-8. Rename it."
        self._unlisted_directories = tuple(n for n in self.names if n.endswith("/"))
        self._aliases: list[tuple[int, str]] = []

    def add_former_names(self, current_names: Mapping[str, str]) -> None:
        """Let each key, unless a file has that name, match the file of its value.

        A value that is not listed becomes a skipped entry. Call it before any lookup.
        """
        indices = {name: i for i, name in enumerate(self.names)}
        for name in sorted({*current_names.values()} - indices.keys()):
            indices[name] = self._add_skipped_entry(name, "is missing.")
        items = current_names.items()
        self._aliases = [
            (indices[new], old) for old, new in items if old not in indices
        ]

    def discard_unrelated_layout(self, names: Collection[str]) -> None:
        """Ignore subdirectories, such as years, of most images but of no class name."""
        labels = list(filter(None, self.classes))
        is_related = {*map(fold_name, set(labels))} & {*map(fold_name, names)}
        if 2 * len(labels) > len(self.classes) and not is_related:
            self.classes = [None] * len(self.classes)
            self.layout_description = (
                "the subdirectories are not read as classes, since none is in --classes"
            )

    def has_extension(self, text: str) -> bool:
        """Return whether `text`, or its path if it is a URL, has an image extension."""
        url = _URL.fullmatch(text := text.strip())
        return (url[1] if url else text).lower().endswith(self._extensions)

    def is_file_name(self, text: str) -> bool:
        """Return whether `text` has an image extension, or matches a file."""
        return self.has_extension(text) or bool(self.find_matches(text))

    def is_path_suffix(self, index: int) -> bool:
        """Return whether the path of another file ends with that of file `index`."""
        name = self._normalize_path(self.names[index]).lower()
        return len(self._name_index.get(("caseless suffix", name), ())) > 1

    def find_matches(self, text: str) -> list[int]:
        """Return the files that `text` matches, by the first rule that has a match."""
        if url := _URL.fullmatch(text.strip()):
            return self._match_url_path(self._normalize_path(unquote(url[1])))
        name = self._normalize_path(text)
        keys = (
            ("exact", text),
            ("normalized", name),  # Up to slashes, outer whitespace and Unicode form.
            ("suffix", name),  # The last path components, such as the base name.
            ("caseless suffix", name.lower()),
            # A path that starts above the directory, on this machine or another.
            ("caseless", f"/{name}".lower().partition(self._root_name)[2]),
            ("stem", name.lower()),
        )
        return next(filter(None, map(self._name_index.get, keys)), [])

    def _normalize_path(self, text: str) -> str:
        path = posixpath.normpath(normalize_unicode(text).strip().replace("\\", "/"))
        return path.removeprefix(self._root_prefix)

    def _match_url_path(self, path: str) -> list[int]:
        """Match the longest relative path that `path` ends with."""
        parts = path.split("/")[-_MAX_DEPTH:]
        keys = [("normalized", "/".join(parts[i:])) for i in range(len(parts))]
        keys.insert(1, ("suffix", path))
        if upload := _UPLOADED_PATH.fullmatch(path):
            keys.append(("uploaded", upload[1]))
        return next(filter(None, map(self._name_index.get, keys)), [])

    @cached_property
    def _name_index(self) -> dict[tuple[str, str], list[int]]:
        index = defaultdict(list)
        for i, exact_name in (*enumerate(self.names), *self._aliases):
            if exact_name.endswith("/"):
                continue
            name = normalize_unicode(exact_name).strip()
            index["uploaded", _format_uploaded_name(name)].append(i)
            index["exact", exact_name].append(i)
            index["normalized", name].append(i)
            index["caseless", name.lower()].append(i)
            parts = name.split("/")
            for start in range(len(parts)):
                suffix = "/".join(parts[start:])
                index["suffix", suffix].append(i)
                index["caseless suffix", suffix.lower()].append(i)
                index["stem", posixpath.splitext(suffix.lower())[0]].append(i)
        if self._aliases:  # A file's two names may share a key.
            index.update({key: list(dict.fromkeys(index[key])) for key in index})
        return index

    def find_file(self, text: str, location: str, hint: str = "") -> int:
        """Return the only file that `text` matches.

        A path into a subdirectory that cannot be listed adds a skipped entry, so that
        its label is kept. Errors start with `location`, and end with `hint`.
        """
        matches = self.find_matches(text) or self._add_unlisted_file(text)
        if not matches:
            unlisted = (f" {d} cannot be listed." for d in self._unlisted_directories)
            raise ValueError(
                f"{location}: {text!r} matches no image in {self.root}. Correct the "
                f"name, or remove it.{next(unlisted, hint)}"
            )
        if len(matches) > 1:
            first, second = (self.names[i] for i in matches[:2])
            raise ValueError(
                f"{location}: {text!r} matches {len(matches)} images, such as "
                f"{first!r} and {second!r}. Use its path relative to the directory."
                + hint
            )
        return matches[0]

    def _add_unlisted_file(self, text: str) -> list[int]:
        name = self._normalize_path(text)
        if not name.startswith(self._unlisted_directories):
            return []
        index = self._add_skipped_entry(
            name, "is in a directory that cannot be listed."
        )
        self._name_index["normalized", name].append(index)
        return [index]

    def _add_skipped_entry(self, name: str, reason: str) -> int:
        index = len(self.paths)
        self.paths.append(str(self.root / name))
        self.names.append(name)
        self.classes.append(None)
        self.skip_reasons[index] = reason
        return index


def _escape_surrogates(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _format_uploaded_name(name: str) -> str:
    """Return a base name as Label Studio stores it, by Django's rule."""
    return re.sub(r"[^-\w.]", "", posixpath.basename(name).replace(" ", "_"))
