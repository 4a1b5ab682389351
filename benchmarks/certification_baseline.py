"""What a capable user would write: logistic regression, margin sampling and `Audit`.

The constants gave the fewest decisions in all, on the design sets of `assess_audit`.
The candidates were C from 10 to 100, with and without centring and class weights;
batches of 10, 20 and 40; and thresholds on the recent error rate, on the mean
confidence, and on the confidence as recalibrated by the recent errors.
"""

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from sklearn_ssgraph.review import Audit

from .certification_features import load_baseline_features
from .certification_runs import MAX_ERROR, Run

BATCH_SIZE = 20
# An audit starts when the predictions for this many latest queries had a lower error
# rate than the threshold. Each failed audit multiplies the threshold by the factor.
WINDOW_SIZE, MAX_RECENT_ERROR, RETRY_FACTOR = 40, 0.15, 0.7


def simulate_baseline(name: str, seed: int) -> Run:
    """Certify a collection. The answers of a failed audit become labels."""
    X, y_true = load_baseline_features(name)
    start, rng = time.process_time(), np.random.default_rng(seed)
    X, y = normalize(X - X.mean(axis=0)), np.full(len(X), -1)
    model = LogisticRegression(C=30, class_weight="balanced", max_iter=1000)
    indices = rng.choice(len(X), BATCH_SIZE, replace=False)
    y[indices] = y_true[indices]
    were_wrong: list[bool] = []
    threshold, attempt = MAX_RECENT_ERROR, 1
    while True:
        is_labeled = y >= 0
        probabilities = model.fit(X[is_labeled], y[is_labeled]).predict_proba(X)
        labels = np.where(is_labeled, y, model.classes_[probabilities.argmax(axis=1)])
        recent = were_wrong[-WINDOW_SIZE:]
        if len(recent) == WINDOW_SIZE and np.mean(recent) < threshold:
            verified = np.flatnonzero(is_labeled)
            audit = Audit(
                labels, verified, max_error=MAX_ERROR, attempt=attempt, random_state=rng
            )
            while len(indices := audit.draw_indices()):
                y[indices] = y_true[indices]
                audit.record_label(indices[0], y[indices[0]])
            if audit.status == "certified":
                break
            were_wrong, threshold, attempt = [], RETRY_FACTOR * threshold, attempt + 1
        else:
            second, first = np.partition(probabilities[~is_labeled], -2)[:, -2:].T
            order = np.argsort(first - second, kind="stable")
            indices = np.flatnonzero(~is_labeled)[order[:BATCH_SIZE]]
            y[indices] = y_true[indices]
            were_wrong += (labels[indices] != y[indices]).tolist()
    return Run(
        int(is_labeled.sum()),
        int(np.sum(y >= 0)),
        attempt - 1,
        float(np.mean(audit.corrected_labels != y_true)),
        time.process_time() - start,
    )
