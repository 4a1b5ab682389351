"""Bag of features: a k-means codebook of local descriptors, and word histograms."""

from abc import abstractmethod
from copy import copy

import numpy as np
from scipy import sparse

from .._kernels.simd import SQUARED
from .._neighbors import CentroidIndex, fit_kmeans
from .._utils.parallel import Workers
from .._utils.typing import IntArray, Matrix, Seed
from .._utils.validation import check_generator, check_integer
from ._base import BaseDescriptor
from ._extraction import RawFeatures
from ._pyramid import MAX_LEVELS, compute_cell_weights, compute_pyramid_histograms

# k-means runs on a sample of local descriptors, which grows with the vocabulary.
MIN_SAMPLE_SIZE = 100_000
SAMPLES_PER_WORD = 50
MIN_TRAINING_IMAGES = 500
# The local descriptors of all training images are in memory at the same time.
MAX_TRAINING_DESCRIPTORS = 8_000_000
N_ITERATIONS = 10  # Of k-means.
# A larger vocabulary gives sparse output.
MAX_DENSE_WORDS = 1000
MAX_WORDS = 100_000


def fit_vocabulary(
    sample: IntArray, n_words: int, rng: np.random.Generator, workers: Workers
) -> IntArray:
    """Cluster uint8 descriptors. The last word is zero, for those without contrast."""
    words = np.zeros((n_words, sample.shape[1]), np.uint8)
    sample = sample[sample.any(axis=1)]
    n_clusters = n_words - 1
    distinct = {}
    for row in sample:
        distinct[row.tobytes()] = row
        if len(distinct) > n_clusters:
            break
    if 0 < len(distinct) <= n_clusters:  # k-means is slow on exact duplicates.
        words[:-1] = np.resize(list(distinct.values()), words[:-1].shape)
    elif distinct and n_clusters:
        words[:-1] = fit_kmeans(sample, n_clusters, SQUARED, N_ITERATIONS, rng, workers)
    return words


class BaseBoF(BaseDescriptor):
    """Quantize local descriptors to visual words, and count them in a spatial pyramid.

    A subclass's `_extract_batch` returns the `LocalFeatures` of each image.
    """

    n_words: int
    levels: int
    random_state: Seed
    _requires_fit = True
    _typical_descriptor_count = 1000  # Per image.

    @abstractmethod
    def _estimate_descriptor_count(self) -> int:
        """Estimate the number of local descriptors in a fully textured image."""

    def _check_parameters(self) -> None:
        check_integer("n_words", self.n_words, high=MAX_WORDS)
        check_integer("levels", self.levels, high=MAX_LEVELS)
        check_generator(copy(self.random_state))  # The check advances a RandomState.

    def _check_memory_limits(self) -> None:
        n_features = self.n_words * len(compute_cell_weights(self.levels))
        self._check_limit(n_features, "features", "n_words", "levels")

    def _get_sample_size(self) -> int:
        return max(MIN_SAMPLE_SIZE, SAMPLES_PER_WORD * self.n_words)

    def _select_training_indices(self, n_images: int) -> IntArray:
        n_needed = self._get_sample_size() // self._typical_descriptor_count
        n_allowed = MAX_TRAINING_DESCRIPTORS // self._estimate_descriptor_count()
        count = min(max(MIN_TRAINING_IMAGES, n_needed), n_allowed)
        return np.sort(check_generator(self.random_state).permutation(n_images)[:count])

    def _fit_codebook(self, raw_features: RawFeatures, workers: Workers) -> IntArray:
        rng = check_generator(self.random_state)
        per_image = [descriptors for _, descriptors in raw_features]
        fraction = self._get_sample_size() / max(sum(map(len, per_image)), 1)
        sample = [rows[rng.random(len(rows)) < fraction] for rows in per_image]
        return fit_vocabulary(np.vstack(sample), self.n_words, rng, workers)

    def _encode_features(self, raw_features: RawFeatures) -> Matrix:
        expected_shape = self.n_words, raw_features[0][1].shape[1]
        if self.vocabulary_.shape != expected_shape:
            raise ValueError(
                f"vocabulary_ has shape {self.vocabulary_.shape}, but the parameters "
                f"now require {expected_shape}. Call fit again after set_params."
            )
        index = CentroidIndex(self.vocabulary_, SQUARED)
        weights = compute_cell_weights(self.levels)
        bags = np.empty((len(raw_features), len(weights), self.n_words), np.float32)
        for bag, (keypoints, descriptors) in zip(bags, raw_features, strict=True):
            if len(keypoints):
                words = index.assign(descriptors, Workers())
            else:  # A zero row would be a hub: nearer to images than their neighbours.
                keypoints, words = np.zeros((1, 2)), np.array([self.n_words - 1])
            counts = compute_pyramid_histograms(
                words, keypoints / self.size, self.n_words, self.levels
            )
            bag[:] = counts * (weights / len(keypoints))
        rows = bags.reshape(len(bags), -1)
        return sparse.csr_array(rows) if self.n_words > MAX_DENSE_WORDS else rows
