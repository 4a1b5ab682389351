"""Duplicates among images, by their pixels.

At the level "copy", only the first step reads an image::

    signatures = compute_signatures(check_images(paths))  # _signature.py
    find_copy_sets(signatures)                            # _copies.py

So a stored signature stands in for a file that has changed or is gone::

    is_copy(ImageSignature.from_bytes(stored), signatures[0])

`find_copy_sets` takes pairs from ``_candidates.py`` to ``_verification.py``. The level
"object", in ``_objects.py``, then merges these sets.
"""

from ._copies import find_copy_sets, is_copy
from ._find import N_EMBEDDING_FEATURES, find_duplicates
from ._signature import ImageSignature, compute_signatures
