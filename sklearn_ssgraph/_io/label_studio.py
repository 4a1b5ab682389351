"""Read Label Studio's JSON and JSON-MIN exports as rows of text."""

import json
from collections.abc import Iterator
from pathlib import Path

from .csv import MAX_CELLS, Row, read_text


def read_tasks(path: Path) -> list[Row]:
    """Return a header, and a row for each annotation, numbered by its task."""
    text = read_text(path)
    try:
        tasks = enumerate(json.loads(text), 1)
        records = [(n, record) for n, task in tasks for record in _flatten_task(task)]
        headings = list({key: None for _, record in records for key in record})
        if len(headings) * len(records) > MAX_CELLS:
            raise ValueError(f"it has more than {MAX_CELLS:,} cells")
        rows = [Row(n, [_format_value(r.get(h)) for h in headings]) for n, r in records]
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise ValueError(
            f"{path} is not a Label Studio export, which is a JSON list of tasks: "
            f"{error}. Export it again, or pass a CSV file."
        ) from error
    return [Row(0, headings), *(row for row in rows if row.nonblank_columns)]


def _flatten_task(task: dict) -> Iterator[dict[str, object]]:
    """Yield a task's data with each annotation: by control, and in all as "label"."""
    if task.get("data") is None:
        yield task  # JSON-MIN is already flat.
        return
    annotations = [a for a in task.get("annotations", ()) if not a.get("was_cancelled")]
    for annotation in annotations or [{"result": []}]:
        results = [r for r in annotation["result"] if r["type"] == "choices"]
        if annotation["result"] and not results:
            raise ValueError("an annotation has no result of the type 'choices'")
        choices = {r["from_name"]: r["value"]["choices"] for r in results}
        labels = [label for r in results for label in r["value"]["choices"]]
        yield {**task["data"], "label": labels, **choices}


def _format_value(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
