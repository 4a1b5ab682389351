"""
Combining descriptors
=====================

Colour and texture make different errors. What do they achieve together?
"""

# %%
# Label three patches of each photograph, and score on the others.
import matplotlib.pyplot as plt

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import transductive_scores

patches = ssg.datasets.load_photo_patches()
color, texture = ssg.ColorHistogram(4), ssg.TPLBPTransformer(size=64, cell_size=64)
views, classifier = [color, texture], ssg.LGCClassifier()
models = {
    "colour": ssg.Pipeline([color, ssg.RankKNNGraph(), classifier]),
    "texture": ssg.Pipeline([texture, ssg.RankKNNGraph(), classifier]),
    "#1, summed ranks": ssg.Pipeline(
        [ssg.CombinedGraph(views, None, "scores"), classifier]
    ),
    "#2, union of graphs": ssg.Pipeline([ssg.CombinedGraph(views), classifier]),
    "#3, mean of propagations": ssg.MultiGraphClassifier(views),
}
scores = [
    100 * transductive_scores(model, patches.images, patches.target, per_class=3).mean()
    for model in models.values()
]

# %%
# No descriptor is best on every collection, and so few labels cannot tell which one
# is. A combination avoids that choice.
_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
ax.bar_label(ax.barh(list(models), scores), fmt="%.1f", padding=3)
ax.set(xlabel="accuracy, %", xlim=(0, 112))
ax.invert_yaxis()
plt.show()
