"""Stacking: a log-linear pool of the learners, weighted by the evidence."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..._utils.typing import FloatArray, IntArray
from ._graph import AdaptiveGraph
from ._learners import LEARNER_NAMES, Learners, compute_graph_logits
from ._linear import LinearModel
from ._representation import Inputs

# The prior medians of the weights. That of LGC is divided by the heterophily.
PRIOR_WEIGHTS = {
    "graph": 0.13,
    "taught": 0.05,
    "given": 0.5,
    "mixture": 0.05,
    "linear": 0.2,
}
MIN_HETEROPHILY = 0.01
# The prior variance of the log-weights: of their common term, and of each one's own.
PRIOR_VARIANCE = 0.3


class HeldOut(NamedTuple):
    """The learners' scores for labeled samples that they were fitted without."""

    indices: IntArray
    codes: IntArray
    sample_weights: FloatArray
    scores: FloatArray  # (n_learners, n_indices, n_classes)

    def compute_log_proba(self, weights: FloatArray) -> FloatArray:
        return log_softmax(np.tensordot(weights, self.scores, 1), axis=1)

    def compute_log_likelihood(self, log_proba: FloatArray) -> float:
        rows = np.arange(len(self.codes))
        return float(self.sample_weights @ log_proba[rows, self.codes])


class Pool(NamedTuple):
    """The weighted sum of the learners' scores."""

    graph_weight: float
    linear_model: LinearModel

    @classmethod
    def from_learners(
        cls, learners: Learners, weights: FloatArray, offsets: FloatArray | float = 0
    ) -> Self:
        """Weight the `learners`, and add one of `offsets` to each class's logit."""
        point_coef, context_coef, intercept = (
            np.tensordot(weights[1:].astype(np.float32), parts, 1)
            for parts in zip(*learners.linear_models, strict=True)
        )
        linear_model = LinearModel(point_coef, context_coef, intercept + offsets)
        return cls(float(weights[0]), linear_model)

    def compute_logits(
        self, inputs: Inputs, graph_probabilities: FloatArray
    ) -> FloatArray:
        logits = compute_graph_logits(graph_probabilities)
        logits *= self.graph_weight
        logits += self.linear_model.score(inputs)
        return logits


def compute_prior_weights(graph: AdaptiveGraph, learners: Learners) -> FloatArray:
    """Return the prior medians. LGC's is higher if its classes cut fewer edges."""
    codes = learners.graph_probabilities.argmax(axis=1)
    prior = np.array([PRIOR_WEIGHTS[name] for name in LEARNER_NAMES])
    prior[0] /= graph.compute_heterophily(codes).mean() + MIN_HETEROPHILY
    return prior


def fit_weights(held_out: HeldOut, prior: FloatArray) -> FloatArray:
    """Return the maximum a posteriori weights, under a log-normal `prior` median."""
    held_out = held_out._replace(scores=held_out.scores.astype(float))
    precision = np.linalg.inv(PRIOR_VARIANCE * (1 + np.eye(len(prior))))

    def compute_loss(log_factors: FloatArray) -> tuple[float, FloatArray]:
        weights = prior * np.exp(log_factors.clip(-20, 20))
        log_proba = held_out.compute_log_proba(weights)
        residuals = np.exp(log_proba)
        residuals[np.arange(len(residuals)), held_out.codes] -= 1
        residuals *= held_out.sample_weights[:, None]
        gradient = np.tensordot(held_out.scores, residuals) * weights
        prior_gradient = precision @ log_factors
        log_likelihood = held_out.compute_log_likelihood(log_proba)
        loss = float(log_factors @ prior_gradient) / 2 - log_likelihood
        return loss, gradient + prior_gradient

    start = np.zeros(len(prior))
    result = minimize(compute_loss, start, jac=True, method="L-BFGS-B")
    return prior * np.exp(result.x)
