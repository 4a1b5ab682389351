"""A pipeline that names its own steps."""

from typing import Any, Self

from joblib import Memory
from numpy.typing import ArrayLike
from sklearn import pipeline
from sklearn.base import BaseEstimator

from ._utils.composition import (
    can_relabel,
    forward_to_last_step,
    get_active_steps,
    name_steps,
)

__all__ = ["Pipeline"]


class Pipeline(pipeline.Pipeline):
    """A scikit-learn pipeline that takes unnamed steps and exposes the transduction.

    Every estimator of this package also works in the stock
    :class:`~sklearn.pipeline.Pipeline`.

    Parameters
    ----------
    steps : list of estimators or of (name, estimator) pairs
        An unnamed step is named after its class in lower case, as
        :func:`~sklearn.pipeline.make_pipeline` does.
    transform_input : list of str, default=None
        As in the stock pipeline.
    memory : str or joblib.Memory, default=None
        Where to cache fitted transformers. The labels are part of the cache's key.
    verbose : bool, default=False
        Print the time that each step takes.

    Examples
    --------
    >>> from sklearn_ssgraph import KNNGraph, LGCClassifier, Pipeline
    >>> model = Pipeline([KNNGraph(k=1), LGCClassifier()])
    >>> list(model.named_steps)
    ['knngraph', 'lgcclassifier']
    >>> model.fit([[0], [1], [10], [11]], [3, -1, -1, 7]).transduction_
    array([3, 3, 7, 7])
    """

    transduction_ = forward_to_last_step("transduction_")
    label_distributions_ = forward_to_last_step("label_distributions_")
    confidence_ = forward_to_last_step("confidence_")
    reached_ = forward_to_last_step("reached_")
    n_iter_ = forward_to_last_step("n_iter_")

    def __init__(
        self,
        steps: list[BaseEstimator | tuple[str, BaseEstimator]],
        *,
        transform_input: list[str] | None = None,
        memory: str | Memory | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            _normalize_steps(steps),
            transform_input=transform_input,
            memory=memory,
            verbose=verbose,
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `steps` may be unnamed, as in the constructor."""
        if "steps" in params:
            params["steps"] = _normalize_steps(params["steps"])
        super().set_params(**params)
        return self

    def relabel(self, y: ArrayLike) -> Self:
        """Fit again to the same samples, without computing descriptors or neighbours.

        Changed parameters of descriptors or of the graph need a new `fit`.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels that replace those given before.

        Returns
        -------
        self : object
            The pipeline, as a fresh `fit` with these labels would leave it.
        """
        if not can_relabel(self):
            raise ValueError(
                "To relabel, a pipeline must end in a classifier of this package, and "
                "its other steps must be known to ignore labels. Call fit again."
            )
        get_active_steps(self)[-1].relabel(y)
        return self


def _normalize_steps(steps: Any) -> Any:
    if not isinstance(steps, list | tuple):
        return steps  # `fit` rejects them.
    return name_steps(steps, lambda step: isinstance(step, list | tuple))
