"""The public entry points."""

import os
from collections.abc import Sequence
from functools import partial
from numbers import Integral

from .._io.class_lists import ClassList, read_classes
from .._io.directory import ImageDirectory
from .._io.label_tables import read_labels
from .._io.links import find_link_targets
from ._presets import resolve_features
from ._results import MAX_TOP, ExplorationResult, LabelingResult
from ._runs import load_or_compute_run, notify_user

StrPath = str | os.PathLike[str]  # `_utils.typing` would import NumPy.


def label_directory(
    directory: StrPath | ImageDirectory,
    labels: StrPath | None = None,
    *,
    classes: ClassList | None = None,
    path_columns: str | Sequence[str] = (),
    label_column: str | None = None,
    features: StrPath | None = None,
    workspace: StrPath | None = None,
    top: int = 1,
    keep_features: bool = False,
    cache_directory: StrPath | None = None,
    verbose: bool = False,
) -> LabelingResult:
    """Label the images in a directory by label propagation, as ``ssgraph label`` does.

    The classifier is :class:`~sklearn_ssgraph.AutoGraphClassifier` or, with `classes`
    and a text encoder, :class:`~sklearn_ssgraph.ZeroShotGraphClassifier`. Installed
    HEIF and JPEG XL plug-ins are registered with Pillow. Read more in :doc:`/command`.

    Parameters
    ----------
    directory : str or path-like
        The images, at any depth.
    labels : str or path-like, default=None
        A table of files and labels. By default, subdirectories are classes. See
        :doc:`/labels`.
    classes : list of str, dict, str or path-like, default=None
        Two or more names; a dict from name to description or None; or a value of
        ``--classes``, which is comma-separated names or a text file. If `features`
        have no text encoder, the names are only the list of classes.
    path_columns : str or sequence of str, default=()
        The table's column of files, by heading or by number from "1". Several are
        joined, such as a directory and a file name. By default it is inferred.
    label_column : str, default=None
        The table's column of labels, likewise.
    features : str or path-like, default=None
        A preset such as "best" or "classic", a model's name or directory, or an
        ``.npz`` file. By default :class:`~sklearn_ssgraph.PretrainedEmbedding`'s model
        or, with `classes`, "best", which is a download of 1.5 GB.
    workspace : str or path-like, default=None
        A file that keeps the features and decisions. The arguments above go to
        :meth:`Workspace.open_or_create`, and the result follows its decisions.
    top : int, default=1
        How many classes to rank for each image, at most 100.
    keep_features : bool, default=False
        Whether the result holds the features, for :meth:`LabelingResult.save_features`.
    cache_directory : str or path-like, default=None
        Where features and results are cached. By default the user's cache directory.
    verbose : bool, default=False
        Print progress, and print notices about the table or cache instead of warning.

    Returns
    -------
    result : LabelingResult

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> from sklearn_ssgraph.workspace import label_directory
    >>> with TemporaryDirectory() as root:
    ...     for color in "#0000f0", "#0000ff", "#f00000", "#ff0000":
    ...         Image.new("RGB", (8, 8), color).save(f"{root}/{color[1:]}.png")
    ...     with open(f"{root}/labels.csv", "w") as table:
    ...         print("0000ff.png,blue", "ff0000.png,red", sep="\\n", file=table)
    ...     result = label_directory(
    ...         root, table.name, features="color", cache_directory=root
    ...     )
    >>> result.classes, result.predicted_classes
    (['blue', 'red'], [0, 0, 1, 1])
    """
    if not (isinstance(top, Integral) and 1 <= top <= MAX_TOP):
        raise ValueError(f"top={top!r} must be an integer from 1 to {MAX_TOP}.")
    descriptions = {} if classes is None else read_classes(classes)
    images = _index_directory(directory)
    if workspace is not None:
        from ._workspace import Workspace
        from ._workspace_runs import compute_workspace_fields

        with Workspace.open_or_create(
            workspace,
            images.root,
            features,
            descriptions or None,
            labels=labels,
            path_columns=path_columns,
            label_column=label_column,
            cache_directory=cache_directory,
            verbose=verbose,
        ) as opened:
            return LabelingResult(
                **compute_workspace_fields(opened, images, top, keep_features, verbose)
            )
    implies_best = bool(descriptions) and features is None
    features = resolve_features("best" if implies_best else features)
    if descriptions and labels is None:
        images.discard_unrelated_layout(descriptions)
    given = read_labels(
        labels,
        images,
        partial(notify_user, verbose=verbose),
        path_columns=path_columns,
        label_column=label_column,
        class_names=descriptions,
    )
    fields = load_or_compute_run(
        images,
        given,
        features,
        cache_directory,
        verbose,
        descriptions,
        show_cost=verbose and implies_best,
        top=top,
        keep_features=keep_features,
    )
    layout = images.layout_description if labels is None else None
    return LabelingResult(
        **fields, layout_description=layout, named_classes=list(descriptions)
    )


def explore_directory(
    directory: StrPath | ImageDirectory,
    *,
    features: StrPath | None = None,
    cache_directory: StrPath | None = None,
    verbose: bool = False,
) -> ExplorationResult:
    """Find communities, copies and outliers, as ``ssgraph explore`` does.

    It fits a :class:`~sklearn_ssgraph.SimilarityNetwork` to the features, which are
    partly whitened unless they are signed, as an embedding is.
    The copies are those of :func:`~sklearn_ssgraph.review.find_duplicates`.

    Parameters
    ----------
    directory, features, cache_directory, verbose
        As in :func:`label_directory`.

    Returns
    -------
    result : ExplorationResult

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> from sklearn_ssgraph.workspace import explore_directory
    >>> with TemporaryDirectory() as root:
    ...     for i, color in enumerate(["red", "green", "blue", "red"]):
    ...         Image.new("RGB", (8, 8), color).save(f"{root}/{i}.png")
    ...     result = explore_directory(root, features="color", cache_directory=root)
    >>> result.duplicate_groups
    [[0, 3]]
    """
    images, features = _index_directory(directory), resolve_features(features)
    fields = load_or_compute_run(images, None, features, cache_directory, verbose)
    # Links are never cached, since replacing a copy by one changes no content.
    links = find_link_targets(images.root, fields["paths"])
    sets = ([i for i in rows if i not in links] for rows in fields["duplicate_groups"])
    fields["duplicate_groups"] = sorted(
        (rows for rows in sets if len(rows) > 1), key=lambda rows: (-len(rows), rows[0])
    )
    return ExplorationResult(**fields, link_targets=links)


def _index_directory(source: StrPath | ImageDirectory) -> ImageDirectory:
    """Reuse the index that the command has built to validate its output paths."""
    return source if isinstance(source, ImageDirectory) else ImageDirectory(source)
