"""A directory's visual vocabulary: fitted as by `fit`, and reused as images are added.

Without reuse, one more image would change the vocabulary, and so every vector.
"""

import json
from collections.abc import Sequence

import numpy as np

from .._io.cache import compute_key
from .._io.images import EstimatedRange
from .._utils.parallel import Workers
from ..descriptors import BaseDescriptor
from ._extraction import PendingImage, RecordExtractor, join_raw_features
from ._files import ImageFiles


def load_or_fit_vocabularies(
    descriptors: Sequence[BaseDescriptor],
    files: ImageFiles,
    pixel_range: EstimatedRange | None,
) -> dict[str, PendingImage]:
    """Set each `vocabulary_`. Return, by digest, the raw features computed for that."""
    extractor = RecordExtractor(descriptors, pixel_range)
    pending: dict[str, PendingImage] = {}
    for j, steps in enumerate(extractor.all_steps):
        digests = list(files.digests.values())
        sample = [digests[i] for i in steps.select_training_indices(len(digests))]
        settings = str(descriptors[j].get_params())
        key = compute_key("vocabulary", settings, files.images.root.resolve())
        if not sample or _load_vocabulary(descriptors[j], key, len(sample), files):
            continue
        stages = extractor.decode_file, extractor.extract_raw_features
        for results in files.map_batches(sample, *stages, "Extracting a sample"):
            pending |= results
        if sample := [digest for digest in sample if digest in pending]:
            parts = [pending[digest].parts[j] for digest in sample]
            steps.fit_codebook(join_raw_features(parts), Workers(None))
            vocabulary = descriptors[j].vocabulary_
            header = json.dumps([sample, len(vocabulary)]).encode()
            files.cache.put({key: header + b"\n" + vocabulary.tobytes()})
        else:  # All of the sample has been skipped, so the next one is different.
            files.check_usable_count()
            return load_or_fit_vocabularies(descriptors, files, pixel_range)
    return pending


def _load_vocabulary(
    descriptor: BaseDescriptor, key: str, sample_size: int, files: ImageFiles
) -> bool:
    """Set `vocabulary_`, if over `sample_size` / 2 of its training images remain."""
    if (entry := files.cache.get(key)) is None:
        return False
    header, _, words = entry.partition(b"\n")
    sample, n_words = json.loads(header)
    present = set(files.digests.values())
    if 2 * sum(digest in present for digest in sample) <= sample_size:
        return False
    descriptor.vocabulary_ = np.frombuffer(words, np.uint8).reshape(n_words, -1)
    return True
