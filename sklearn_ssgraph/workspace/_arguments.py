"""Validation of the paths and labels that a workspace's methods take."""

import os
import unicodedata
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path, PurePath

from .._io.class_lists import check_class
from .._utils.typing import StrPath
from .._utils.validation import is_unlabeled, raise_invalid_parameter

MAX_NAME_LENGTH = 1000


def check_label(label: object) -> str | None:
    """Return a class name, or None for any notation of a missing label."""
    if label is None or (not isinstance(label, list | tuple) and is_unlabeled(label)):
        return None
    return check_name("label", label)


def check_name(parameter: str, name: object) -> str:
    """Return a class name without outer spaces. An integer becomes its digits."""
    text = str(name) if isinstance(name, Integral | str) else name
    if not isinstance(text, str) or len(text) > MAX_NAME_LENGTH:
        expected = f"one class name, of at most {MAX_NAME_LENGTH:,} characters"
        raise_invalid_parameter(parameter, name, expected)
    return check_class(parameter, text)[0]


def list_paths(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    if isinstance(paths, str | os.PathLike):
        return [paths]
    if not isinstance(paths, Iterable):
        raise_invalid_parameter("paths", paths, "a path, or a list of paths")
    return list(paths)


def list_spellings(path: StrPath) -> list[str]:
    """Return `path` as given, and as the image table may spell it."""
    if not isinstance(path, str | os.PathLike):
        raise_invalid_parameter("path", path, "a path in the image directory")
    text = os.fspath(path).encode(errors="backslashreplace").decode()
    posix = PurePath(text).as_posix()
    return [text, *(unicodedata.normalize(form, posix) for form in ("NFC", "NFD"))]


def make_absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()
