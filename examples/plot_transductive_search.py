"""
A search that hides labels
==========================

Which k and α suit a collection? Hiding labels instead of samples answers that with one
run of the descriptor and one neighbour search.
"""

# %%
import matplotlib.pyplot as plt

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import TransductiveSearchCV, mask_labels

dataset = ssg.datasets.make_turntable()
model = ssg.Pipeline(
    [ssg.HOGTransformer(size=64), ssg.RankKNNGraph(), ssg.LGCClassifier()]
)
k_values, alphas = [2, 5, 10, 20, 40], [0.5, 0.9, 0.99]
search = TransductiveSearchCV(
    model, {"lgcclassifier__alpha": alphas, "rankknngraph__k": k_values}
)
search.fit(dataset.images, mask_labels(dataset.target, 0.1, random_state=0))

# %%
# Views of a rotating object have few true neighbours, so a small k does best here.
_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), -1)
ax.semilogx(k_values, scores.T, "o-", label=[f"α = {alpha}" for alpha in alphas])
ax.set_xticks(k_values, k_values)
ax.minorticks_off()
ax.set(xlabel="k", ylabel="accuracy on hidden labels")
ax.legend()
plt.show()
