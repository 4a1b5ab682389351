"""Render a result as one read-only HTML file, which embeds the app's front end."""

import base64
import json
import os
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from .._io.cache import compute_key
from ..workspace import STORAGE_VERSION, ExplorationResult, LabelingResult
from ._snapshot import describe_exploration, describe_labeling

# The page parses thumbnails lazily, in blocks of this size.
BLOCK_SIZE = 250
ENTRY_MODULE = "snapshot/main.js"

_STYLESHEET_LINK = re.compile(r'<link rel="stylesheet" href="(.+?)"')
_IMPORT_SPECIFIER = re.compile(r'^(import\b[^";]*)"(.+?)"', re.MULTILINE)


def render_report(
    result: LabelingResult | ExplorationResult,
    directory: Path,
    report: Path,
    serve_command: str,
    min_confidence: float = 0.0,
) -> Iterator[str]:
    """Yield the chunks of the page at `report`, for the images in `directory`.

    The page shows `serve_command` as the way to edit the labels.
    """
    directory, report = directory.resolve(), report.resolve()
    if isinstance(result, LabelingResult):
        snapshot = describe_labeling(result, directory.name, min_confidence)
        snapshot["labeling"]["storageKeys"] = {
            "corrections": compute_key(directory, report, version=STORAGE_VERSION),
            "verdicts": result.run_key,
        }
    else:
        snapshot = describe_exploration(result, directory.name)
    snapshot |= {
        "directoryUrl": _get_directory_url(directory, report),
        "serveCommand": serve_command,
        "thumbnailBlockSize": BLOCK_SIZE,
    }
    stylesheets = _STYLESHEET_LINK.findall(_read_static_file("index.html"))
    style = "".join(map(_read_static_file, [*stylesheets, "snapshot/snapshot.css"]))
    template = _read_static_file("snapshot/index.html")
    prefix, suffix = template.split("<!-- embedded content -->")
    yield f"{prefix}<style>\n{style}</style>\n"
    yield _embed_json('type="importmap"', {"imports": _build_import_map()})
    yield _embed_json('type="application/json" id="snapshot"', snapshot)
    for start in range(0, len(result.thumbnails), BLOCK_SIZE):
        jpegs = result.thumbnails[start : start + BLOCK_SIZE]
        block = list(map(_encode_base64, jpegs))
        element_id = f"thumbnails-{start // BLOCK_SIZE}"
        yield _embed_json(f'type="application/json" id="{element_id}"', block)
    yield f'<script type="module">import "{ENTRY_MODULE}";</script>{suffix}'


def _build_import_map() -> dict[str, str]:
    """Return a data URL for `ENTRY_MODULE` and each module that it needs, by path.

    A data URL cannot be the base of a relative specifier, so each specifier is
    replaced by its module's path in ``static/``.
    """
    urls, pending_paths = {}, [ENTRY_MODULE]

    def resolve_specifier(directory: str, match: re.Match[str]) -> str:
        pending_paths.append(posixpath.normpath(posixpath.join(directory, match[2])))
        return f'{match[1]}"{pending_paths[-1]}"'

    while pending_paths:
        if (path := pending_paths.pop()) not in urls:
            replace = partial(resolve_specifier, posixpath.dirname(path))
            code = _IMPORT_SPECIFIER.sub(replace, _read_static_file(path)).encode()
            urls[path] = "data:text/javascript;base64," + _encode_base64(code)
    return urls


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _read_static_file(path: str) -> str:
    return (resources.files(__package__) / "static" / path).read_text("utf-8")


def _get_directory_url(directory: Path, report: Path) -> str:
    """Return a URL relative to the page if possible, so that both can move together."""
    try:
        relative_path = os.path.relpath(directory, report.parent)
    except ValueError:  # They are on different Windows drives.
        return directory.as_uri()
    return "./" + quote(os.fsencode(relative_path.replace(os.sep, "/")))


def _embed_json(attributes: str, value: object) -> str:
    # With "<" escaped, no string can close the element or open a comment.
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f"<script {attributes}>{text}</script>\n"
