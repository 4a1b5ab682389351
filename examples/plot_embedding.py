"""
A pretrained embedding
======================

One object per class is labeled. Do its labels propagate to the class's other objects,
which differ in shape and colour? This example downloads an 88 MB model.
"""

# %%
import matplotlib.pyplot as plt

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import transductive_scores

dataset = ssg.datasets.make_turntable(n_views=8)
descriptors = {
    "colour": ssg.ColorHistogram(),
    "Gist": ssg.GistTransformer(),
    "DINOv2": ssg.PretrainedEmbedding(size=98),
}
scores = [
    100
    * transductive_scores(
        ssg.Pipeline([descriptor, ssg.AutoGraphClassifier()]),
        dataset.images,
        dataset.target,
        per_class=8,
        groups=dataset.objects,
    ).mean()
    for descriptor in descriptors.values()
]

# %%
# Colour separates objects, not classes. On these clean renderings Gist does as well
# as the embedding; on photographs it falls far behind.
_, ax = plt.subplots(figsize=(6, 2.4), layout="constrained")
ax.bar_label(ax.barh(list(descriptors), scores), fmt="%.1f", padding=3)
ax.set(xlabel="accuracy on the unlabeled objects, %", xlim=(0, 110))
ax.invert_yaxis()
plt.show()
