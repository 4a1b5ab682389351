"""The pixel signatures that keep a decision with a recompressed or resized file."""

import zlib
from contextlib import suppress

from .._io.digests import read_verified_bytes
from .._io.images import EncodedImage
from ..review import ImageSignature, is_copy
from ._copies import encode_signature
from ._files import ImageFiles


def compute_stored_signatures(files: ImageFiles) -> dict[str, bytes]:
    """Return the compressed signature of each decodable file, by digest."""
    signatures: dict[str, bytes] = {}
    digests = list(files.digests.values())
    for batch in files._replace(verbose=False).map_batches(
        digests, _compress, list, ""
    ):
        signatures |= batch
    return signatures


def is_stored_copy(stored: bytes, path: str, digest: str) -> bool:
    """Return whether the file is a copy of the image with a `stored` signature."""
    with suppress(OSError, ValueError):
        file = EncodedImage(path, read_verified_bytes(path, digest))
        pair = zlib.decompress(stored), encode_signature(file)
        return is_copy(*map(ImageSignature.from_bytes, pair))
    return False


def _compress(file: EncodedImage) -> bytes:
    return zlib.compress(encode_signature(file), 1)
