"""The inputs of a model: pixel tensors from images, and token ids from texts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from PIL import Image

from ..._io.images import ImageCollection, pad_pil_image, to_pil_image
from ..._io.models import ModelFiles, build_load_error
from ..._utils.typing import Array, FloatArray, IntArray
from ..._utils.warnings import warn

Tensor = TypeVar("Tensor", bound=Any)  # Of NumPy or torch.

_CROPS_BY_DEFAULT = {"BitImageProcessor": True, "SiglipImageProcessor": False}


class ImagePreprocessor(NamedTuple):
    """The resizing and normalisation with which a model was trained."""

    size: int  # The height of the model's input.
    crop_fraction: float  # Of the shorter side, in the mode "crop".
    resample: int
    scale: FloatArray  # Of each channel, from 8-bit values.
    offset: FloatArray
    channel_order: tuple[int, ...] = 0, 1, 2
    aspect_ratio: float = 1

    def round_size(self, size: int | None, stride: int) -> Self:
        """Set any `size`, rounded so that no pixel is left out of the patches."""
        return (
            self._replace(size=max(round(size / stride), 1) * stride) if size else self
        )

    def read_images(self, images: ImageCollection, mode: str) -> Array:
        """Decode and resize the images, to uint8 of shape (n, height, width, 3)."""
        pil_images = (to_pil_image(*item) for item in images.read(self.size))
        return np.array([self.resize_image(image, mode) for image in pil_images])

    def resize_image(self, image: Image.Image, mode: str) -> Array:
        """Return the 8-bit pixels of an RGB image, at the model's input size."""
        if mode == "pad":
            image = pad_pil_image(image, self.size)
        box = self._get_crop_box(*image.size) if mode == "crop" else None
        shape = round(self.size * self.aspect_ratio), self.size
        return np.asarray(image.resize(shape, self.resample, box))

    def normalize_pixels(
        self, pixels: Array, convert: Callable[[Array], Tensor]
    ) -> Tensor:
        """Map the output of `read_images` to a model's input: (n, 3, height, width).

        The arithmetic runs in the library and on the device that `convert` copies to.
        """
        planes = convert(pixels).swapaxes(1, 3).swapaxes(2, 3)[:, self.channel_order]
        scale, offset = (convert(x[:, None, None]) for x in (self.scale, self.offset))
        return planes * scale + offset

    def _get_crop_box(self, *shape: int) -> tuple[float, float, float, float]:
        """Map the centre crop of transformers, which resizes first, to the source."""
        lengths = np.array(shape)
        resized = lengths * round(self.size / self.crop_fraction) // lengths.min()
        start = (resized - self.size) // 2
        left, top = start * lengths / resized
        right, bottom = (start + self.size) * lengths / resized
        return left, top, right, bottom


def read_preprocessor(files: ModelFiles) -> ImagePreprocessor | None:
    """Read the image processor of DINOv2 or SigLIP, without transformers.

    Return None if that takes transformers: for another class, or for omitted settings.
    """
    has_own_file = files.find_file("preprocessor_config.json")
    try:
        if has_own_file:
            config = files.read_json("preprocessor_config.json")
        else:  # A processor of images and texts nests the settings.
            config = files.read_json("processor_config.json")["image_processor"]
        class_name = config["image_processor_type"].removesuffix("Fast")
        is_cropped = _CROPS_BY_DEFAULT[class_name.removesuffix("Pil")]
        config = {"do_center_crop": is_cropped} | config
        shape = config["crop_size" if config["do_center_crop"] else "size"]
        factor = config["rescale_factor"] if config["do_rescale"] else 1
        mean, std = (
            np.full(3, config[key] if config["do_normalize"] else neutral, np.float32)
            for key, neutral in (("image_mean", 0), ("image_std", 1))
        )
        if shape["height"] != shape["width"]:
            return None
        return ImagePreprocessor(
            shape["height"],
            read_crop_fraction(config),
            config["resample"],
            scale=factor / std,
            offset=-mean / std,
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def read_crop_fraction(config: Mapping[str, Any]) -> float:
    """Return the fraction of the shorter side that an image processor's crop keeps."""
    if config.get("do_center_crop") and config.get("crop_size"):
        return min(
            _get_side_length(config["crop_size"]) / _get_side_length(config["size"]), 1
        )
    return config.get("crop_pct") or 1


def _get_side_length(size: int | Mapping[str, int]) -> int:
    if isinstance(size, int):
        return size
    return size.get("shortest_edge") or size["height"]


class TextTokenizer:
    """A model's tokenizer, for lower-case texts that are padded to `length` tokens."""

    def __init__(self, files: ModelFiles, length: int) -> None:
        from tokenizers import Tokenizer

        try:
            tokenizer = Tokenizer.from_file(str(files.fetch_file("tokenizer.json")))
            padding = files.read_json("tokenizer_config.json")["pad_token"]
            padding = padding if isinstance(padding, str) else padding["content"]
            pad_id = tokenizer.token_to_id(padding)
            tokenizer.enable_padding(length=length, pad_id=pad_id, pad_token=padding)
        except Exception as error:  # The tokenizers library raises `Exception`.
            raise build_load_error(files.name, error) from error
        tokenizer.enable_truncation(length)
        tokenizer.encode_special_tokens = True  # "<pad>" in a text is only text.
        self._tokenizer, self._length = tokenizer, length

    def tokenize_texts(self, texts: Sequence[str]) -> IntArray:
        """Return the token ids, of shape (n_texts, length)."""
        # A text from a file name may contain lone surrogates.
        valid_texts = (text.encode(errors="replace").decode() for text in texts)
        encodings = [self._tokenizer.encode(text.lower()) for text in valid_texts]
        if truncated := [i for i, x in enumerate(encodings) if x.overflowing]:
            warn(
                f"texts[{truncated[0]}] is truncated to the model's limit of "
                f"{self._length} tokens. Shorten it."
            )
        return np.array([encoding.ids for encoding in encodings], np.int64)
