"""Generated copies of photographs, and generated documents that are not copies."""

import io
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

WORDS = "bolt", "cable", "filter", "gasket", "hinge", "lamp", "motor", "panel", "pump"


def encode_image(image: Image.Image, format: str = "JPEG", quality: int = 90) -> bytes:
    file = io.BytesIO()
    image.save(file, format, quality=quality)
    return file.getvalue()


def crop_image(image: Image.Image, *fractions: float) -> Image.Image:
    """Remove `fractions` of the image at the left, top, right and bottom."""
    left, top, right, bottom = np.rint(np.multiply(fractions, image.size * 2)).tolist()
    return image.crop((left, top, image.width - right, image.height - bottom))


def _crop_randomly(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Remove 5% at every side, at two adjacent sides, or half of that at every side."""
    options = [0.05] * 4, [0.05, 0.05, 0, 0], [0, 0, 0.05, 0.05], [0.025] * 4
    return crop_image(image, *options[rng.integers(len(options))])


def _shrink_image(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    filters = Image.Resampling
    options = filters.LANCZOS, filters.BICUBIC, filters.BILINEAR, filters.BOX
    size = max(image.width // 3, 1), max(image.height // 3, 1)
    return image.resize(size, options[rng.integers(len(options))])


# In the order in which they are combined.
EDITS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "cropped by 5%": _crop_randomly,
    "a third of the size": _shrink_image,
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "rotated by 90°": lambda image, _: image.rotate(90, expand=True),
    "JPEG quality 30": lambda image, _: image,
}


def make_copy(data: bytes, edits: Sequence[str], rng: np.random.Generator) -> bytes:
    """Return the file `data` after `edits`, which are keys of `EDITS`, as a JPEG."""
    if not edits:
        return data
    image = Image.open(io.BytesIO(data)).convert("RGB")
    for name, apply_edit in EDITS.items():
        if name in edits:
            image = apply_edit(image, rng)
    return encode_image(image, quality=30 if "JPEG quality 30" in edits else 85)


def make_invoice(rng: np.random.Generator, n_items: int = 8) -> Image.Image:
    """Return a page of one template, with random items and amounts."""
    page = Image.new("RGB", (620, 877), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    draw.rectangle((40, 40, 580, 100), "navy")
    draw.text((55, 52), "INVOICE", "white", ImageFont.load_default(32))
    draw.text((40, 130), f"Number {rng.integers(10**5, 10**6)}", "black", font)
    for y in range(200, 200 + 36 * n_items, 36):
        draw.text((40, y), " ".join(rng.choice(WORDS, 2)), "black", font)
        draw.text((500, y), f"{rng.uniform(100, 999):.2f}", "black", font)
        draw.line((40, y + 26, 580, y + 26), "gray")
    draw.text((40, 800), "Payable within 30 days. Thank you.", "black", font)
    return page


def make_mosaic(tiles: Sequence[Image.Image], rng: np.random.Generator) -> Image.Image:
    """Return four random `tiles`, of one size, as one image."""
    width, height = tiles[0].size
    mosaic = Image.new("RGB", (2 * width, 2 * height))
    for i, index in enumerate(rng.integers(len(tiles), size=4)):
        mosaic.paste(tiles[index], (i % 2 * width, i // 2 * height))
    return mosaic
