"""The images in a directory, labeled by subdirectory."""

import numpy as np
from sklearn.utils import Bunch

from .._io.class_names import list_doubts
from .._io.discovery import list_images
from .._utils.typing import StrPath
from .._utils.validation import UNLABELED
from .._utils.warnings import warn
from ._archives import check_path


def load_image_folder(path: StrPath) -> Bunch:
    """List the images in a directory, with one class per subdirectory.

    An image's class is the subdirectory that contains it, at any depth, below any split
    directories such as ``train/`` and any wrapper such as ``images/``. Other images,
    and those in ``unlabeled/``, are unlabeled. Files are selected by extension and are
    not opened; hidden ones are skipped. Installed HEIF and JPEG XL plug-ins are
    registered with Pillow. Read more in :doc:`/labels`.

    Parameters
    ----------
    path : str or path-like
        The root directory.

    Returns
    -------
    data : :class:`~sklearn.utils.Bunch`
        With these attributes:

        paths : ndarray of shape (n_samples,), dtype=object
            Absolute paths as strings, sorted by name.
        target : ndarray of shape (n_samples,)
            Each image's index in `target_names`, or -1 if it is unlabeled.
        target_names : ndarray of shape (n_classes,)
            The sorted names of the class directories that contain an image.
        layout : str
            One line on how the subdirectories were interpreted.
        skipped : dict
            By absolute path, why each subdirectory that cannot be listed, and each
            image in a format without a decoder, is omitted. A warning reports them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn_ssgraph.datasets import load_image_folder
    >>> with TemporaryDirectory() as directory:
    ...     for name in ["cat/1.jpg", "dog/2.PNG", "dog/notes.txt", "new.jpg"]:
    ...         Path(directory, name).parent.mkdir(exist_ok=True)
    ...         Path(directory, name).touch()
    ...     data = load_image_folder(directory)
    >>> [Path(path).name for path in data.paths]
    ['1.jpg', '2.PNG', 'new.jpg']
    >>> data.target, data.target_names
    (array([ 0,  1, -1]), array(['cat', 'dog'], dtype='<U3'))
    """
    check_path("path", path)
    listing = list_images(path)
    skipped = {listing.paths[i]: reason for i, reason in listing.skip_reasons.items()}
    if skipped:
        warn(
            f"Skipped {len(skipped):,} path(s), which `skipped` lists. The first: "
            + " ".join(next(iter(skipped.items())))
        )
    entries = zip(listing.paths, listing.classes, strict=True)
    classes = {file: name for file, name in entries if file not in skipped}
    names = sorted({name for name in classes.values() if name is not None})
    for doubt in list_doubts({name: [f"the directory {name!r}"] for name in names}):
        warn(doubt)
    codes: dict[str | None, int] = {name: code for code, name in enumerate(names)}
    return Bunch(
        paths=np.array(list(classes), object),
        target=np.array([codes.get(name, UNLABELED) for name in classes.values()]),
        target_names=np.array(names, str),
        layout=listing.layout_description,
        skipped=skipped,
    )
