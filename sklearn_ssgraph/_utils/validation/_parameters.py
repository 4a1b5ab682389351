"""Parameter checks, whose messages have the form ``name=value must be ...``."""

import sys
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..parallel import Workers
from ..typing import IntArray, Seed

# More threads would only queue for the cores, and each takes memory.
_MAX_THREADS = 256
_MAX_REPR_LENGTH = 200


def raise_invalid_parameter(
    name: str, value: object, expected: str, hint: str = ""
) -> NoReturn:
    """Raise a ValueError that names the parameter, its value and what is expected."""
    text = repr(value)
    if len(text) > _MAX_REPR_LENGTH:
        text = f"{text[:_MAX_REPR_LENGTH]}..."
    raise ValueError(f"{name}={text} must be {expected}.{hint}")


def check_integer(
    name: str, value: object, low: int = 1, reason: str = "", *, high: int | None = None
) -> int:
    """Require an integer in [`low`, `high`].

    It is returned as a Python int, since arithmetic on small NumPy integers overflows.
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise_invalid_parameter(name, value, f"an integer of at least {low}{reason}")
    if high is not None and int(value) > high:
        raise_invalid_parameter(name, value, f"at most {high:,}")
    return int(value)


def check_real(
    name: str, value: object, low: float, high: float = np.inf, *, closed: bool = False
) -> None:
    """Require a number above `low`, or equal to it if `closed`, and below `high`."""
    if is_real(value):
        number = float(value)  # type: ignore[arg-type]
        if low < number < high or (closed and number == low):
            return
    interval = f"{'[' if closed else '('}{low:g}, {high:g})"
    raise_invalid_parameter(name, value, f"a number in {interval}")


def is_real(value: object) -> bool:
    """Return whether `value` is a real number within the range of a float."""
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= sys.float_info.max
    return isinstance(value, Real)


def check_option(
    name: str, value: object, options: Collection[object], hint: str = ""
) -> None:
    """Require one of `options`, which are strings, booleans or None."""
    if not (isinstance(value, str | bool | np.bool_ | None) and value in options):
        expected = f"one of {', '.join(map(repr, options))}"
        raise_invalid_parameter(name, value, expected, hint)


def check_flag(name: str, value: object) -> None:
    """Require True or False."""
    check_option(name, value, (True, False))


def to_value_list(name: str, value: object) -> list[Any]:
    """Return the values of a parameter that takes one value or a sequence of them."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise ValueError(f"{name}={value!r} is empty. Give at least one value.")
    return values


def check_sample_indices(name: str, value: object, n_samples: int) -> IntArray:
    """Return the distinct indices in `value`, sorted; none for None."""
    indices = np.asarray([] if value is None else value)
    if indices.size and not (
        indices.ndim == 1
        and indices.dtype.kind in "iu"
        and 0 <= indices.min() <= indices.max() < n_samples
    ):
        expected = f"None, or a list of integer indices from 0 to {n_samples - 1}"
        hint = " For a mask, pass np.flatnonzero(mask)."
        raise_invalid_parameter(name, value, expected, hint)
    return np.unique(indices).astype(np.intp)


def check_generator(random_state: Seed) -> np.random.Generator:
    """Return a generator for a seed, None, a `RandomState` or a `Generator`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        expected = "a non-negative integer, None or a NumPy random generator"
        raise_invalid_parameter("random_state", random_state, expected)


def check_scorer(name: str, value: object) -> Callable[..., float]:
    """Return the scikit-learn scorer that `value` is or names."""
    from sklearn.metrics import get_scorer, get_scorer_names  # A slow import.

    if not (value in get_scorer_names() if isinstance(value, str) else callable(value)):
        expected = "the name of a scorer, such as 'accuracy', or a callable"
        hint = " See sklearn.metrics.get_scorer_names()."
        raise_invalid_parameter(name, value, expected, hint)
    return get_scorer(value)


def check_verbose(verbose: object) -> bool:
    """Return whether to show progress; scikit-learn's integer levels are accepted."""
    if not isinstance(verbose, Integral | np.bool_):
        raise_invalid_parameter("verbose", verbose, "True or False")
    return bool(verbose)


def check_workers(estimator: BaseEstimator) -> Workers:
    """Return the workers for an estimator's `n_jobs` and `verbose`."""
    return make_workers(estimator.n_jobs, estimator.verbose)


def make_workers(n_jobs: int | None, verbose: object) -> Workers:
    """Validate `n_jobs` and `verbose`, and return their workers."""
    if n_jobs is not None:
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise_invalid_parameter("n_jobs", n_jobs, "a thread count, None or -1")
        n_jobs = min(int(n_jobs), _MAX_THREADS)
    return Workers(n_jobs, check_verbose(verbose))


def clone_component(component: BaseEstimator, parent: BaseEstimator) -> BaseEstimator:
    """Clone `component`, with the parent's `n_jobs` and `verbose` as its defaults."""
    component = clone(component)
    params = component.get_params(deep=False)
    if params.get("n_jobs", 1) is None:
        component.set_params(n_jobs=parent.n_jobs)
    if "n_jobs" in params and params.get("verbose") is False:
        component.set_params(verbose=parent.verbose)
    return component


def is_estimator(value: object, method: str) -> bool:
    """Return whether `value` is an estimator with `method`, and not its class."""
    has_methods = hasattr(value, "get_params") and hasattr(value, method)
    return has_methods and not isinstance(value, type)
