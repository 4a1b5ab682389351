"""
Hubs, before and after ranking
==============================

In high dimensions a few samples, the hubs, are near to almost all others, and
propagate their labels everywhere. Does a rank graph remove them?
"""

# %%
# Count how often each image patch is a neighbour. This in-degree averages k = 10.
import matplotlib.pyplot as plt
import numpy as np

import sklearn_ssgraph as ssg
from sklearn_ssgraph.metrics import hubness, neighbor_accuracy

patches = ssg.datasets.load_photo_patches()
X = ssg.HOGTransformer(size=64).fit_transform(patches.images)

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, builder in ("distance", ssg.KNNGraph()), ("rank", ssg.RankKNNGraph()):
    graph = builder.set_params(connect=False).fit_transform(X)
    accuracy = neighbor_accuracy(graph, patches.target)
    in_degrees = np.bincount(builder.neighbors_.ravel(), minlength=len(X))
    label = f"by {name}: hubness {hubness(graph):.1f}, {accuracy:.0%} of edges correct"
    ax.plot(np.sort(in_degrees)[::-1], label=label)
ax.set(xlabel="patches, by decreasing in-degree", ylabel="in-degree")
ax.legend()
plt.show()

# %%
# A hub has nearer neighbours of its own, so it ranks most of its reverse neighbours
# low. Summing both ranks distributes the edges more evenly.
