"""Normalise labels, and report those that are probably not classes of their own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches

from .csv import WINDOWS_CODE_PAGES, undo_mojibake
from .discovery import normalize_unicode

_FLOAT = re.compile(r"[-−]?\d{1,15}([.,]\d+|([.,]\d+)?[eE][+-]\d\d)|−1")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LABEL_SEPARATOR = re.compile(r"[,\n/&]| \+|\+(?! )| and | or ")
# Unlike É before a no-break space, these are next to impossible in intended text.
_MOJIBAKE = re.compile(r"[ÂÃÄÅ]|[^\0-\x7f]{3}")
_IGNORED_SPELLING = re.compile(
    r"[\u0300-\u036f\u200b-\u200f\ufeff\s_'’\"]|(?<=\D)[-.](?=\w)|\.$|(?<=\w{3})s$"
)
_MAX_DOUBTS = 20
_MAX_TYPO_CLASSES = 1000  # The search for typos is quadratic.


def clean_label(text: str) -> str:
    return normalize_unicode(text).replace("\xa0", " ").strip()


def fold_name(name: str) -> str:
    """Return `name` in lower case, with single spaces for underscores and spaces."""
    return " ".join(normalize_unicode(name).replace("_", " ").lower().split())


def normalize_labels(cells: set[str]) -> dict[str, str]:
    """Return each cell's label, without Excel's mojibake or pandas' float format."""
    labels = {
        c: undo_mojibake(c, "cp1252") if _MOJIBAKE.search(c) else c for c in cells
    }
    for code_page in WINDOWS_CODE_PAGES:
        repaired = {cell: undo_mojibake(cell, code_page) for cell in cells}
        if any(text != cell and text in cells for cell, text in repaired.items()):
            labels = repaired
            break
    labels = {cell: clean_label(text) for cell, text in labels.items()}
    numbers = {c: n for c, t in labels.items() if (n := parse_float(t)) is not None}
    # 1,000 is a thousand, and so is 1.000 beside 500, unless 0.000 or 1.0 occurs too.
    if all(_THOUSANDS.fullmatch(labels[cell]) for cell in numbers) and any(
        re.fullmatch(r"[1-9]\d{2,}|\d+,\d+", text) for text in labels.values()
    ):
        return labels
    are_integers = all(number.is_integer() for number in numbers.values())
    return labels | {
        c: str(int(n)) for c, n in numbers.items() if are_integers or n == -1
    }


def parse_float(text: str) -> float | None:
    """Return the value of a float-formatted number, or of a typographic -1."""
    is_float = _FLOAT.fullmatch(text)
    return float(text.replace(",", ".").replace("−", "-")) if is_float else None


def list_doubts(locations: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a notice for each label that looks like several, or like another one.

    `locations` has the rows or directories of each label.
    """
    doubts = list(_find_doubts(locations))
    if (excess := len(doubts) - _MAX_DOUBTS) > 1:
        doubts[_MAX_DOUBTS:] = [f"{excess:,} more labels are doubtful in these ways."]
    return doubts


def _find_doubts(locations: Mapping[str, Sequence[str]]) -> Iterator[str]:
    def describe(label: str) -> str:
        first, rest = locations[label][:5], locations[label][5:]
        return (
            f"{label!r} ({', '.join(first)}{f' and {len(rest):,} more' * bool(rest)})"
        )

    keys = {label: _compute_spelling_key(label) for label in locations}
    frequent = [key for label, key in keys.items() if len(locations[label]) > 1]
    part_counts = Counter(part for label in locations for part in _split_label(label))
    spellings: dict[str, str] = {}
    for label in sorted(locations, key=lambda label: -len(locations[label])):
        key = keys[label]
        is_rare = len(locations[label]) == 1 and len(locations) <= _MAX_TYPO_CLASSES
        if is_rare and key.isalpha() and len(key) < 100:
            key = next(iter(get_close_matches(key, frequent, 1, 0.85)), key)
        if _has_several_labels(label, locations, part_counts):
            yield (
                f"{describe(label)} looks like several labels, but is read as one "
                "class. If it is not one, keep one label for each image."
            )
        elif (other := spellings.setdefault(key, label)) != label:
            yield (
                f"{describe(label)} resembles {describe(other)}, but is read as "
                "another class. If they are one class, use one spelling."
            )


def _split_label(label: str) -> set[str]:
    parts = _LABEL_SEPARATOR.split(label.casefold())
    return {part.strip(" []()'\"") for part in parts} - {""}


def _has_several_labels(
    label: str, classes: Mapping[str, object], part_counts: Counter[str]
) -> bool:
    parts, words = _split_label(label), label.split()
    return (
        bool(re.search(r"[|;]|^[\[(].*,.*[\])]$", label))
        or (len(parts) > 1 and any(part_counts[part] > 1 for part in parts))
        or (len(words) > 1 and all(word in classes for word in words))
    )


def _compute_spelling_key(label: str) -> str:
    """Drop case, accents, word separators, a plural s, and a number's padding."""
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return str(Decimal(label).normalize())
    text = unicodedata.normalize("NFKD", label.casefold())
    return _IGNORED_SPELLING.sub("", text)
