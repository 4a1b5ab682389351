"""Multi-view input: several transformers, or column subsets, of one collection."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch, Tags, _safe_indexing, get_tags
from sklearn.utils.validation import validate_data

from .._neighbors import hash_rows
from .._utils.composition import name_steps
from .._utils.fit_cache import FitCache, fit_transform_cached
from .._utils.parallel import Workers
from .._utils.typing import Array, Matrix, SamplesLike
from .._utils.validation import (
    check_indices,
    clone_component,
    is_estimator,
    materialize,
    raise_invalid_parameter,
    to_canonical_csr,
)
from ..descriptors import BaseDescriptor, extract_features
from ._rank import RankKNNGraph

_COLUMN_TYPES = slice, list, tuple, range, np.ndarray
_EXPECTED = (
    "a list of transformers, such as [GistTransformer(), HOGTransformer()], or of "
    "columns, such as [slice(0, 512)]"
)


class BaseMultiView(BaseEstimator):
    """An estimator whose `views` are parameters by name, as in `FeatureUnion`."""

    views: Sequence[object] | None

    def _get_default_views(self) -> Sequence[object]:
        """Return the views for ``views=None``."""
        return ()

    def _get_default_components(self) -> dict[str, BaseEstimator]:
        """Return the estimators that replace None, by parameter name."""
        return {"graph": RankKNNGraph()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also a view's, as ``name__parameter``."""
        params: dict[str, Any] = super().get_params(deep)
        for name, view in self._get_named_views() if deep else ():
            params.setdefault(name, view)
            if hasattr(view, "get_params") and not isinstance(view, type):
                params |= {f"{name}__{k}": v for k, v in view.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace a view by its name, or set ``name__parameter``."""
        self.views = params.pop("views", self.views)
        nested = {key.partition("__")[0] for key in params if "__" in key}
        for name, component in self._get_default_components().items():
            if name in nested and getattr(self, name) is None:
                setattr(self, name, component)
        named = self._get_named_views()
        names = {name for name, _ in named} - set(super().get_params(False))
        if any(key.partition("__")[0] in names for key in params):
            self.views = [(n, params.pop(n, v) if n in names else v) for n, v in named]
        super().set_params(**params)
        return self

    def _get_named_views(self) -> list[tuple[str, Any]]:
        views = self._get_default_views() if self.views is None else self.views
        if not isinstance(views, list | tuple):
            return []
        return [(name, view) for name, view in name_steps(views, _is_named)]

    def _transform_views(
        self, X: SamplesLike, workers: Workers, cache: FitCache, *, reset: bool
    ) -> list[Matrix]:
        """Return the features of each view; with `reset`, fit `views_` first."""
        if reset:
            self.views_ = self._clone_views()
        views, X = self.views_, check_indices(materialize(X))
        if any(isinstance(view, _COLUMN_TYPES) for view in views.values()):
            X = self._check_table(X, reset)
        extracted = run_descriptors(views, X, workers, cache, fit=reset)
        features = []
        for name, view in views.items():
            if isinstance(view, _COLUMN_TYPES):
                output = _select_columns(X, name, view)
            elif name not in extracted:
                views[name], output = _apply_view(view, X, cache, fit=reset)
            elif isinstance(view, Pipeline):
                descriptor, output = extracted[name]
                tail, output = _apply_view(view[1:], output, cache, fit=reset)
                view.steps[:] = [(view.steps[0][0], descriptor), *tail.steps]
            else:
                views[name], output = extracted[name]
            features.append(output)
        return features

    def _clone_views(self) -> Bunch:
        parameters = super().get_params(False)
        views = Bunch()
        for name, view in self._get_named_views():
            if _is_dropped(view):
                continue
            if name in views or name in parameters or "__" in name:
                hint = f" A view may not be named {name!r}."
                expected = "uniquely named, without '__' or the name of a parameter"
                raise_invalid_parameter("views", self.views, expected, hint)
            if isinstance(view, _COLUMN_TYPES):
                views[name] = view
            elif is_estimator(view, "transform"):
                views[name] = clone_component(view, self)
            else:
                hint = f" The view {view!r} must be a transformer, or columns."
                raise_invalid_parameter("views", self.views, _EXPECTED, hint)
        if not views:
            raise_invalid_parameter("views", self.views, _EXPECTED)
        return views

    def _check_table(self, X: SamplesLike, reset: bool) -> Matrix:
        if hasattr(X, "iloc"):  # Its columns may be selected by name.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        first = next((view for _, view in self._get_named_views()), None)
        if isinstance(first, BaseEstimator):
            tags.input_tags = get_tags(_get_descriptor(first) or first).input_tags
        else:
            tags.input_tags.sparse = True
        return tags


def hash_views(features: list[Matrix], workers: Workers) -> Array:
    """Return a narrow matrix, two of whose rows are equal if they are in all views."""
    hashes = [hash_rows(_to_hashable(X), workers) for X in features]
    return np.column_stack(hashes).view(np.uint16)


def _to_hashable(features: Matrix) -> Matrix:
    X = to_canonical_csr(features) if issparse(features) else np.asarray(features)
    return X if np.can_cast(X.dtype, np.float64) else X.astype(np.float64)


def _is_dropped(view: object) -> bool:
    return isinstance(view, str) and view == "drop"


def _is_named(view: object) -> bool:
    if not (isinstance(view, tuple | list) and len(view) == 2):
        return False
    name, value = view  # Two strings are the names of two columns.
    return isinstance(name, str) and (_is_dropped(value) or not isinstance(value, str))


def _get_descriptor(view: object) -> BaseDescriptor | None:
    """Return the descriptor that is the view, or the first of its several steps."""
    first = view[0] if isinstance(view, Pipeline) and len(view.steps) > 1 else view
    return first if isinstance(first, BaseDescriptor) else None


def _apply_view(
    view: BaseEstimator, X: object, cache: FitCache, *, fit: bool
) -> tuple[BaseEstimator, Matrix]:
    if fit:
        return fit_transform_cached(view, X, None, cache)
    return view, view.transform(X)


def run_descriptors(
    views: Bunch, X: Any, workers: Workers, cache: FitCache, *, fit: bool
) -> dict[str, tuple[BaseDescriptor, Matrix]]:
    """Return each view's descriptor and its output. Each image is decoded once."""
    descriptors = {
        n: d for n, v in views.items() if (d := _get_descriptor(v)) is not None
    }
    entries = {name: cache.get_entry(d, X) for name, d in descriptors.items()}
    if missing := [name for name, entry in entries.items() if not entry]:
        uncached = [descriptors[name] for name in missing]
        outputs = extract_features(uncached, X, workers, fit=fit)
        for name, output in zip(missing, outputs, strict=True):
            entries[name].update(fitted=descriptors[name], output=output)
    return {name: (e["fitted"], e["output"]) for name, e in entries.items()}


def _select_columns(X: Matrix, name: str, columns: Any) -> Matrix:
    key = columns if isinstance(columns, slice) else list(columns)
    stop = key.stop if isinstance(key, slice) and not isinstance(key.stop, str) else 0
    try:
        selection = _safe_indexing(X, key, axis=1)
    except (IndexError, KeyError, TypeError, ValueError):
        selection = None
    if selection is None or not selection.shape[1] or (stop or 0) > X.shape[1]:
        raise ValueError(
            f"views has {name!r}, which selects the columns {columns!r:.60}, but X "
            f"has {X.shape[1]} feature(s). Choose columns that it has."
        )
    return selection
