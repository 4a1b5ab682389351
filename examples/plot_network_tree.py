"""
A branch for each class
=======================

Can a collection be clustered without any label? Connect images whose local features
match geometrically, and draw the spanning tree of the strongest edges.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.metrics.cluster import contingency_matrix

from sklearn_ssgraph import SimilarityNetwork
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.plotting import TreeDisplay

dataset = make_turntable(4, n_objects=1, n_views=48, size=96)
network = SimilarityNetwork().fit(dataset.images)
TreeDisplay.from_estimator(network, dataset.images)
plt.show()

# %%
# Colours are ``groups_``, whose number is inferred. In the contingency matrix, rows are
# the true classes and columns the groups.
print(contingency_matrix(dataset.target, network.groups_))

# %%
# A higher ``resolution`` splits each object into ranges of poses.
network.set_params(resolution=4).fit(dataset.images)
print(contingency_matrix(dataset.target, network.groups_))
