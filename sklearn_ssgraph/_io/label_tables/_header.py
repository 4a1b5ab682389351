"""Check that the row taken for a table's header is not data."""

import re
from pathlib import PurePath

from ..directory import ImageDirectory
from ..layout import normalize_name
from ._rows import FILE_HEADING, LABEL_HEADINGS, NAME_HEADING, Table, find_headings

# More likely a mistyped file name, such as IMG_17, 3jpg or a.pgn, than a heading.
_MISTYPED_NAME = re.compile(r"(?i)\d\d|\w\W*(jpe?g|png)$|\w\.[a-z]\w{1,3}$")


def check_header(table: Table, images: ImageDirectory, column: int) -> None:
    """Reject a header that may be data, whose label would be lost."""
    path, header, rows = table
    heading = header.get_cell(column).strip()
    has_extensions = any(images.has_extension(row.get_cell(column)) for row in rows)
    is_named = column in find_headings(header, NAME_HEADING)
    if not header.cells or (is_named and has_extensions):
        return
    may_be_data = bool(images.find_matches(heading))
    if not rows or column not in find_headings(header, FILE_HEADING):
        for i in header.nonblank_columns:  # As in "label,id", if label.png exists.
            cells = (row.get_cell(i) for row in (header, *rows))
            may_be_data |= all(map(images.find_matches, cells))
    if not (is_named or find_headings(header, *LABEL_HEADINGS)):
        # In any language, headings are neither values nor like file names.
        stems = {normalize_name(PurePath(name).stem) for name in images.names}
        is_name = _MISTYPED_NAME.search(heading) or normalize_name(heading) in stems
        is_value = {*header.cells} & {c for row in rows for c in row.cells if c}
        may_be_data |= bool(is_name or is_value or not has_extensions)
    if may_be_data:
        raise ValueError(
            f"{path}, row {header.number}: {header.cells!r:.80} could be a header or "
            "data. Write each file name in full, or pass the headings as --path-column "
            "and --label-column."
        )
