"""The interface of a back end, and the choice of one for a model and its settings."""

import threading
from functools import lru_cache
from typing import NamedTuple, Protocol

from ..._io.models import ModelFiles, has_gpu_libraries
from ..._utils.typing import Array, FloatArray, IntArray
from ..._utils.warnings import warn
from ._checkpoint import Checkpoint
from ._preprocessing import ImagePreprocessor, TextTokenizer

PRECISIONS = "auto", "float32", "bfloat16", "int8"
_load_lock = threading.Lock()


class Backend(Protocol):
    """A loaded model. Its methods are thread-safe, and each call uses one core."""

    preprocessor: ImagePreprocessor
    n_features: int
    max_batch_size: int  # The number of images in one forward pass.

    def embed_images(self, pixels: Array) -> FloatArray:
        """Return a vector for each image from `preprocessor.read_images`."""

    def embed_tokens(self, token_ids: IntArray) -> FloatArray:
        """Return a vector for each row of `token_ids`, in the space of the images."""


class Runtime(NamedTuple):
    """How a model runs. No field is "auto" or None."""

    uses_torch: bool
    device: str
    precision: str


@lru_cache(maxsize=16)
def choose_runtime(files: ModelFiles, device: str | None, precision: str) -> Runtime:
    """Choose ONNX Runtime where it applies, and otherwise torch."""
    checkpoint = Checkpoint(files)
    if precision == "int8":
        if not (checkpoint.supports_int8 and device in (None, "cpu")):
            raise ValueError(
                "precision='int8' requires a DINOv2 or SigLIP model on the CPU, but "
                f"model={files.name!r} and device={device!r}. Pass precision='auto'."
            )
        return Runtime(False, "cpu", precision)
    if checkpoint.is_supported and precision != "bfloat16" and _is_cpu(device):
        # The accuracy of int8 has been measured only for the pinned models.
        use_int8 = precision == "auto" and checkpoint.has_pinned_weights
        return Runtime(False, "cpu", "int8" if use_int8 else "float32")
    try:
        from . import _torch  # noqa: F401
        from ._devices import has_bfloat16, resolve_device
    except ImportError as error:
        raise ImportError(
            f"model={files.name!r} with device={device!r} and precision={precision!r} "
            "requires torch and transformers. In the project's directory, run: "
            f"pip install '.[embeddings]'. Cause: {error}"
        ) from error
    device = resolve_device(device)
    if precision == "auto":
        precision = "bfloat16" if has_bfloat16(device) else "float32"
    return Runtime(True, device, precision)


def get_backend(files: ModelFiles, size: int | None, runtime: Runtime) -> Backend:
    """Return the model, which is cached outside the estimator and its pickle."""
    with _load_lock:
        return _load_backend(files, size, runtime)


@lru_cache(maxsize=1)
def load_tokenizer(files: ModelFiles) -> TextTokenizer:
    """Return the tokenizer; raise ValueError if the model has no text encoder."""
    length = Checkpoint(files).get_text_config().max_position_embeddings
    return TextTokenizer(files, length)


@lru_cache(maxsize=3)
def _load_backend(files: ModelFiles, size: int | None, runtime: Runtime) -> Backend:
    if runtime.uses_torch:
        from ._torch import TorchBackend

        return TorchBackend(Checkpoint(files), size, runtime.device, runtime.precision)
    from ._onnx import OnnxBackend

    return OnnxBackend(Checkpoint(files), size, runtime.precision)


def _is_cpu(device: str | None) -> bool:
    return device == "cpu" if device is not None else not _has_gpu()


def _has_gpu() -> bool:
    """Return whether torch sees a GPU. A build for the CPU alone is not imported."""
    if not has_gpu_libraries():
        return False
    try:
        from ._devices import resolve_device

        return resolve_device(None) != "cpu"
    except (ImportError, OSError, ValueError) as error:
        warn(f"Using the CPU, because torch or its GPU does not work: {error}")
        return False
