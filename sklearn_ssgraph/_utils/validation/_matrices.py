"""Validation, normalisation and defensive copying of matrices."""

from copy import copy
from mmap import mmap
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from ..sparse import get_row_indices
from ..typing import BoolArray, CSRArray, Matrix


def check_indices(X: Any) -> Any:
    """Return `X`; if it is sparse, check that its indices are in range and return CSR.

    Neither SciPy's constructors nor the kernels check bounds.
    """
    if not sparse.issparse(X):
        return X
    if X.ndim != 2:
        raise ValueError(f"X must be a 2D matrix; got shape {X.shape}.")
    try:
        if X.format == "coo":
            sparse.coo_array((X.data, (X.row, X.col)), X.shape)
        elif not hasattr(X, "indptr"):
            X = X.tocsr()
        if hasattr(X, "indptr"):
            X = copy(X)  # SciPy's check replaces arrays of the wrong type or length.
            if (X.indptr[1:] < X.indptr[:-1]).any():
                raise ValueError("indptr must not decrease")
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(
            f"The sparse matrix X of shape {X.shape} is malformed: {error}. Build it "
            "again with indices in range."
        ) from error
    return X.tocsr()


def to_canonical_csr(matrix: CSRArray) -> CSRArray:
    """Return a CSR array with sorted, unique entries, without modifying the input."""
    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def is_read_only_memory_map(array: object) -> bool:
    """Return whether `array` is a memory map in mode "r", or a view of one."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap) and memoryview(array).readonly


def copy_if_shared(matrix: Matrix, X: Any) -> Matrix:
    """Return `matrix`, which was validated from `X`, so that `X` cannot change it.

    The result of a conversion is not copied again, and neither is a read-only memory
    map. The `writeable` flag does not count, since another view may write.
    """
    if not isinstance(matrix, np.ndarray):
        return matrix.copy() if sparse.issparse(X) else matrix
    if is_read_only_memory_map(matrix) or not np.may_share_memory(matrix, X):
        return matrix
    return matrix.copy()


def to_sparse_interface(matrix: CSRArray) -> CSRArray:
    """Return a CSR matrix or array, following scikit-learn's `sparse_interface`."""
    as_array = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if as_array else sparse.csr_matrix)(matrix)


def describe_entry(matrix: CSRArray, is_invalid: BoolArray) -> str:
    """Format the first invalid entry; for CSR, the mask covers the stored entries."""
    index = int(is_invalid.argmax())
    if sparse.issparse(matrix):
        row, column = get_row_indices(matrix)[index], matrix.indices[index]
        value = matrix.data[index]
    else:
        row, column = np.unravel_index(index, matrix.shape)
        value = matrix[row, column]
    return f"X[{row}, {column}] is {'NaN' if np.isnan(value) else format(value, 'g')}"


def has_unit_row_maxima(matrix: CSRArray) -> bool:
    """Return whether `matrix` is square, with an off-diagonal maximum of 1 per row.

    Empty rows are ignored. Every builder's graph has this form.
    """
    if matrix.shape[0] != matrix.shape[1]:
        return False
    data = matrix.data
    if matrix.diagonal().any():
        data = np.where(get_row_indices(matrix) == matrix.indices, 0, data)
    maxima = np.maximum.reduceat(data, matrix.indptr[:-1][np.diff(matrix.indptr) > 0])
    return bool(maxima.any() and ((maxima == 1) | (maxima == 0)).all())
