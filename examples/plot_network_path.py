"""
From one pose to another
========================

How does one image turn into another? Their shortest path in the neighbour graph takes
small steps, and ``coordinates_``, a Laplacian eigenmap, recovers the viewing angle.
"""

# %%
import matplotlib.pyplot as plt

from sklearn_ssgraph import SimilarityNetwork
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.plotting import PathDisplay

dataset = make_turntable(4, n_objects=1, n_views=48, size=96)
is_duck = dataset.target_names[dataset.target] == "duck"
images, angles = dataset.images[is_duck], dataset.angles[is_duck]

network = SimilarityNetwork().fit(images)
PathDisplay.from_estimator(network, images, 0, 15, n_columns=8)

# %%
# The true angles colour the points; they were not passed to ``fit``.
figure, ax = plt.subplots(figsize=(5, 4), layout="constrained")
points = ax.scatter(*network.coordinates_.T, c=angles, cmap="hsv", vmin=0, vmax=360)
figure.colorbar(points, label="true angle, in degrees")
ax.set(aspect="equal", title="coordinates_")
plt.show()
