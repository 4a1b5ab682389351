"""The conventional no-data values, for images without a no-data tag."""

import numpy as np

from ..._utils.typing import Array, BoolArray

NO_DATA_VALUES = frozenset(
    [-999, -9999, -99999, -999999, 9999, 99999, 999999]
    + [offset - 2**n_bits for n_bits in (15, 31) for offset in (0, 1)]
)
# From this magnitude, an image's extreme is a no-data value: CMIP's 1e20, netCDF's
# 9.97e36, or a limit of the float type. It is below 1e20, which float32 rounds.
MIN_NO_DATA_MAGNITUDE = 1e19


def find_no_data(color: Array) -> BoolArray | None:
    """Return where `color` has a no-data value, or None if it has none.

    An image with only one other value is a silhouette, and has none.
    """
    extremes = float(color.min()), float(color.max())
    values = [x for x in extremes if abs(x) >= MIN_NO_DATA_MAGNITUDE]
    if not (values or NO_DATA_VALUES.intersection(extremes)):
        return None
    is_missing = np.isin(color, [*values, *NO_DATA_VALUES])
    valid = color[~is_missing]
    return None if valid.size and valid.min() == valid.max() else is_missing


def impute_no_data(color: Array, is_missing: BoolArray | None) -> Array:
    """Clip the values at `is_missing`, from `find_no_data`, to the range of the others.

    A measurement that equals such a value by chance is close to that range already.
    """
    if is_missing is None or is_missing.all():
        return color
    valid = color[~is_missing]
    return color.clip(valid.min(), valid.max())
