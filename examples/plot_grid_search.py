"""
Choosing k with GridSearchCV
============================

How many neighbours should a sample have? scikit-learn's grid search can choose k from
the labeled samples alone.
"""

# %%
# Descriptors do not depend on k, so compute them once.
import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from sklearn_ssgraph import GistTransformer, LGCClassifier, Pipeline, RankKNNGraph
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.model_selection import LabeledKFold, mask_labels

dataset = make_turntable()
X = GistTransformer().transform(dataset.images)
y = mask_labels(dataset.target, 0.1, random_state=0)

# %%
# ``LabeledKFold`` tests on labeled samples and keeps the unlabeled ones in every graph.
k_values = [1, 2, 3, 5, 10, 20, 40, 80]
model = Pipeline([RankKNNGraph(), LGCClassifier()])
search = GridSearchCV(model, {"rankknngraph__k": k_values}, cv=LabeledKFold()).fit(X, y)
print(search.best_params_)

# %%
# Here the hidden labels are known, so compare the estimate with the true accuracy.
true_scores = [
    model.set_params(rankknngraph__k=k).fit(X, y).score(X[y < 0], dataset.target[y < 0])
    for k in k_values
]
mean, std = (search.cv_results_[f"{key}_test_score"] for key in ("mean", "std"))
_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.semilogx(k_values, mean, "o-", label=f"cross-validated on {(y >= 0).sum()} labels")
ax.fill_between(k_values, mean - std, (mean + std).clip(max=1), alpha=0.15)
ax.semilogx(k_values, true_scores, "s--", label="on the hidden labels")
ax.set_xticks(k_values, k_values)
ax.minorticks_off()
ax.set(xlabel="k", ylabel="accuracy")
ax.legend()
plt.show()

# %%
# Up to about ten neighbours are views of the same toy; more join different classes.
# With so few labels the estimate is noisy, but it shows where accuracy starts to fall.
