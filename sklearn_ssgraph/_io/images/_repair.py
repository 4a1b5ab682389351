"""Lossless repairs of files that hold every pixel, but that Pillow rejects."""

import io
import struct

from PIL import Image

JPEG_SIGNATURE = b"\xff\xd8\xff"
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END_OF_IMAGE = b"\xff\xd9"
_PNG_METADATA_CHUNKS = b"iCCP", b"iTXt", b"tEXt", b"zTXt"


def append_jpeg_end_marker(data: bytes) -> bytes:
    """Return `data` with an EOI marker. Raise OSError if it lacks more than that.

    libjpeg decodes a truncated scan without an error once the marker follows. So the
    file is decoded with two different paddings, which only a complete scan ignores.
    """
    data = data.removesuffix(_END_OF_IMAGE[:1])
    decoded = []
    for filler in b"\x00" * 64, b"\xa5" * 64:
        # The restart markers expose a scan that ends between two restart intervals.
        restarts = b"".join(bytes([0xFF, 0xD0 + i]) + filler for i in range(8))
        with Image.open(io.BytesIO(data + filler + restarts + _END_OF_IMAGE)) as image:
            decoded.append(image.tobytes())
    if decoded[0] != decoded[1]:
        raise OSError("image file is truncated")
    return data + _END_OF_IMAGE


def remove_png_metadata(data: bytes) -> bytes:
    """Return `data` without text and ICC chunks, whose size Pillow limits to 1 MB."""
    parts, offset = [PNG_SIGNATURE], len(PNG_SIGNATURE)
    while offset + 8 <= len(data):
        length, chunk_type = struct.unpack_from(">I4s", data, offset)
        end = offset + length + 12  # With the length, the type and the checksum.
        if chunk_type not in _PNG_METADATA_CHUNKS:
            parts.append(data[offset:end])
        if chunk_type == b"IEND" or not chunk_type.isalpha():
            break
        offset = end
    return b"".join(parts)
