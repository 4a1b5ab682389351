"""
Reviewing labels
================

Which labels and samples deserve a second look?
"""

# %%
# Give 200 labels, but none for the sevens, and set every fortieth to zero. Also add a
# near-duplicate. The label errors rank first, and the sevens are the most novel.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from sklearn_ssgraph import AutoGraphClassifier, review

X, y_true = load_digits(return_X_y=True)
X[-1], y_true[-1] = X[5] + 0.2, y_true[5]
shuffled = np.random.default_rng(0).permutation(len(X))
y = np.full(len(X), -1)
y[shuffled[:200]] = y_true[shuffled[:200]]
y[shuffled[:200:40]] = 0
y[y_true == 7] = -1
model = AutoGraphClassifier().fit(X, y)
findings = {
    "likely label errors": review.label_issues(model)[:4],
    "most novel": review.novelty(model).argsort()[-4:],
    "near-duplicates": review.near_duplicates(model)[0],
}
_, axes = plt.subplots(1, 3, figsize=(9, 1.8), layout="constrained")
for ax, (title, indices) in zip(axes, findings.items(), strict=True):
    ax.imshow(np.hstack(X[indices].reshape(-1, 8, 8)), cmap="gray_r")
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
