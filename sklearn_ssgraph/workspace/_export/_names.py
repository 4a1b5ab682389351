"""Distinct file names that are valid on Linux, macOS and Windows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

# File systems allow 255 bytes a name, but Windows only 260 characters a path.
MAX_NAME_BYTES = 80
_FORBIDDEN_CHARACTERS = frozenset('<>:"/\\|?*')
# Loaders skip hidden names, and `datasets` also those that start with "__".
_HIDDEN_PREFIX = re.compile(r"^(\.|__)[._]*")
_WINDOWS_DEVICE = re.compile(
    r"(?i)^(?=(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$))"
)


def assign_names(texts: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """Return a valid name for each text, distinct from the others and from `reserved`.

    A text that is valid has precedence for its name; the others get a numeric suffix.
    """
    bases = list(map(sanitize_name, texts))
    names, used = [""] * len(texts), set(map(_fold_name, reserved))
    for i in sorted(range(len(texts)), key=lambda i: bases[i] != texts[i]):
        if (key := _fold_name(bases[i])) not in used:
            names[i] = bases[i]
            used.add(key)
    suffixes: Counter[str] = Counter()
    for i, base in enumerate(bases):
        while not names[i]:
            suffixes[key := _fold_name(base)] += 1
            if _fold_name(name := f"{base}-{suffixes[key] + 1}") not in used:
                names[i] = name
                used.add(_fold_name(name))
    return names


def sanitize_name(text: str) -> str:
    """Return `text` as one visible path component, cut at `MAX_NAME_BYTES`."""
    name = "".join(
        c if c.isprintable() and c not in _FORBIDDEN_CHARACTERS else "_" for c in text
    )
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    name = _HIDDEN_PREFIX.sub("_", name.lstrip(" ").rstrip(". "))
    return _WINDOWS_DEVICE.sub("_", name) or "_"


def _fold_name(name: str) -> str:
    """Return a key that is equal for names that some file system takes as equal."""
    # NTFS compares in upper case, where the dotless i equals i.
    return unicodedata.normalize("NFD", name).upper().casefold()
