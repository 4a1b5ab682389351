"""Type aliases."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]  # The dtype depends on the caller, as that of labels.
BoolArray: TypeAlias = NDArray[np.bool_]
FloatArray: TypeAlias = NDArray[np.floating]
IntArray: TypeAlias = NDArray[np.integer]
CSRArray: TypeAlias = sparse.csr_array
# Validated features, and what a user may pass for them.
Matrix: TypeAlias = FloatArray | CSRArray
MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
# Arrays, Pillow images or paths.
ImagesLike: TypeAlias = Iterable[object]
SamplesLike: TypeAlias = MatrixLike | ImagesLike
StrPath: TypeAlias = str | PathLike[str]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
