"""Process a run's files in threads, from bytes that are verified against their hash."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from .._io.cache import Cache, compute_key
from .._io.digests import describe_read_error, invalidate_digests, read_verified_bytes
from .._io.directory import ImageDirectory
from .._io.images import (
    EncodedImage,
    EstimatedRange,
    IntensityStatistic,
    check_images,
    combine_intensities,
)
from .._utils.parallel import Workers, raise_if_cancelled, split_range

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_SIZE = 16  # Images per task, and per write to the cache.
# Most statistics need only a header, so a write for each task would dominate.
_STATISTICS_PER_WRITE = 1000


class FileList(NamedTuple):
    """What `ImageFiles` needs of an `ImageDirectory`, for some files of one."""

    root: Path
    paths: list[str]
    names: list[str]
    skip_reasons: dict[int, str]


class ImageFiles(NamedTuple):
    """The files of a run. `digests` loses each file that turns out to be unusable."""

    images: ImageDirectory | FileList
    digests: dict[int, str]
    cache: Cache
    verbose: bool

    def map_batches(
        self,
        digests: Iterable[str],
        decode: Callable[[EncodedImage], Item],
        process: Callable[[list[Item]], list[Result]],
        stage: str,
    ) -> Iterator[dict[str, Result]]:
        """Yield ``process([decode(file), ...])`` by digest, for batches of `digests`.

        Of the files with one digest, the first readable one is decoded. A file that
        fails is skipped for this run. `stage` names the progress bar.
        """
        copies = defaultdict(list)
        for i, digest in self.digests.items():
            copies[digest].append(i)
        items = [(digest, copies[digest]) for digest in dict.fromkeys(digests)]
        batches = [items[part] for part in split_range(len(items), BATCH_SIZE)]
        outcomes = Workers(None).map(partial(self._run_batch, decode, process), batches)
        is_quiet = not (self.verbose and items and sys.stderr)
        with tqdm(None, stage, len(items), unit=" images", disable=is_quiet) as bar:
            for batch, (results, errors) in zip(batches, outcomes, strict=True):
                invalidate_digests([self.images.paths[i] for i in errors], self.cache)
                for i, reason in errors.items():
                    self.skip_file(i, reason)
                yield results
                bar.update(len(batch))

    def skip_file(self, index: int, reason: str) -> None:
        """Exclude the file at `index` from the rest of the run."""
        self.images.skip_reasons[index] = reason
        del self.digests[index]

    def check_usable_count(self) -> None:
        """Raise if too few files remain for a graph."""
        if len(self.digests) < 2:
            names, reasons = self.images.names, self.images.skip_reasons
            skipped = (f"{names[i]} {reasons[i]}" for i in sorted(reasons))
            raise ValueError(
                f"{self.images.root} contains {len(self.digests)} usable image(s), and "
                f"at least 2 are required. {next(skipped, '')}"
            )

    def estimate_pixel_range(self) -> EstimatedRange | None:
        """Return the range that `fit` learns, from each image's cached statistic."""
        prefix, digests = compute_key("intensity"), self.digests.values()
        entries = self.cache.get_many([prefix + digest for digest in digests])
        missing = [digest for digest in digests if prefix + digest not in entries]
        new_entries: dict[str, bytes] = {}
        for results in self.map_batches(missing, _measure_intensity, list, "Scanning"):
            new_entries |= {prefix + digest: text for digest, text in results.items()}
            if len(new_entries) >= _STATISTICS_PER_WRITE:
                self.cache.put(new_entries)
                entries |= new_entries
                new_entries = {}
        self.cache.put(new_entries)
        entries |= new_entries
        rows = (json.loads(entries[prefix + digest]) for digest in digests)
        return combine_intensities(row and IntensityStatistic(*row) for row in rows)

    def _run_batch(
        self,
        decode: Callable[[EncodedImage], Item],
        process: Callable[[list[Item]], list[Result]],
        batch: list[tuple[str, list[int]]],
    ) -> tuple[dict[str, Result], dict[int, str]]:
        """Return the results by digest, and the errors by file index."""
        items, errors = {}, {}
        for digest, indices in batch:
            raise_if_cancelled()
            for i in indices:
                path = self.images.paths[i]
                try:
                    data = read_verified_bytes(path, digest)
                    items[digest] = decode(EncodedImage(path, data))
                    break
                except OSError as error:
                    errors[i] = describe_read_error(error)
                except ValueError as error:  # Its cause omits the name of the image.
                    errors[i] = str(error.__cause__ or error)
                except MemoryError:
                    errors[i] = "does not fit in memory. Downscale it."
        results = process(list(items.values())) if items else []
        return dict(zip(items, results, strict=True)), errors


def _measure_intensity(file: EncodedImage) -> bytes:
    return json.dumps(check_images([file]).measure_intensities()[0]).encode()
