"""Sets of copies, by leader clustering of verified pairs.

Each image joins the best-matching leader, or becomes one. Unlike connected components,
this forms no chains: neither through the frames of a slow video, nor through a small
copy that resembles two different originals.
"""

from collections.abc import Sequence

import numpy as np

from ..._utils.sparse import list_repeated_groups
from ..._utils.typing import IntArray
from ._candidates import generate_candidates
from ._signature import ImageSignature
from ._verification import verify_candidates


def find_copy_sets(signatures: Sequence[ImageSignature]) -> list[IntArray]:
    """Return what `find_duplicates` returns at the level "copy"."""
    return list_repeated_groups(assign_leaders(signatures))


def is_copy(first: ImageSignature, second: ImageSignature) -> bool:
    """Return whether two images are copies of one photograph, in either order."""
    return bool(find_copy_sets([first, second]))


def assign_leaders(signatures: Sequence[ImageSignature]) -> IntArray:
    """Return, for each image, the index of the image that it was verified against.

    That is the member of its set with the most pixels, and then the largest file.
    """
    digests = [signature.compute_digest() for signature in signatures]

    def get_priority(index: int) -> tuple[int, int, bytes]:
        (height, width), size = signatures[index].shape, signatures[index].file_size
        return -height * width, -size, digests[index]

    first_indices: dict[bytes, int] = {}
    for index in sorted(range(len(signatures)), key=get_priority):
        first_indices.setdefault(digests[index], index)
    unique_indices = np.array(list(first_indices.values()), np.intp)
    leaders = np.empty(len(signatures), np.intp)
    unique_leaders = _cluster_in_order([signatures[i] for i in unique_indices])
    leaders[unique_indices] = unique_indices[unique_leaders]
    return leaders[[first_indices[digest] for digest in digests]]


def _cluster_in_order(signatures: Sequence[ImageSignature]) -> IntArray:
    leaders, is_leader = np.arange(len(signatures)), np.ones(len(signatures), bool)
    candidates = generate_candidates(signatures, is_leader)
    for i, (indices, orientations) in enumerate(candidates):
        if len(indices):
            others = [signatures[j] for j in indices]
            differences = verify_candidates(signatures[i], others, orientations)
            if differences.min() <= 1:
                leaders[i], is_leader[i] = indices[differences.argmin()], False
    return leaders
