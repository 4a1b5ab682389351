"""Read the classes that a user names. This module imports nothing numerical."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .class_names import clean_label, fold_name

ClassList = str | os.PathLike[str] | Iterable[str] | Mapping[str, str | None]
Descriptions = dict[str, str | None]  # By class name.

_FILE_SUFFIX = re.compile(r"(?i)\.(txt|text|[ct]sv|names|li?st|md|json|ya?ml|xlsx)\b")
_DESCRIPTION_SEPARATOR = re.compile(r":(?:\s|$)")
_OTHER_SEPARATOR = re.compile(r"[,;:\t]")
_COMMENT = re.compile(r"#+(\s|$)")
_BULLET = re.compile(r"^[-*•]\s+")
_HEADING = re.compile(r"(class(es)?|labels?|category|categories)( names?)?|names?")
# Control codes, surrogates, an inner byte-order mark, or the start of JSON or RTF.
_INVALID_NAME = re.compile(r"[\0-\x1f\x7f\ud800-\udfff\ufeff]|^(\{|\[(['\"]|$))")


class _Entry(NamedTuple):
    location: str
    name: object
    description: object = None


def read_classes(classes: ClassList) -> Descriptions:
    """Return the validated description, or None, of each class, sorted by name.

    A string is a file's path or, if it has a comma and no such file exists, names.
    """
    entries: Iterable[_Entry]
    if isinstance(classes, Mapping):
        entries = (_Entry("classes", *item) for item in classes.items())
    elif isinstance(classes, str | os.PathLike):
        entries = _read_argument(classes)
    elif isinstance(classes, Iterable):
        entries = (_Entry("classes", name) for name in classes)
    else:
        raise ValueError(f"classes={classes!r} must be names, a dict or a file's path.")
    descriptions: Descriptions = {}
    spellings: dict[str, str] = {}
    for entry in entries:
        name, description = check_class(*entry)
        if other := spellings.get(fold_name(name)):
            raise ValueError(
                f"{entry.location}: {name!r} repeats the class {other!r}. Remove one."
            )
        spellings[fold_name(name)], descriptions[name] = name, description
    if len(descriptions) < 2:
        raise ValueError(
            f"--classes has the names {list(descriptions)}, but at least 2 are "
            "required, since the names are compared. Name the other classes."
        )
    return dict(sorted(descriptions.items()))


def check_class(
    location: str, name: object, description: object = None
) -> tuple[str, str | None]:
    """Return a validated name and description. Errors start with `location`."""
    if not (isinstance(name, str) and isinstance(description, str | None)):
        raise ValueError(
            f"{location}: the name {name!r} must be a string, and its description "
            f"{description!r} a string or None."
        )
    name = clean_label(name)
    if fold_name(name) in ("", "-1") or _INVALID_NAME.search(name):
        raise ValueError(
            f"{location}: {name!r:.80} is not a class name. Use plain text that is "
            "neither blank nor -1, which mean unlabeled."
        )
    return name, clean_label(description or "") or None


def _read_argument(argument: str | os.PathLike[str]) -> Iterator[_Entry]:
    path = os.path.expanduser(argument)
    if os.path.exists(path) and not os.path.isdir(path):
        return _read_file(Path(path))
    if isinstance(argument, str) and "," in path and not _FILE_SUFFIX.search(path):
        return _split_names(argument, "--classes")
    raise FileNotFoundError(
        f"--classes {path!r} is not a file. Check the path, or separate two or "
        "more names by commas, as in cat,dog."
    )


def _split_names(text: str, location: str) -> Iterator[_Entry]:
    for name in filter(None, map(_strip_quotes, text.split(","))):
        if _DESCRIPTION_SEPARATOR.search(name):
            raise ValueError(
                f"{location}: {name!r} has a description, which may contain commas. "
                "Pass a text file with one 'name: description' on each line."
            )
        yield _Entry(location, name)


def _read_file(path: Path) -> Iterator[_Entry]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"--classes {path} is not UTF-8 text. Save it as plain text in UTF-8, with "
            "one class on each line."
        ) from error
    # A spreadsheet pads rows with separators, and quotes a cell that has one.
    cells = (_strip_quotes(line.rstrip(",; \t")) for line in text.splitlines())
    lines = {
        f"{path}, line {number}": _BULLET.sub("", cell)
        for number, cell in enumerate(cells, 1)
        if cell and not _COMMENT.match(cell)
    }
    for index, (location, line) in enumerate(lines.items()):
        name, *description = _DESCRIPTION_SEPARATOR.split(line, maxsplit=1)
        if index == 0 and _HEADING.fullmatch(fold_name(name)):
            raise ValueError(
                f"{location}: {line!r} looks like a heading. Remove it or, if it is a "
                "class, move it below another one."
            )
        if description or not _OTHER_SEPARATOR.search(name):
            yield _Entry(location, *map(_strip_quotes, [name, *description]))
        elif len(lines) == 1 and "," in line:
            yield from _split_names(line, location)
        else:
            raise ValueError(
                f"{location}: {line!r:.80} may be several values. Write one 'name' or "
                "'name: description' on each line. If it is one name, append a colon."
            )


def _strip_quotes(text: str) -> str:
    """Remove outer whitespace, and CSV quoting if it encloses all of `text`."""
    match = re.fullmatch(r'"((?:[^"]|"")*)"', text := text.strip())
    return match[1].replace('""', '"').strip() if match else text
