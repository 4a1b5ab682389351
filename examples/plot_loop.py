"""
The labeling loop
=================

How fast does the error fall if you label what is suggested, and can you tell when to
stop? A simulated person labels noisy digits, twenty at a time.
"""

# %%
# Before the first label, a graph alone gives the suggestions. ``relabel`` then reuses
# the classifier's graph.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from sklearn_ssgraph import AutoGraphClassifier, RankKNNGraph, review

X, y_true = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
X = (X + rng.normal(0, 4, X.shape)) / 16
counts = np.arange(20, 301, 20)

y, errors, accuracies, estimates = np.full(len(X), -1), [], [], []
batch = review.suggest_labels(RankKNNGraph().fit(X), 20)
y[batch] = y_true[batch]
model = AutoGraphClassifier().fit(X, y)
for _ in counts:
    is_correct = model.relabel(y).transduction_ == y_true
    errors.append(1 - is_correct.mean())
    accuracies.append(is_correct[y < 0].mean())
    estimates.append(review.estimate_accuracy(model))
    batch = review.suggest_labels(model, 20)
    y[batch] = y_true[batch]

# %%
# For comparison: random labels, and logistic regression with margin sampling.
shuffled, random_errors, margin_errors = rng.permutation(len(X)), [], []
labeled = shuffled[:20]
for count in counts:
    y = np.full(len(X), -1)
    y[shuffled[:count]] = y_true[shuffled[:count]]
    random_errors.append(np.mean(model.relabel(y).transduction_ != y_true))

    peer = LogisticRegression().fit(X[labeled], y_true[labeled])
    others = np.delete(np.arange(len(X)), labeled)
    margin_errors.append(np.sum(peer.predict(X[others]) != y_true[others]) / len(X))
    second, first = np.sort(peer.predict_proba(X[others]))[:, -2:].T
    labeled = np.append(labeled, others[np.argsort(first - second)[:20]])

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.semilogy(counts, errors, "o-", label="suggested")
left.semilogy(counts, random_errors, "o-", label="random")
left.semilogy(counts, margin_errors, "o-", label="logistic regression, margin")
left.set(xlabel="labels", ylabel="fraction of all labels wrong")
left.legend()

low, high = np.transpose([(each.low, each.high) for each in estimates])
right.fill_between(counts, low, high, alpha=0.2, label="90% interval")
right.plot(counts, [each.accuracy for each in estimates], label="estimate")
right.plot(counts, accuracies, "ko", label="truth")
right.set(xlabel="labels", ylabel="accuracy of the predictions")
right.legend()
plt.show()
