"""Class mass normalisation (Zhu, Ghahramani and Lafferty)."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import FloatArray
from .._utils.validation import is_real, raise_invalid_parameter
from ._state import Labels

ClassPrior: TypeAlias = str | ArrayLike | Mapping[object, float] | None


def check_class_prior(class_prior: object, labels: Labels) -> FloatArray | None:
    """Return the unnormalised target proportion of each class, or None."""
    if class_prior is None:
        return None
    classes, proportions = labels.classes, class_prior
    if isinstance(class_prior, str):
        named = {"labels": labels.counts + 1, "uniform": np.ones(len(classes))}
        proportions = named.get(class_prior)
    elif isinstance(class_prior, Mapping):
        proportions = [class_prior.get(label) for label in classes.tolist()]
    elif labels.class_subset is not None:
        proportions = np.asarray(class_prior)[labels.class_subset]
    values = np.asarray(proportions, object)
    are_numbers = values.shape == classes.shape and all(map(is_real, values))
    if not (are_numbers and all(1e-100 < float(value) < 1e100 for value in values)):
        expected = (
            "None, 'labels', 'uniform', or a positive weight for each of the classes "
            f"{classes}, as a list or a dict"
        )
        raise_invalid_parameter("class_prior", class_prior, expected)
    return values.astype(np.float64)


def compute_class_factors(
    scores: FloatArray, weights: FloatArray, proportions: FloatArray
) -> FloatArray:
    """Return the factors that scale ``weights @ scores`` to `proportions`."""
    masses = np.einsum("i,ij->j", weights, scores)
    if not masses.any():
        return np.ones(len(proportions))
    # A class that reaches no unlabeled sample has no mass to correct.
    factors: FloatArray = proportions / np.where(masses > 0, masses, masses.mean())
    return factors / factors.min()
