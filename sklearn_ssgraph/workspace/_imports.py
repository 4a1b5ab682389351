"""Select the labels of a table or of the subdirectories that are to be imported."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._io.class_lists import Descriptions
from .._io.class_names import fold_name
from ._database import ImageRow
from ._log import Decisions


class ImportRow(NamedTuple):
    """An item of an action "import"."""

    image_id: int
    path: str | None  # Only for a row of a table.
    text: str
    is_doubtful: bool = False  # If so, it is only listed as a conflict.


def map_former_paths(rows: Sequence[ImageRow], decisions: Decisions) -> dict[str, str]:
    """Return the path today of each moved or missing image that a table may name."""
    imported = ((path, rows[i]) for path, i in decisions.ids_by_imported_path.items())
    moved = {
        path: row.path
        for path, row in imported
        if row.path != path and row.state != "replaced"
    }
    return moved | {row.path: row.path for row in rows if row.state == "missing"}


def select_table_rows(
    labels: Mapping[str, str], rows: Iterable[ImageRow], decisions: Decisions
) -> list[ImportRow]:
    """Return the `labels`, by path, that are new both for the image and for the path.

    So an unchanged row does not label another photograph under the same name.
    """
    return [
        ImportRow(row.id, row.path, text)
        for row in rows
        if row.state != "replaced"
        and (text := labels.get(row.path))
        and text != decisions.imported_by_id.get(row.id)
        and text != decisions.imported_by_path.get(row.path)
    ]


def select_layout_rows(
    labels: Mapping[str, str], rows: Iterable[ImageRow], decisions: Decisions
) -> list[ImportRow]:
    """Return the `labels`, by path, that are new for the image.

    A labeled file that has moved to a directory of no known class, such as "archive",
    keeps its label.
    """

    def is_known(text: str) -> bool:
        return bool(decisions.find_class(decisions.follow_renames(text)))

    return [
        ImportRow(row.id, None, text, row.id in decisions.labels and not is_known(text))
        for row in rows
        if row.state in ("present", "skipped")
        and (text := labels.get(row.path))
        and text != decisions.imported_by_id.get(row.id)
    ]


def select_descriptions(classes: Descriptions, decisions: Decisions) -> Descriptions:
    """Return the `classes` that no import has named, or that have a new description."""
    known = decisions.imported_descriptions
    return {
        name: description
        for name, description in classes.items()
        if fold_name(name) not in known
        or description not in (None, known[fold_name(name)])
    }
