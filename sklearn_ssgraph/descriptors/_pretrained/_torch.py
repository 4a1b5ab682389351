"""The torch back end: any transformers vision model, on any device."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from PIL import Image

# In transformers 5.16 and 5.17, the top-level name requires torchvision.
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from ..._io.models import (
    ModelFiles,
    build_load_error,
    fetch_hub_commit,
    summarize_error,
)
from ..._utils.parallel import raise_if_cancelled, split_range
from ..._utils.typing import Array, FloatArray, IntArray
from ._checkpoint import Checkpoint
from ._devices import run_on_device
from ._preprocessing import ImagePreprocessor, read_crop_fraction

Result = TypeVar("Result")

# On a CPU, the activations of a batch with this many pixels stay in the cache.
_CPU_BATCH_PIXELS = 2**17
# A GPU is idle between its kernels unless a batch has about this many.
_GPU_BATCH_PIXELS = 2**23


class TorchBackend:
    """A `Backend`, with its image encoder on `device`, and its text encoder on CPU."""

    def __init__(
        self, checkpoint: Checkpoint, size: int | None, device: str, precision: str
    ) -> None:
        self._device, self._use_bfloat16 = device, precision == "bfloat16"
        name = checkpoint.files.name
        try:
            self._model = _load_model(checkpoint.files)
            default = _load_preprocessor(checkpoint)
        except Exception as error:  # Corrupt weights raise library-specific errors.
            raise build_load_error(name, error) from error
        self._encoder = getattr(self._model, "vision_model", self._model)
        self._projection = getattr(
            self._model, "visual_projection", torch.nn.Identity()
        )
        config = self._encoder.config
        stride = getattr(config, "patch_stride", getattr(config, "patch_size", 1))
        self.preprocessor = default.round_size(size, int(np.max(stride or 1)))
        max_pixels = _CPU_BATCH_PIXELS if device == "cpu" else _GPU_BATCH_PIXELS
        self.max_batch_size = max_pixels // self.preprocessor.size**2 or 1
        self._arguments = self._build_arguments(self.preprocessor.size != default.size)
        self._output_index, self.n_features = run_on_device(
            device, partial(self._select_output, name)
        )

    def embed_images(self, pixels: Array) -> FloatArray:
        def embed_batch(part: slice) -> FloatArray:
            return self._compute_outputs(pixels[part])[self._output_index].cpu().numpy()

        rows = []
        for part in split_range(len(pixels), self.max_batch_size):
            raise_if_cancelled()
            rows.append(run_on_device(self._device, partial(embed_batch, part)))
        return np.concatenate(rows)

    def embed_tokens(self, token_ids: IntArray) -> FloatArray:
        @torch.inference_mode()
        def embed_batch() -> FloatArray:
            output = self._model.get_text_features(torch.from_numpy(token_ids))
            return output.pooler_output.numpy()

        return run_on_device("cpu", embed_batch)

    def _build_arguments(self, is_resized: bool) -> dict[str, object]:
        parameters = inspect.signature(self._encoder.forward).parameters
        if is_resized and "interpolate_pos_encoding" in parameters:
            return {"interpolate_pos_encoding": True}
        return {}

    @torch.inference_mode()
    def _compute_outputs(self, pixels: Array) -> list[torch.Tensor]:
        """Return the possible embeddings of a batch, the preferred one first."""
        convert = partial(torch.as_tensor, device=self._device)
        batch = self.preprocessor.normalize_pixels(pixels, convert).contiguous()
        model_type, arguments = self._encoder.config.model_type, dict(self._arguments)
        if model_type == "vit_mae":  # Its default is a random order of the patches.
            n_patches = batch[0, 0].numel() // self._encoder.config.patch_size**2
            arguments["noise"] = torch.arange(n_patches, device=batch.device).expand(
                len(batch), -1
            )
        with torch.autocast(batch.device.type, torch.bfloat16, self._use_bfloat16):
            output = self._encoder(pixel_values=batch, **arguments)
            states = output["last_hidden_state"]
            outputs = [states.mean((2, 3) if states.ndim == 4 else 1)]
            # Most ViT checkpoints leave the pooler untrained, so use the class token.
            if model_type in ("vit", "deit"):
                outputs.insert(0, states[:, 0])
            elif "pooler_output" in output:
                outputs.insert(0, output["pooler_output"].flatten(1))
            return [x.float() for x in (self._projection(outputs[0]), *outputs)]

    def _select_output(self, name: str) -> tuple[int, int]:
        """Return the index and width of the first trained and deterministic output."""
        torch.nn.ModuleList([self._encoder, self._projection]).to(self._device)
        size = self.preprocessor.size
        image = self.preprocessor.resize_image(
            Image.radial_gradient("L").convert("RGB"), "stretch"
        )
        pixels = np.array([image])
        try:
            first, second = self._compute_outputs(pixels), self._compute_outputs(pixels)
        except Exception as error:  # Each architecture fails in its own way.
            raise ValueError(
                f"model={name!r} cannot embed an image at size={size}. Pass size=None "
                f"for its training size. Cause: {summarize_error(error)}"
            ) from error
        for index, pair in enumerate(zip(first, second, strict=True)):
            if torch.cosine_similarity(*pair) > 0.9999:  # False for NaN.
                return index, pair[0].shape[1]
        raise ValueError(
            f"model={name!r} gives random embeddings: its checkpoint lacks weights, or "
            "it draws random numbers. Pass another model."
        )


def _load_model(files: ModelFiles) -> Any:
    """Load a model. Weights that its checkpoint lacks are NaN, not random."""
    load = partial(
        transformers.AutoModel.from_pretrained,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    model, report = _load_offline_first(load, files)
    for key, parameter in model.named_parameters():
        # A constant initialisation, as of a layer norm, is not random.
        if key in report["missing_keys"] and parameter.min() < parameter.max():
            parameter.data.fill_(torch.nan)
    if model.config.model_type == "vit_mae":
        model.config.mask_ratio = 0.0
    return model.eval()


def _load_preprocessor(checkpoint: Checkpoint) -> ImagePreprocessor:
    """Measure the normalisation by probing, since a processor's class may alter it."""
    if checkpoint.preprocessor is not None:
        return checkpoint.preprocessor
    load = AutoImageProcessor.from_pretrained
    processor = _load_offline_first(load, checkpoint.files)
    black, white, red = (
        np.asarray(processor(Image.new("RGB", (64, 64), color))["pixel_values"][0])
        for color in ("black", "white", "red")
    )
    if black.ndim != 3:
        raise ValueError("Its input is not an image of a fixed size, as with NaFlex.")
    _, height, width = black.shape
    black, white, red = (x[:, height // 2, width // 2] for x in (black, white, red))
    settings = processor.to_dict()
    return ImagePreprocessor(
        height,
        read_crop_fraction(settings),
        settings.get("resample", Image.Resampling.BICUBIC),
        scale=(white - black) / np.float32(255),
        offset=black.copy(),  # torch rejects the negative stride of a BGR view.
        channel_order=(2, 1, 0) if red[0] == black[0] else (0, 1, 2),
        aspect_ratio=width / height,
    )


def _load_offline_first(load: Callable[..., Result], files: ModelFiles) -> Result:
    """Call a ``from_pretrained`` on the cached files, or else let it download them."""
    # No code from the model's repository is run.
    load = partial(load, files.name, revision=files.commit, trust_remote_code=False)
    try:
        return load(local_files_only=True)
    except OSError:
        if files.commit is None:
            raise
    # Only for "main" does transformers find the Hub's conversion of pickled weights.
    is_latest = fetch_hub_commit(files.name, "main") == files.commit
    return load(revision="main" if is_latest else files.commit)
