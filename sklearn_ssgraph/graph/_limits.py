"""Size limits of a graph, which are checked before memory is allocated."""

from .._neighbors import MAX_SAMPLES
from .._utils.validation import check_limit, count_samples

# Sparse features are indexed by column, however few columns are in use.
MAX_FEATURES = 2**27
# The entries of all neighbour lists together; each takes at least 8 bytes.
MAX_LIST_ENTRIES = 2 * 10**9
# The approximate search keeps only a sample of each sample's `depth` ranks.
MAX_RANK_ENTRIES = 2 * 10**10
# The pairs of images whose local features are matched.
MAX_PAIRS = 10**8


def check_size(X: object) -> None:
    """Check the numbers of samples and features, without reading `X`."""
    hint = "Fit on a subset, and predict the rest in batches."
    check_limit("X has", count_samples(X) or 0, MAX_SAMPLES, "samples", hint)
    if hasattr(X, "shape") and len(X.shape) == 2:
        hint = "Drop the unused columns."
        check_limit("X has", X.shape[1], MAX_FEATURES, "features", hint)


def check_list_size(
    name: str, length: int, n_samples: int, limit: int = MAX_LIST_ENTRIES
) -> None:
    """Check the total size of lists whose `length` the parameter `name` sets."""
    cause = f"{n_samples:,} samples with {name}={length} need"
    hint = f"Lower {name}, or pass fewer samples at a time."
    check_limit(cause, n_samples * length, limit, "list entries", hint)


def check_pair_count(n_images: int, n_pairs: int) -> None:
    """Check the number of image pairs to match."""
    hint = "Use algorithm='auto' and a small k, or pass fewer images at a time."
    check_limit(f"{n_images:,} images need", n_pairs, MAX_PAIRS, "matched pairs", hint)
