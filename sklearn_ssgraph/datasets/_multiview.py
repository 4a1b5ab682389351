"""ETH-80 and COIL-20, the multi-view object data sets that the two papers use."""

import re
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ._archives import Location, resolve_source
from ._directory import load_image_folder

# Unverified: this checksum is from another project's loader, not from a download.
ETH80 = (
    "https://datasets.d2.mpi-inf.mpg.de/eth80/eth80-cropped256.tgz",
    "sha256:3552a8199bbf011bcc795364496430dbf936816f89b96ddb7a28af67cc6e6c95",
)
COIL20 = (
    "http://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20/"
    "coil-20-proc.tar.gz",
    "sha1:e5d518fa9ef1d81aef7dfa24b398e4a509b2ffd5",
)


def _parse_names(directory: Path, pattern: str, example: str) -> list[tuple[str, ...]]:
    """Return the path and the regex groups of each image whose stem matches."""
    records = [
        (path, *match.groups())
        for path in load_image_folder(directory).paths
        if (match := re.fullmatch(pattern, Path(path).stem.lower()))
    ]
    if not records:
        raise ValueError(f"{directory} has no image like {example}. Check source=.")
    return records


def fetch_eth80(source: Location = None, *, data_home: Location = None) -> Bunch:
    """List ETH-80: 41 views of each of 10 objects in 8 classes.

    The images are those of Leibe and Schiele, "Analyzing appearance and contour based
    methods for object categorization", CVPR 2003, and are for research use.

    Parameters
    ----------
    source : str or path-like, default=None
        A directory, a tar archive or a URL. By default the URL of the authors' archive.
    data_home : str or path-like, default=None
        The directory for extracted archives. By default the user's cache directory.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        `paths`, `target` and `target_names`, as from :func:`load_image_folder`; the
        object of each image in `groups`; and its two `angles`, in degrees.

    Examples
    --------
    >>> from sklearn_ssgraph.datasets import fetch_eth80
    >>> fetch_eth80().paths.shape  # doctest: +SKIP
    (3280,)

    A local copy needs no download. The metadata is parsed from its file names:

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     Path(directory, "apple1-022-090.png").touch()
    ...     data = fetch_eth80(directory)
    >>> data.groups.tolist(), data.angles.tolist()
    (['apple1'], [[22, 90]])
    """
    directory = resolve_source("eth80", ETH80, source, data_home)
    pattern = r"([a-z]+)(\d+)-(\d+)-(\d+)"
    records = _parse_names(directory, pattern, "apple1-022-090.png")
    paths, classes, numbers, *angles = zip(*records, strict=True)
    names, target = np.unique(classes, return_inverse=True)
    return Bunch(
        paths=np.array(paths, object),
        target=target,
        target_names=names,
        groups=np.char.add(classes, numbers),
        angles=np.array(angles).T.astype(int),
    )


def fetch_coil20(source: Location = None, *, data_home: Location = None) -> Bunch:
    """List COIL-20: 72 views of each of 20 objects on a turntable.

    The images are those of Nene, Nayar and Murase, "Columbia Object Image Library
    (COIL-20)", 1996, and are for research use.

    Parameters
    ----------
    source : str or path-like, default=None
        A directory, a tar archive or a URL. By default the URL of the authors' archive.
        A name like ``obj1__7`` gives the view index, and ``obj01_035`` the angle.
    data_home : str or path-like, default=None
        The directory for extracted archives. By default the user's cache directory.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        `paths`, `target` and `target_names`, as from :func:`load_image_folder`, and
        `angles` in degrees. Images are ordered by object and angle.

    Examples
    --------
    >>> from sklearn_ssgraph.datasets import fetch_coil20
    >>> fetch_coil20().angles[:3]  # doctest: +SKIP
    array([ 0,  5, 10])

    A local copy needs no download. The metadata is parsed from its file names:

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     Path(directory, "obj1__7.png").touch()
    ...     data = fetch_coil20(directory)
    >>> data.target_names.tolist(), data.angles.tolist()
    (['obj01'], [35])
    """
    directory = resolve_source("coil20", COIL20, source, data_home)
    records = _parse_names(directory, r"obj(\d+)(__?)(\d+)", "obj1__7.png")
    views = (
        (int(number), int(view) * (5 if separator == "__" else 1), path)
        for path, number, separator, view in records
    )
    objects, angles, paths = zip(*sorted(views), strict=True)
    numbers, target = np.unique(objects, return_inverse=True)
    return Bunch(
        paths=np.array(paths, object),
        target=target,
        target_names=np.array([f"obj{number:02}" for number in numbers]),
        angles=np.array(angles),
    )
