"""
Labels from class names
=======================

How many images can be classified before any of them has a label? This example downloads
a model of 1.5 GB, so the manual shows it without running it.
"""

# %%
# The names alone label every image, although these have only 32 pixels a side.
import matplotlib.pyplot as plt
import numpy as np

from sklearn_ssgraph import ZeroShotGraphClassifier, review
from sklearn_ssgraph.datasets import make_turntable

dataset = make_turntable(n_views=5, size=32)
y_true = dataset.target_names[dataset.target]
model = ZeroShotGraphClassifier(dataset.target_names.tolist()).fit(dataset.images)
labels_from_names = model.transduction_.copy()
print(f"Names alone: {np.mean(labels_from_names == y_true):.0%} correct")

# %%
# The suggestions are the images that the names leave unclear. Wrong labels are red.
suggested = review.suggest_labels(model, 12)
_, axes = plt.subplots(2, 6, figsize=(8, 3.6), layout="constrained")
for ax, index in zip(axes.flat, suggested, strict=True):
    label = labels_from_names[index]
    color = "black" if label == y_true[index] else "tab:red"
    ax.set_title(f"{label}, {model.confidence_[index]:.0%}", color=color, fontsize=10)
    ax.imshow(dataset.images[index])
    ax.axis("off")

# %%
# Label those. ``relabel`` combines the labels with the names, and embeds nothing again.
y = np.full(len(y_true), None)
y[suggested] = y_true[suggested]
model.relabel(y)
for title, labels in ("Before", labels_from_names), ("After", model.transduction_):
    accuracy = np.delete(labels == y_true, suggested).mean()
    print(f"{title} {len(suggested)} labels: {accuracy:.0%} of the others correct")
plt.show()

# %%
# These shapes need no label. With photographs or vague names, the suggested labels
# matter more; :doc:`/names` has the figures. For a directory, the command is:
#
# .. code-block:: sh
#
#    ssgraph label toys/ --classes airplane,car,dog,duck,fish,teapot
