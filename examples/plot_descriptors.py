"""
What each descriptor encodes
============================

Which patches are a query's nearest neighbours under each descriptor? And which regions
do the keypoint detectors find?
"""

# %%
# The query is on the left. The colour histogram matches colours, gradients match the
# layout, and the bags of features match local structure at any position.
import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import sklearn_ssgraph as ssg

images = ssg.datasets.load_photo_patches().images[::2]
query_index = images.std(axis=3).std(axis=(1, 2)).argmax()  # Most varied in colour.
descriptors = {
    "colour": ssg.ColorHistogram(),
    "Gist": ssg.GistTransformer(size=64),
    "HOG": ssg.HOGTransformer(size=64),
    "PHOG": ssg.PHOGTransformer(size=64),
    "TPLBP": ssg.TPLBPTransformer(size=64, cell_size=32),
    "dense SIFT": ssg.DenseSIFTBoF(size=64),
    "C-SIFT": ssg.KeypointBoF("harris", "csift", n_words=200, size=64),
    "self-similarity": ssg.SelfSimilarityBoF(size=64),
}
_, axes = plt.subplots(len(descriptors), figsize=(7, 7), layout="constrained")
for ax, (name, descriptor) in zip(axes, descriptors.items(), strict=True):
    builder = ssg.KNNGraph(6).fit(descriptor.fit_transform(images))
    patches = images[[query_index, *builder.neighbors_[query_index]]]
    strip = np.pad(patches, [(0, 0), (0, 0), (2, 2), (0, 0)], constant_values=255)
    ax.imshow(np.hstack(strip))
    ax.set_ylabel(name, rotation=0, ha="right", va="center")
    ax.set(xticks=[], yticks=[], frame_on=False)

# %%
# Harris detects corners. The Hessian detects blobs, and affine adaptation fits each an
# ellipse, so that the same region is detected from another viewpoint.
photo, angles = data.astronaut()[:256, 100:356], np.linspace(0, 2 * np.pi, 40)
circle = [2 * np.cos(angles), 2 * np.sin(angles), np.ones(40)]
_, axes = plt.subplots(1, 2, figsize=(8, 4.2), layout="constrained")
for ax, detector in zip(axes, ["harris-laplace", "hessian"], strict=True):
    (frames,) = ssg.KeypointBoF(detector, size=256, sensitivity=0.6).detect([photo])
    ax.imshow(photo)
    ax.autoscale(False)
    ax.plot(*(frames @ circle).transpose(1, 2, 0), color="cyan", linewidth=0.7)
    ax.set(title=detector, xticks=[], yticks=[])
plt.show()
