"""The ONNX Runtime back end: DINOv2 and SigLIP on the CPU."""

import os
import threading
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from ..._io.cache import Cache, compute_key
from ..._io.models import build_load_error
from ..._utils.parallel import raise_if_cancelled
from ..._utils.typing import Array, FloatArray, IntArray
from ..._utils.warnings import warn
from ._checkpoint import Checkpoint

# From its import on, ONNX Runtime would send usage data to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()  # Older versions ignore the variable.

# The code that builds a graph is part of its cache key.
_BUILDER_FILES = (
    "_architectures.py",
    "_checkpoint.py",
    "_quantization.py",
    "_transformer.py",
)


class OnnxBackend:
    """A `Backend`, which runs one image or text at a time on the calling thread."""

    max_batch_size = 1  # Larger tasks would only leave threads idle at the end.

    def __init__(
        self, checkpoint: Checkpoint, size: int | None, precision: str
    ) -> None:
        self._checkpoint, self._precision = checkpoint, precision
        assert checkpoint.preprocessor is not None  # `is_supported` requires it.
        patch_size = checkpoint.image_config.patch_size
        self.preprocessor = checkpoint.preprocessor.round_size(size, patch_size)
        self.n_features = checkpoint.image_config.hidden_size
        self._image_session = self._create_session(self.preprocessor.size)
        self._text_session: onnxruntime.InferenceSession | None = None
        self._text_lock = threading.Lock()

    def embed_images(self, pixels: Array) -> FloatArray:
        inputs = self.preprocessor.normalize_pixels(pixels, np.asarray)
        return _run_session(self._image_session, inputs)

    def embed_tokens(self, token_ids: IntArray) -> FloatArray:
        with self._text_lock:
            self._text_session = self._text_session or self._create_session(None)
        inputs = map(self._checkpoint.read_token_embeddings, token_ids)
        return _run_session(self._text_session, inputs)

    def _create_session(self, size: int | None) -> onnxruntime.InferenceSession:
        """Load the graph for images of `size` or, for None, for texts."""
        code = [Path(__file__).with_name(name).read_bytes() for name in _BUILDER_FILES]
        key = compute_key(code, self._checkpoint.files, size, self._precision)
        with closing(Cache(None, warn)) as cache:
            if (graph := cache.get(key)) is None:
                graph = self._build_graph(size)
                cache.put({key: graph})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def _build_graph(self, size: int | None) -> bytes:
        from . import _architectures

        checkpoint, precision = self._checkpoint, self._precision
        try:
            if size is None:
                return _architectures.build_siglip_text_graph(checkpoint, precision)
            if checkpoint.model_type == "siglip":
                return _architectures.build_siglip_graph(checkpoint, size, precision)
            return _architectures.build_dinov2_graph(checkpoint, size, precision)
        except Exception as error:  # Corrupt weights raise library-specific errors.
            raise build_load_error(checkpoint.files.name, error) from error


def _run_session(
    session: onnxruntime.InferenceSession, inputs: Iterable[FloatArray]
) -> FloatArray:
    rows = []
    for sample in inputs:
        raise_if_cancelled()
        rows += session.run(None, {"input": sample[None]})
    return np.concatenate(rows)
