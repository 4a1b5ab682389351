"""Read the configuration and weights of a DINOv2 or SigLIP model, without torch."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._io.models import SIGLIP2, ModelFiles, build_load_error
from ..._utils.typing import FloatArray, IntArray
from ._preprocessing import ImagePreprocessor, read_preprocessor
from ._quantization import BLOCK_SIZE

if TYPE_CHECKING:
    from safetensors import safe_open

_WEIGHTS = "model.safetensors"
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
_TEXT_LENGTHS = {"siglip": 64, "clip": 77}
# The CRC-32 of the end of the weights file, for the two models in `PINNED_COMMITS`.
_PINNED_CHECKSUMS, _CHECKSUM_BYTES = (0x10CA492F, 0xFE227BF0), 2**20
# An ONNX graph is one protobuf message, of at most 2 GiB.
_MAX_PARAMETERS = 480_000_000


@dataclass(frozen=True)
class EncoderConfig:
    """The keys of config.json that describe an encoder, with SigLIP's defaults."""

    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    hidden_act: str = "gelu_pytorch_tanh"
    layer_norm_eps: float = 1e-6
    patch_size: int = 16
    max_position_embeddings: int = 64
    num_channels: int = 3
    qkv_bias: bool = True
    use_swiglu_ffn: bool = False
    vision_use_head: bool = True

    @property
    def is_supported(self) -> bool:
        """Whether `_transformer` can build this encoder."""
        return (
            self.hidden_act in ("gelu", "gelu_pytorch_tanh")
            and self.num_channels == 3
            and self.qkv_bias
            and self.vision_use_head
            and not self.use_swiglu_ffn
            and 12 * self.num_hidden_layers * self.hidden_size**2 < _MAX_PARAMETERS
        )

    def update(self, config: Mapping[str, Any]) -> Self:
        """Return a copy with the values that `config` has."""
        names = {field.name for field in fields(self)} & config.keys()
        return replace(self, **{name: config[name] for name in names})


class Checkpoint:
    """A model's config.json and, for one that `is_supported`, its weights."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        try:
            self._config = config = files.read_json("config.json")
            self.model_type: str = config["model_type"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise build_load_error(files.name, error) from error
        if self.model_type == "dinov2":
            defaults = EncoderConfig(hidden_act="gelu", patch_size=14)
            self.image_config = defaults.update(config)
        else:
            self.image_config = EncoderConfig().update(
                config.get("vision_config") or {}
            )

    @cached_property
    def preprocessor(self) -> ImagePreprocessor | None:
        """The preprocessing of a DINOv2 or SigLIP model, if it can be read directly."""
        is_known = self.model_type in ("dinov2", "siglip")
        return read_preprocessor(self.files) if is_known else None

    @property
    def is_supported(self) -> bool:
        """Whether ONNX Runtime can run the model. This downloads its weights if so."""
        return (
            set(self._config.get("architectures") or ())
            <= {"Dinov2Model", "SiglipModel"}
            and self.preprocessor is not None
            and self.image_config.is_supported
            and (self.model_type == "dinov2" or self.get_text_config().is_supported)
            and self.files.find_file(_WEIGHTS) is not None
        )

    @property
    def has_pinned_weights(self) -> bool:
        """Whether this is one of the two default models, under any name."""
        with self.files.fetch_file(_WEIGHTS).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES, 0))
            return zlib.crc32(file.read()) in _PINNED_CHECKSUMS

    @property
    def supports_int8(self) -> bool:
        return self.is_supported and self.image_config.hidden_size % BLOCK_SIZE == 0

    @property
    def has_text_encoder(self) -> bool:
        is_classifier = "Classification" in str(self._config.get("architectures"))
        return self.model_type in _TEXT_LENGTHS and not is_classifier

    def get_text_config(self) -> EncoderConfig:
        """Return the configuration of the text encoder; raise if there is none."""
        if not self.has_text_encoder:
            raise ValueError(
                f"model={self.files.name!r} has no supported text encoder. Pass a "
                f"SigLIP or CLIP model, such as model={SIGLIP2!r}."
            )
        defaults = EncoderConfig(max_position_embeddings=_TEXT_LENGTHS[self.model_type])
        return defaults.update(self._config.get("text_config") or {})

    def read_tensor(self, name: str) -> FloatArray:
        return self._weights.get_tensor(name).astype(np.float32, copy=False)

    def read_token_embeddings(self, token_ids: IntArray) -> FloatArray:
        """Read only these rows of the token table, which has 786 MB in SigLIP2."""
        table = self._weights.get_slice(_TOKEN_TABLE)
        return np.concatenate(
            [table[i : i + 1] for i in token_ids.tolist()], dtype=np.float32
        )

    @cached_property
    def _weights(self) -> "safe_open":
        import ml_dtypes  # noqa: F401 (it adds bfloat16 to NumPy)
        from safetensors import safe_open

        return safe_open(self.files.fetch_file(_WEIGHTS), "numpy")
