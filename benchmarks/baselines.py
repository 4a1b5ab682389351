"""Baseline classifiers. Those on a graph share one neighbour search per dataset."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import graphlearning
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

# The linear baselines see centred unit vectors. These were chosen on pets and trashnet.
INVERSE_PENALTY, SOFTMAX_SCALE, COVARIANCE_SHRINKAGE = 30, 10, 3


def _predict_soft_kmeans(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Run spherical soft k-means from the class means, with the labels clamped."""
    classes, codes = np.unique(y[y >= 0], return_inverse=True)
    responsibilities = np.zeros((len(X), len(classes)), X.dtype)
    for _ in range(10):
        responsibilities[y >= 0] = np.eye(len(classes))[codes]
        similarities = X @ normalize(responsibilities.T @ X).T
        responsibilities = softmax(SOFTMAX_SCALE * similarities, axis=1)
    return classes[similarities.argmax(axis=1)]


def _predict_discriminant(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Run Gaussian discriminant analysis, with a shared and shrunk covariance.

    Unlike scikit-learn's, it accepts one label per class.
    """
    classes, codes = np.unique(y[y >= 0], return_inverse=True)
    means = np.array([X[y == label].mean(axis=0) for label in classes])
    residuals = X[y >= 0] - means[codes]
    covariance = residuals.T @ residuals / len(residuals)
    penalty = COVARIANCE_SHRINKAGE * (covariance.diagonal().mean() or 1)
    coef = np.linalg.solve(covariance + penalty * np.eye(X.shape[1]), means.T)
    return classes[(X @ coef - (means.T * coef).sum(axis=0) / 2).argmax(axis=1)]


def make_baselines(X: np.ndarray) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Return functions that map masked labels to a prediction for each row of `X`."""
    index = NearestNeighbors(n_neighbors=11).fit(X)
    distances, neighbors = index.kneighbors(X)
    adjacency = index.kneighbors_graph(X, 10)  # kernel="knn" computes it in every fit.
    W = graphlearning.weightmatrix.knn(
        None, 10, knn_data=(neighbors, distances.clip(1e-9).astype(float))
    )
    # On a disconnected graph, its conjugate gradient solver diverges for minutes.
    is_connected = connected_components(W)[0] == 1
    solver = "conjugate_gradient" if is_connected else "gradient_descent"

    centered = normalize(X - X.mean(axis=0))
    logistic = LogisticRegression(C=INVERSE_PENALTY)

    def predict_supervised(model: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return model.fit(X[y >= 0], y[y >= 0]).predict(X)

    def predict_on_graph(model_class: Any, y: np.ndarray, **options: str) -> np.ndarray:
        classes, class_indices = np.unique(y[y >= 0], return_inverse=True)
        model = model_class(W, **options)
        return classes[model.fit_predict(np.flatnonzero(y >= 0), class_indices)]

    def predict_label_spreading(y: np.ndarray) -> np.ndarray:
        return LabelSpreading(lambda *_: adjacency.copy()).fit(X, y).transduction_

    def predict_self_training(y: np.ndarray) -> np.ndarray:
        return SelfTrainingClassifier(logistic).fit(centered, y).predict(centered)

    warnings.simplefilter("ignore")
    return {
        "logistic regression": partial(predict_supervised, logistic, centered),
        "soft k-means": partial(_predict_soft_kmeans, centered),
        "GDA": partial(_predict_discriminant, centered),
        "1-NN": partial(predict_supervised, KNeighborsClassifier(1), X),
        "LabelSpreading": predict_label_spreading,
        "self-training": predict_self_training,
        "Laplace": partial(predict_on_graph, graphlearning.ssl.laplace),
        "Poisson": partial(predict_on_graph, graphlearning.ssl.poisson, solver=solver),
    }
