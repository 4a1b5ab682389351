"""The subcommands, as clients of `workspace`."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from .._app import render_report
from .._io.atomic import FileContent, write_files
from .._io.cache import Cache
from .._io.csv import format_csv
from .._io.directory import ImageDirectory
from ..workspace import explore_directory, label_directory
from ._outputs import check_outputs, format_label_table, format_predict_table
from ._shell import format_serve_command, format_shell_command, parse_path_or_name
from ._summary import (
    print_lines,
    print_summary,
    summarize_cache,
    summarize_exploration,
    summarize_export,
    summarize_labeling,
    summarize_predictions,
)


def run_label(
    directory: Path,
    labels: Path | None,
    out: Path,
    report: Path,
    features: str | None,
    min_confidence: float,
    cache: Path | None,
    path_columns: Sequence[str] = (),
    label_column: str | None = None,
    classes: str | None = None,
    workspace: Path | None = None,
    top: int = 0,
    save_features: Path | None = None,
) -> None:
    """Write a label for each image, and a page on which to review them."""
    if save_features and save_features.suffix.lower() != ".npz":
        raise ValueError(
            f"--save-features {save_features} must end in .npz, or --features would "
            "not read it. Change the name."
        )
    images = ImageDirectory(directory)
    outputs = {"--out": out, "--report": report, "--save-features": save_features}
    check_outputs(
        outputs, features, labels, classes, *images.paths, workspace=workspace
    )
    result = label_directory(
        images,
        labels,
        classes=classes,
        path_columns=path_columns,
        label_column=label_column,
        features=features,
        workspace=workspace,
        top=max(top, 1),
        keep_features=bool(save_features),
        cache_directory=cache,
        verbose=True,
    )
    input_options = [
        ("--labels", labels),
        *(("--path-column", column) for column in path_columns),
        ("--label-column", label_column),
        ("--classes", parse_path_or_name(classes)),
        ("--features", parse_path_or_name(features)),
    ]
    command = format_serve_command(
        directory, report, [("--workspace", workspace)] if workspace else input_options
    )
    contents: dict[Path, FileContent] = {
        out: [format_label_table(result, min_confidence, top)],
        report: render_report(result, directory, report, command, min_confidence),
    }
    if save_features:
        contents[save_features] = result.save_features
    write_files(contents)
    lines = summarize_labeling(result, min_confidence, bool(classes), workspace)
    print_summary(result, lines, *contents)


def run_predict(
    directory: Path,
    workspace: Path,
    out: Path | None,
    features: Path | None,
    top: int,
    min_confidence: float,
    cache: Path | None,
) -> None:
    """Write a label for each image of another directory, from a workspace's model."""
    from ..workspace import Workspace

    images = ImageDirectory(directory)
    # The predictions.csv of `label` may hold the only copy of given labels.
    out = out or Path(f"{directory.resolve().name}-predictions.csv")
    check_outputs({"--out": out}, features, *images.paths, workspace=workspace)
    with Workspace.open(workspace, cache_directory=cache, verbose=True) as opened:
        predictions = opened.predict(
            directory,
            features=features,
            top=max(top, 2),  # With 1, it returns no ranks.
            min_confidence=min_confidence,
        )
    write_files({out: [format_predict_table(predictions, top)]})
    print_lines(summarize_predictions(predictions, out))


def run_export(
    workspace: Path,
    out: Path,
    format: str | None,
    validation_fraction: float,
    group_by: str,
    min_confidence: float,
    cache: Path | None,
) -> None:
    """Write a workspace's labels as a table or a data set."""
    from tqdm import tqdm

    from ..workspace import Workspace

    def show_progress(n_done: int, n_total: int) -> None:
        if n_done < bar.n:  # The copies follow the embedding.
            bar.reset()
        bar.total = n_total
        bar.update(n_done - bar.n)

    with (
        Workspace.open(workspace, cache_directory=cache, verbose=True) as opened,
        tqdm(desc="Exporting", unit=" images", delay=1) as bar,
    ):
        summary = opened.export(
            out,
            format,
            validation_fraction=validation_fraction,
            group_by=group_by,
            min_confidence=min_confidence,
            progress=show_progress,
        )
    print_lines(summarize_export(summary))


def run_explore(
    directory: Path,
    report: Path,
    features: str | None,
    cache: Path | None,
    out: Path | None = None,
) -> None:
    """Write a page that maps the images and, to `out`, a table of the findings."""
    images = ImageDirectory(directory)
    check_outputs({"--out": out, "--report": report}, features, *images.paths)
    result = explore_directory(
        images, features=features, cache_directory=cache, verbose=True
    )
    contents: dict[Path, FileContent] = {}
    if out:
        records = result.get_records()
        rows = (["" if v is None else str(v) for v in r.values()] for r in records)
        contents[out] = [format_csv([records[0], *rows])]
    options = [("--features", parse_path_or_name(features))]
    command = format_serve_command(directory, report, options)
    contents[report] = render_report(result, directory, report, command)
    write_files(contents)
    print_summary(result, summarize_exploration(result), *contents)


def run_demo(directory: Path, cache: Path | None) -> None:
    """Render toys, label three of each class, and run both commands on them."""
    from ..datasets import make_turntable
    from ..model_selection import mask_labels

    toys = make_turntable()
    images, table = directory / "toys", directory / "toys.csv"
    images.mkdir(parents=True, exist_ok=True)
    names = [f"{i:03}.png" for i in range(len(toys.images))]
    for name, pixels in zip(names, toys.images, strict=True):
        if not (images / name).exists():  # The user's files are never overwritten.
            Image.fromarray(pixels).save(images / name)
    if not table.exists():
        y = mask_labels(toys.target, per_class=3, random_state=0)
        rows = [(names[i], toys.target_names[c]) for i, c in enumerate(y) if c >= 0]
        write_files({table: [format_csv([("path", "label"), *rows])]})
    out = directory / "predictions.csv"
    run_label(images, table, out, directory / "review.html", "classic", 0, cache)
    run_explore(images, directory / "map.html", "classic", cache)
    options: list[str | Path] = ["--labels", table, "--features", "classic"]
    options += ["--workspace", directory / "toys.ssgraph"]
    options += ["--cache", cache] if cache else []
    command = format_shell_command("serve", images, *options)
    print_lines(["", "To label these images in the app, run:", command])


def run_cache(cache: Path | None, clear: bool) -> None:
    """Print the location, size and limit of the cache, after deleting it if `clear`."""
    store = Cache(cache, notify=print)
    old_size = store.get_size()
    if clear:
        store.clear()
    print_lines(summarize_cache(store, old_size if clear else None))
