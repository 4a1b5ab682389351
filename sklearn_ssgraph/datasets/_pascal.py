"""Square crops of the objects in a PASCAL VOC directory."""

import re
from functools import partial
from glob import escape, glob
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from .._io.atomic import create_directory_once
from .._utils.parallel import Workers
from .._utils.typing import IntArray
from .._utils.validation import check_real
from ._archives import Location, get_cache_directory, resolve_source
from ._directory import load_image_folder

VOC2008 = (
    "https://thor.robots.ox.ac.uk/pascal/VOC/voc2008/VOCtrainval_14-Jul-2008.tar",
    "md5:2629fa636546599198acfcfbfcf1904a",
)
CROP_SIZE = 102
MIN_BOX_SIDE = 50


def fetch_cropped_pascal(
    source: Location = None,
    *,
    max_share: float | None = None,
    data_home: Location = None,
) -> Bunch:
    """List Cropped PASCAL: each annotated object of PASCAL VOC, 102 pixels square.

    Following Ebert et al., a crop is the square on the longer side of an object's
    bounding box, with edge padding outside the image. Boxes whose longer side is under
    50 pixels are dropped. The images and boxes are those of Everingham et al., "The
    PASCAL Visual Object Classes (VOC) challenge", IJCV 2010.

    Parameters
    ----------
    source : str or path-like, default=None
        A directory with ``Annotations`` and ``JPEGImages`` at any depth, a tar archive
        of one, or its URL. By default VOC 2008 is downloaded. A directory of existing
        crops, with one subdirectory per class, is listed unchanged.
    max_share : float, default=None
        Randomly subsample the largest class to this fraction of all samples. In the
        paper, the fraction of the class "person" is 0.16.
    data_home : str or path-like, default=None
        The directory for archives and crops. By default the user's cache directory.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        `paths`, `target` and `target_names`, as from :func:`load_image_folder`.

    Examples
    --------
    >>> from sklearn_ssgraph.datasets import fetch_cropped_pascal
    >>> fetch_cropped_pascal().target_names[:2].tolist()  # doctest: +SKIP
    ['aeroplane', 'bicycle']

    A directory of crops needs no download:

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> with TemporaryDirectory() as directory:
    ...     for name in "boat", "cat":
    ...         Path(directory, name).mkdir()
    ...         Image.new("RGB", (102, 102)).save(Path(directory, name, "1.png"))
    ...     fetch_cropped_pascal(directory).target_names.tolist()
    ['boat', 'cat']
    """
    if max_share is not None:
        check_real("max_share", max_share, 0, 1)
    directory = resolve_source("voc", VOC2008, source, data_home)
    pattern = f"{escape(str(directory))}/**/Annotations/*.xml"
    annotations = sorted(map(Path, glob(pattern, recursive=True)))
    if annotations:
        cache_key = [(path, path.stat().st_mtime_ns) for path in annotations]
        directory = create_directory_once(
            get_cache_directory("cropped-pascal", cache_key, data_home),
            lambda out: Workers(None).run(partial(_crop_objects, out), annotations),
        )
    data = load_image_folder(directory)
    # An archive of crops has one or two directory levels above the class directories.
    if len(data.target_names) == 1:
        data = load_image_folder(Path(data.paths[0]).parents[1])
    with Image.open(data.paths[0]) as image:
        if image.size != (CROP_SIZE, CROP_SIZE):
            raise ValueError(
                f"{directory} contains neither Annotations/*.xml nor crops of "
                f"{CROP_SIZE} × {CROP_SIZE} pixels. Check source=."
            )
    if max_share is not None:
        largest = np.flatnonzero(data.target == np.bincount(data.target).argmax())
        n_others = len(data.target) - len(largest)
        n_retained = max(round(n_others * max_share / (1 - max_share)), 1)
        dropped = np.random.default_rng(0).permutation(largest)[n_retained:]
        data.paths = np.delete(data.paths, dropped)
        data.target = np.delete(data.target, dropped)
    return data


def _crop_objects(output_directory: Path, annotation: Path) -> None:
    image_path = annotation.parents[1] / "JPEGImages" / f"{annotation.stem}.jpg"
    try:
        objects = [*map(_parse_object, ElementTree.parse(annotation).findall("object"))]
        with Image.open(image_path) as image:
            pixels = np.asarray(image.convert("RGB"))
    except (ElementTree.ParseError, OSError, ValueError) as error:
        raise ValueError(
            f"{annotation} or its image cannot be read: {error}. Repair or remove it."
        ) from error
    for i, (name, box) in enumerate(objects):
        side = (box[1] - box[0]).max()
        if MIN_BOX_SIDE <= side <= 2 * max(pixels.shape):
            columns, rows = (box.sum(axis=0)[:, None] - side) // 2 + np.arange(side)
            square = pixels.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
            crop = Image.fromarray(square)
            crop = crop.resize((CROP_SIZE, CROP_SIZE), Image.Resampling.LANCZOS)
            path = output_directory / name / f"{annotation.stem}-{i}.png"
            path.parent.mkdir(exist_ok=True)
            crop.save(path, compress_level=1)


def _parse_object(element: ElementTree.Element) -> tuple[str, IntArray]:
    """Return the class name, and the (x, y) of the box's start and exclusive end."""
    name = element.findtext("name", "").strip()
    if not re.fullmatch(r"\w[\w -]*", name):
        raise ValueError(f"{name!r} is not a valid class name")
    tags = "xmin", "ymin", "xmax", "ymax"
    bounds = [float(element.findtext(f"bndbox/{tag}", "")) for tag in tags]
    # VOC pixel coordinates are 1-based.
    return name, np.rint(bounds).astype(int).reshape(2, 2) - [[1], [0]]
