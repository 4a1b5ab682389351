"""The summary that a command prints when it has finished."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .._io.cache import LIMIT_VARIABLE, Cache
from ..workspace import ExplorationResult, LabelingResult

if TYPE_CHECKING:
    from sklearn.utils import Bunch

MAX_LISTED_LINES = 20


def summarize_labeling(
    result: LabelingResult,
    min_confidence: float,
    has_class_names: bool,
    workspace: Path | None,
) -> Iterator[str]:
    """Yield the lines about ``label``. `has_class_names` is true with ``--classes``."""
    rows = result.get_predictions(min_confidence)[: len(result.paths)]
    sources = [source for *_, source in rows]
    if workspace:
        yield f"Workspace: {workspace}"
    if result.layout_description:
        yield f"Layout: {result.layout_description}"
    kinds = ["given", "predicted", "unsure"] + ["excluded"] * ("excluded" in sources)
    yield _count_sources(sources, kinds)
    yield f"Classes: {len(result.classes)}"
    if has_class_names:
        yield from _summarize_class_names(result)
    if result.uses_class_names and result.feature_matrix is not None:
        yield (
            "Saved features: an .npz file has no text encoder, so with it class names "
            "are only the list of classes, and the predictions differ"
        )
    yield from _summarize_model(result, sources)
    yield from _list_workspace_issues(result)


def summarize_predictions(predictions: "Bunch", out: Path) -> Iterator[str]:
    """Yield the lines about ``predict``, from a result of `Workspace.predict`."""
    novel_indices = predictions.is_novel.nonzero()[0].tolist()
    yield _count_sources(predictions.source.tolist(), ["predicted", "unsure"])
    if counts := Counter(filter(None, predictions.label)).most_common(3):
        yield f"Most predicted: {', '.join(f'{name} ({n:,})' for name, n in counts)}"
    yield f"Unlike any class: {_format_images(predictions.path, novel_indices)}"
    yield from _list_skipped(predictions.skipped_files, None)  # No page lists them.
    yield f"Wrote: {out}"


def summarize_export(summary: "Bunch") -> Iterator[str]:
    """Yield the lines about ``export``, from a result of `Workspace.export`."""
    split = f", of which {summary.n_validation:,} for validation"
    yield f"Images: {summary.n_images:,}{split if summary.n_validation else ''}"
    yield f"Classes: {len(summary.classes)}"
    omitted = [(n, reason) for reason, n in summary.omitted_counts.items() if n]
    if omitted:
        counts = (f"{n:,} {reason.replace('_', ' ')}" for n, reason in omitted)
        yield f"Left out: {', '.join(counts)}"
    if summary.n_converted:
        yield f"Converted to another image format: {summary.n_converted:,}"
    yield summary.description
    yield from summary.notices
    yield f"Wrote: {summary.path} and {summary.record_path}"


def summarize_exploration(result: ExplorationResult) -> Iterator[str]:
    """Yield the lines about ``explore``."""
    yield f"Images: {len(result.paths):,}"
    yield f"Groups: {len(result.groups)}"
    yield f"Sets of near-duplicates: {len(result.duplicate_groups)}"
    if result.link_targets:
        links = _format_images(result.paths, list(result.link_targets))
        yield f"Links to another listed file, not counted as duplicates: {links}"
    yield f"Outliers: {_format_images(result.paths, result.outlier_indices)}"


def summarize_cache(cache: Cache, n_freed_bytes: int | None) -> Iterator[str]:
    """Yield the lines about ``cache``."""
    yield f"Cache: {cache.path}"
    if n_freed_bytes is not None:
        yield f"Freed: {n_freed_bytes / 1e6:,.1f} MB"
    yield f"Size: {cache.get_size() / 1e6:,.1f} MB"
    yield f"Limit: {cache.max_bytes // 10**6:,} MB; set {LIMIT_VARIABLE} to change it"


def print_summary(
    result: LabelingResult | ExplorationResult, lines: Iterable[str], *outputs: Path
) -> None:
    """Print `lines`, with the features, the skipped files and the `outputs`."""
    wrote = f"Wrote: {' and '.join(map(str, outputs))}"
    skipped = _list_skipped(result.skipped_files, "The page")
    print_lines([*_summarize_features(result), *lines, *skipped, wrote])


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines`, escaping a file name's control codes and unencodable letters."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _count_sources(sources: list[str], kinds: list[str]) -> str:
    counts = (f"{sources.count(kind):,} {kind}" for kind in kinds)
    return f"Images: {len(sources):,}: {', '.join(counts)}"


def _summarize_model(result: LabelingResult, sources: list[str]) -> Iterator[str]:
    pairs = zip(result.predicted_classes, sources, strict=True)
    codes = {code for code, source in pairs if source in ("predicted", "unsure")}
    if codes == {-1} or len(result.classes) < 2:
        yield "Next: label two classes or more; the page shows where to start"
        return
    if result.certificate:
        yield (
            "Certificate: at most {max_error:g}% of {n_images:,} labels are wrong, "
            "with a risk of {risk:g}%; the audit found {n_errors:,} wrong in "
            "{n_draws:,} draws"
        ).format_map(
            result.certificate
            | {key: 100 * result.certificate[key] for key in ("max_error", "risk")}
        )
    elif result.accuracy_estimate:
        yield (
            "Accuracy: about {:.0%} of the predictions, probably {:.0%} to {:.0%}; "
            "an audit in 'ssgraph serve' measures it"
        ).format(*result.accuracy_estimate)
    elif codes:
        yield "Accuracy: too few labels to estimate it; audit in 'ssgraph serve'"
    yield f"Doubtful labels: {_format_images(result.paths, result.label_issue_indices)}"
    yield f"Most unlike any class: {_format_images(result.paths, result.novel_indices)}"


def _list_workspace_issues(result: LabelingResult) -> Iterator[str]:
    items_by_title = {
        "Conflicts, in which the workspace's decision stays": [
            f"{path} is {imported!r} in the input, and "
            + (f"{kept!r}" if kept else "without a label")
            + " in the workspace"
            for path, imported, kept in result.conflicts
        ],
        "Detached labels, whose path now holds another image": [
            f"{path} was {label!r}" for path, label in result.detached_labels
        ],
        "Missing files, which keep their labels": result.missing_files,
    }
    for title, items in items_by_title.items():
        if items:
            yield from _list_items(title, items, "Workspace.get_status")


def _summarize_class_names(result: LabelingResult) -> Iterator[str]:
    if not result.uses_class_names:
        yield (
            "Class names: only the list of classes, since these features have no text "
            "encoder; --features best has one"
        )
    if added := sorted({*result.classes} - {*result.named_classes}):
        first_names = ", ".join(map(repr, added[:3]))
        yield f"Labeled classes not in --classes: {len(added):,}, first {first_names}"


def _summarize_features(result: LabelingResult | ExplorationResult) -> Iterator[str]:
    yield f"Features: {result.features}"
    if 2 * result.n_identical_images > len(result.paths):
        yield (
            f"Warning: {result.n_identical_images:,} of {len(result.paths):,} images "
            "have features identical to those of another image. If the page's "
            "thumbnails are neither blank nor copies, choose other --features."
        )


def _list_skipped(reasons: Mapping[str, str], full_list: str | None) -> Iterator[str]:
    files: list[str] = []
    subdirectories: list[str] = []
    for path, reason in reasons.items():
        (subdirectories if path.endswith("/") else files).append(f"{path} {reason}")
    yield from _list_items("Skipped files", files, full_list)
    if subdirectories:
        yield from _list_items("Skipped subdirectories", subdirectories, full_list)


def _list_items(title: str, items: list[str], full_list: str | None) -> Iterator[str]:
    """Yield a count and the `items`; only the first if `full_list` names a source."""
    listed = items[:MAX_LISTED_LINES] if full_list else items
    yield f"{title}: {len(items):,}"
    yield from (f"  {item}" for item in listed)
    if len(listed) < len(items):
        yield f"  {full_list} lists the others."


def _format_images(paths: Sequence[str], indices: list[int]) -> str:
    first_paths = ", ".join(paths[i] for i in indices[:3])
    return f"{len(indices):,}" + (f", first {first_paths}" if indices else "")
