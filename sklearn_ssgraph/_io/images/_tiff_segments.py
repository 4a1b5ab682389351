"""Decode the deep TIFF pages for which tifffile would need the package imagecodecs.

Those have LZW or Zstandard compression, the floating-point predictor, or packed
samples. Pillow's libtiff has the codecs, but Pillow lacks most deep sample layouts. So
it decompresses each strip or tile as an 8-bit greyscale image.
"""

import io
import struct
from itertools import product

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, PREDICTOR, TiffPage

from ..._utils.typing import Array
from ._limits import check_image_size


def decode_segments(page: TiffPage) -> Array:
    """Return the samples of `page`, with the axes plane, row, column and sample."""
    n_planes, _, height, width, n_samples = page.shaped
    n_rows = page.tilelength or min(page.rowsperstrip, height)
    n_columns = page.tilewidth or width
    check_image_size(n_columns, n_rows)
    row_size = -(-n_columns * n_samples * page.bitspersample // 8)
    samples = np.empty((n_planes, height, width, n_samples), page.dtype)
    origins = product(
        range(n_planes), range(0, height, n_rows), range(0, width, n_columns)
    )
    segments = zip(origins, page.dataoffsets, page.databytecounts, strict=True)
    file = page.parent.filehandle
    for (plane, top, left), offset, byte_count in segments:
        target = samples[plane, top : top + n_rows, left : left + n_columns]
        file.seek(offset)
        data = file.read(min(byte_count, file.size))
        rows = _decompress_rows(data, page.compression, len(target), row_size)
        target[:] = _unpack_rows(rows, page, n_columns)[:, : target.shape[1]]
    return samples


def _decompress_rows(data: bytes, codec: int, n_rows: int, row_size: int) -> Array:
    """Return the bytes of one segment, by wrapping it in a TIFF with a single strip."""
    if codec == COMPRESSION.NONE:
        return np.frombuffer(data, np.uint8, n_rows * row_size).reshape(n_rows, -1)
    tags = {
        256: row_size,  # ImageWidth
        257: n_rows,  # ImageLength
        258: 8,  # BitsPerSample
        259: codec,  # Compression
        262: 1,  # PhotometricInterpretation
        273: 8 + 2 + 7 * 12 + 4,  # StripOffsets: the size of the header and the IFD.
        279: len(data),  # StripByteCounts
    }
    header = struct.pack("<4sIH", b"II*\0", 8, len(tags))
    entries = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    with Image.open(io.BytesIO(b"".join([header, *entries, bytes(4), data]))) as image:
        return np.asarray(image)


def _unpack_rows(rows: Array, page: TiffPage, n_columns: int) -> Array:
    """Convert bytes to the shape (rows, columns, samples), and undo the predictor."""
    dtype, n_bits, n_samples = np.dtype(page.dtype), page.bitspersample, page.shaped[4]
    shape = len(rows), n_columns, n_samples
    if page.predictor == PREDICTOR.FLOATINGPOINT:  # Differenced big-endian byte planes.
        planes = rows.reshape(len(rows), -1, n_samples).cumsum(1, np.uint8)
        values = planes.reshape(len(rows), dtype.itemsize, -1).swapaxes(1, 2).copy()
        return values.view(dtype.newbyteorder(">")).reshape(shape)
    if n_bits == 8 * dtype.itemsize:
        values = rows.view(f"{page.parent.byteorder}u{dtype.itemsize}").reshape(shape)
    elif dtype.kind == "u":
        bits = np.unpackbits(rows, 1, n_columns * n_samples * n_bits)
        weights = (1 << np.arange(n_bits)[::-1]).astype(dtype)
        values = bits.reshape(*shape, n_bits) @ weights
    else:
        raise ValueError(f"it is a TIFF with {n_bits}-bit signed or float samples")
    unsigned = np.dtype(f"u{dtype.itemsize}")
    if page.predictor == PREDICTOR.HORIZONTAL:
        values = values.cumsum(1, unsigned)
    return values.astype(unsigned, copy=False).view(dtype)
