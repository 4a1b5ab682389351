"""
Quick start
===========

How many images can be classified from three labels per class? The data set has 648
views of toys on a turntable.
"""

# %%
# Hide all labels but three of each class. ``-1`` stands for unlabeled.
import matplotlib.pyplot as plt
import numpy as np

from sklearn_ssgraph import GistTransformer, LGCClassifier, Pipeline, RankKNNGraph
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.model_selection import mask_labels

dataset = make_turntable()
y = mask_labels(dataset.target, per_class=3, random_state=0)


def show_images(indices, labels, title):
    figure, axes = plt.subplots(2, 9, figsize=(9, 2.9), layout="constrained")
    figure.suptitle(title)
    for ax, index in zip(axes.flat, indices, strict=True):
        color = "black" if labels[index] == dataset.target[index] else "tab:red"
        ax.set_title(dataset.target_names[labels[index]], color=color, fontsize=10)
        ax.imshow(dataset.images[index])
        ax.axis("off")


show_images(np.flatnonzero(y != -1), y, "The given labels")

# %%
# Extract descriptors, build a neighbour graph, and propagate the labels over it.
model = Pipeline([GistTransformer(), RankKNNGraph(k=10), LGCClassifier()])
model.fit(dataset.images, y)

unlabeled = np.flatnonzero(y == -1)
is_correct = model.transduction_ == dataset.target
print(f"Accuracy on {len(unlabeled)} hidden labels: {is_correct[unlabeled].mean():.1%}")
sample = np.random.default_rng(0).choice(unlabeled, 18, replace=False)
show_images(sample, model.transduction_, "Propagated labels (errors in red)")

# %%
# ``confidence_`` tells where to look for errors, and what to label next.
by_confidence = unlabeled[np.argsort(model.confidence_[unlabeled])]
for name, half in zip(("less", "more"), np.array_split(by_confidence, 2), strict=True):
    print(f"The {name} confident half is {is_correct[half].mean():.1%} correct")
show_images(by_confidence[:18], model.transduction_, "The least confident")
plt.show()
