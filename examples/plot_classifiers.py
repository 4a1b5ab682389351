"""
Four classifiers against k
==========================

Does the propagation rule matter, or the graph? Each classifier gets the same graphs of
scikit-learn's digits, and three labels per class.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from sklearn_ssgraph import (
    DRClassifier,
    GFHFClassifier,
    LGCClassifier,
    QCClassifier,
    RankKNNGraph,
)
from sklearn_ssgraph.model_selection import transductive_scores

X, y = load_digits(return_X_y=True)
k_values = [2, 3, 5, 10, 20, 40, 80, 160]
graphs = [RankKNNGraph(k).fit_transform(X) for k in k_values]

# %%
# ``transductive_scores`` scores on the hidden labels of five random splits.
_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for model in LGCClassifier(), GFHFClassifier(), QCClassifier(), DRClassifier():
    scores = [transductive_scores(model, W, y, per_class=3).mean() for W in graphs]
    ax.semilogx(k_values, scores, "o-", label=type(model).__name__)
ax.set_xticks(k_values, k_values)
ax.minorticks_off()
ax.set(xlabel="k", ylabel="accuracy on the hidden labels")
ax.legend()
plt.show()

# %%
# On a good graph the four are within a few points of each other. Choose the graph
# first. Only DR needs more than two neighbours.
