"""Find the copies among a run's files, from signatures that are cached by content."""

import numpy as np

from .._io.cache import compute_key
from .._io.images import EncodedImage, check_images
from ..review import (
    ImageSignature,
    compute_signatures,
    find_conflicting_labels,
    find_copy_sets,
)
from ._files import ImageFiles


def describe_copies(files: ImageFiles) -> dict[str, object]:
    """Return the fields of `ExplorationResult` that follow from the pixels alone."""
    signatures = load_or_compute_signatures(files)
    return {
        "duplicate_groups": [rows.tolist() for rows in find_copy_sets(signatures)],
        "file_sizes": [signature.file_size for signature in signatures],
        "image_shapes": [signature.shape for signature in signatures],
    }


def add_conflicting_files(
    issue_indices: list[int], digests: list[str], given_classes: list[int]
) -> list[int]:
    """Put the identical files that have different labels before `issue_indices`.

    Their features need not be identical, as those from an .npz file.
    """
    codes = np.array(given_classes)
    labeled = np.flatnonzero(codes >= 0)
    is_conflict = find_conflicting_labels(np.array(digests)[labeled], codes[labeled])
    conflicts = set(labeled[is_conflict].tolist())
    indices = dict.fromkeys([*issue_indices, *sorted(conflicts)])
    return sorted(indices, key=lambda index: index not in conflicts)


def load_or_compute_signatures(files: ImageFiles) -> list[ImageSignature]:
    prefix, digests = compute_key("signature"), files.digests.values()
    entries = files.cache.get_many([prefix + digest for digest in digests])
    missing = [digest for digest in digests if prefix + digest not in entries]
    new_entries: dict[str, bytes] = {}
    try:
        for results in files.map_batches(missing, encode_signature, list, "Comparing"):
            new_entries |= {prefix + digest: data for digest, data in results.items()}
    finally:
        # One write takes at most half of the cache, so it spares the costlier vectors.
        files.cache.put(new_entries)
    entries |= new_entries
    return [ImageSignature.from_bytes(entries[prefix + digest]) for digest in digests]


def encode_signature(file: EncodedImage) -> bytes:
    return compute_signatures(check_images([file]))[0].to_bytes()
