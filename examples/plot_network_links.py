"""
The strongest edges share a pose
================================

What does structural similarity measure? Local features must match under one similarity
transform, fitted by RANSAC. So an image's nearest neighbours have its pose.
"""

# %%
import matplotlib.pyplot as plt
from skimage import data, transform

from sklearn_ssgraph import SimilarityNetwork
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.plotting import MatchDisplay, NeighborsDisplay

dataset = make_turntable(3, n_objects=5, n_views=8, size=96)
network = SimilarityNetwork().fit(dataset.images)
NeighborsDisplay.from_estimator(network, dataset.images, [1, 43, 87], n=4)

# %%
# One pair in detail. Dots are the inliers, and the outline is the first image under the
# estimated transform.
photo = data.astronaut()
motion = transform.SimilarityTransform(scale=0.85, rotation=0.17, translation=(85, 0))
MatchDisplay.from_images(photo, transform.warp(photo, motion.inverse))
plt.show()
