"""Parse the page's queries, and run each one as a job. Results name images by id."""

import os
from functools import partial

import msgspec
from msgspec import Struct

from .._utils.parallel import split_range
from ..workspace import Explorer
from ._background import Job
from ._collection import describe_readiness, encode_array
from ._operations import ImageId, RequestId, format_tag
from ._schema import Json

BATCH_SIZE = 20
N_SEARCH_RESULTS = 120
N_EXAMPLES = 4
MAX_FINISHED_JOBS = 32


class Query(Struct, tag_field="name", tag=format_tag, rename="camel"):
    """An entry of `Queries` in ``static/types.d.ts``, with the name of the class."""

    def compute_result(self, explorer: Explorer) -> object:
        raise NotImplementedError


class Suggestions(Query):
    def compute_result(self, explorer: Explorer) -> list[int]:
        return _get_ids(explorer, explorer.workspace.suggest_labels(BATCH_SIZE))


class LabelIssues(Query):
    def compute_result(self, explorer: Explorer) -> list[int]:
        return _get_ids(explorer, explorer.find_label_issues())


class NovelImages(Query):
    def compute_result(self, explorer: Explorer) -> list[int]:
        return _get_ids(explorer, explorer.find_novel_images())


class Duplicates(Query):
    level: str

    def compute_result(self, explorer: Explorer) -> list[list[int]]:
        return [_get_ids(explorer, x) for x in explorer.find_duplicates(self.level)]


class Groups(Query):
    resolution: float

    def compute_result(self, explorer: Explorer) -> list[list[int]]:
        return [_get_ids(explorer, x) for x in explorer.find_groups(self.resolution)]


class SimilarImages(Query):
    image_id: ImageId

    def compute_result(self, explorer: Explorer) -> list[int]:
        [path] = explorer.workspace.get_paths([self.image_id])
        return _get_ids(explorer, explorer.find_similar(path, N_SEARCH_RESULTS))


class NearestLabeled(Query):
    image_id: ImageId

    def compute_result(self, explorer: Explorer) -> list[int]:
        [path] = explorer.workspace.get_paths([self.image_id])
        return _get_ids(explorer, explorer.find_nearest_labeled(path, N_EXAMPLES))


class TextSearch(Query):
    text: str

    def compute_result(self, explorer: Explorer) -> list[int]:
        return _get_ids(explorer, explorer.search_text(self.text, N_SEARCH_RESULTS))


class Path(Query):
    source_id: ImageId
    sink_id: ImageId

    def compute_result(self, explorer: Explorer) -> list[int]:
        source, sink = explorer.workspace.get_paths([self.source_id, self.sink_id])
        return _get_ids(explorer, explorer.find_path(source, sink))


class Layout(Query):
    def compute_result(self, explorer: Explorer) -> Json:
        layout = explorer.compute_layout()
        return {
            "imageIds": encode_array(layout.image_id, "<i4"),
            "coordinates": encode_array(layout.coordinates, "<f4"),
        }


class Readiness(Query):
    max_error: float

    def compute_result(self, explorer: Explorer) -> Json:
        return describe_readiness(explorer.workspace.assess_audit(self.max_error))


class Export(Query):
    """`path` is relative to the workspace file. An export overwrites nothing."""

    path: str
    format: str
    validation_fraction: float
    group_by: str

    def compute_result(self, explorer: Explorer) -> Json:
        workspace = explorer.workspace
        workspace.update_model()
        result = workspace.export(
            workspace.file.parent / os.path.expanduser(self.path),
            format=self.format,
            validation_fraction=self.validation_fraction,
            group_by=self.group_by,
        )
        lines = [result.description, *result.notices]
        return {"path": str(result.path), "lines": lines}


class _Request(Struct):
    id: RequestId
    query: (
        Suggestions
        | LabelIssues
        | NovelImages
        | Duplicates
        | Groups
        | SimilarImages
        | NearestLabeled
        | TextSearch
        | Path
        | Layout
        | Readiness
        | Export
    )


class QueryRunner:
    """The recent jobs, by the id that the page repeats until it has the result."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._jobs: dict[str, Job] = {}

    def get_or_start_job(self, body: bytes) -> Job:
        """Return the job of a JSON request. Call this from one thread only."""
        request = msgspec.json.decode(body, type=_Request)
        if request.id not in self._jobs:
            done = [key for key, job in self._jobs.items() if job.done_event.is_set()]
            for key in done[:-MAX_FINISHED_JOBS]:
                del self._jobs[key]
            compute_result = partial(request.query.compute_result, self._explorer)
            self._jobs[request.id] = Job(compute_result)
        return self._jobs[request.id]


def _get_ids(explorer: Explorer, paths: list[str]) -> list[int]:
    """Look up `paths` in short transactions, so that no decision waits for long."""
    get_ids, parts = explorer.workspace.get_image_ids, split_range(len(paths), 500)
    return [image_id for part in parts for image_id in get_ids(paths[part])]
