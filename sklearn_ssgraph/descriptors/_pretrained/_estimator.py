"""Image and text embeddings from a pretrained model."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Self

import numpy as np

from ..._io.images import MAX_SIZE, ImageCollection
from ..._io.models import DINOV2, ModelFiles, ModelLoadError, resolve_model
from ..._utils.parallel import split_range
from ..._utils.typing import Array, FloatArray, StrPath
from ..._utils.validation import (
    check_integer,
    check_option,
    check_workers,
    raise_invalid_parameter,
)
from .._base import BaseDescriptor
from ._backend import (
    PRECISIONS,
    Backend,
    Runtime,
    choose_runtime,
    get_backend,
    load_tokenizer,
)
from ._checkpoint import Checkpoint
from ._decoding import read_in_processes

MIN_SIZE = 32
_TEXT_BATCH_SIZE = 4


class PretrainedEmbedding(BaseDescriptor):
    """The L2-normalised embedding of an image by a pretrained vision model.

    On photographs this is far more accurate than any classic descriptor, and slower.
    DINOv2 and SigLIP2 run on ONNX Runtime. Other models, bfloat16 and GPUs require the
    extra ``embeddings``. Only safetensors weights are loaded, and no code from a
    model's repository is run. Read more in :doc:`/embeddings`.

    Parameters
    ----------
    model : str or path-like, default="facebook/dinov2-small"
        The name of a vision model on Hugging Face, which is downloaded once, or a
        directory with its files. "google/siglip2-base-patch16-224" also encodes text.
    revision : str, default=None
        A commit hash, tag or branch of a model on Hugging Face. By default a pinned
        commit for the two models above, and otherwise "main". A tag or branch that was
        downloaded before keeps its cached commit.
    size : int, default=None
        Side length of the model's square input, which is rounded to a multiple of its
        patch size. By default its training size. Time is quadratic in `size`.
    resize_mode : {"stretch", "pad", "crop"}, default="stretch"
        "stretch" and "pad" give the whole image to the model. "crop" takes the central
        square, less any margin that the model's own preprocessing trims.
    device : str, default=None
        "cpu" or a torch device. By default a GPU if torch is installed and sees one.
    precision : {"auto", "float32", "bfloat16", "int8"}, default="auto"
        "auto" is int8 for the two models above on a CPU. With torch, it is bfloat16 if
        the device supports that natively. Otherwise it is float32.
    image_shape : tuple of int, default=None
        Shape of one image, if `X` holds flattened images as rows.
    pixel_range : tuple of (float, float), default=None
        Pixel values of black and white. By default `fit` learns them
        for images that are not 8-bit.
    n_jobs : int, default=None
        Number of threads and, with a GPU, of processes that decode files. By default
        all usable cores, or one in a joblib worker.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    pixel_range_ : tuple of (float, float) or None
        `pixel_range`, or the range that `fit` learned; None for 8-bit images.

    References
    ----------
    M. Oquab et al., "DINOv2: learning robust visual features without supervision",
    TMLR 2024.

    M. Tschannen et al., "SigLIP 2: multilingual vision-language encoders with improved
    semantic understanding, localization, and dense features", 2025.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_ssgraph import PretrainedEmbedding
    >>> embedding = PretrainedEmbedding()
    >>> embedding.fit_transform([data.chelsea()]).shape  # doctest: +SKIP
    (1, 384)
    """

    # These exist only on a validated copy.
    _files: ModelFiles
    _n_decoders: int

    def __init__(
        self,
        model: StrPath = DINOV2,
        *,
        revision: str | None = None,
        size: int | None = None,
        resize_mode: str = "stretch",
        device: str | None = None,
        precision: str = "auto",
        image_shape: tuple[int, ...] | None = None,
        pixel_range: tuple[float, float] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(size, image_shape, pixel_range, n_jobs, verbose)  # type: ignore[arg-type]
        self.model = model
        self.revision = revision
        self.resize_mode = resize_mode
        self.device = device
        self.precision = precision

    def encode_text(self, texts: Iterable[str]) -> FloatArray:
        """Embed texts in the space of the images. This needs no `fit`.

        Parameters
        ----------
        texts : iterable of n_texts str
            Such as ``["a photo of a cat"]``. Letter case is ignored. A text is
            truncated, with a warning, to the model's limit: 64 tokens for SigLIP2.

        Returns
        -------
        vectors : ndarray of shape (n_texts, n_features), float32
            Unit vectors, whose dot product with an image's is their cosine similarity.
        """
        validated: Self = self._copy_and_validate()
        items = [] if isinstance(texts, str) or not np.iterable(texts) else list(texts)
        if not (items and all(isinstance(text, str) for text in items)):
            raise_invalid_parameter("texts", texts, "a non-empty list of strings")
        token_ids = load_tokenizer(validated._files).tokenize_texts(items)
        batches = [
            token_ids[part] for part in split_range(len(items), _TEXT_BATCH_SIZE)
        ]
        embed_tokens = validated._get_backend().embed_tokens
        return self._normalize_rows(
            check_workers(self).stack(embed_tokens, batches, "Texts")
        )

    def has_text_encoder(self) -> bool:
        """Return whether `encode_text` supports the model (developer API)."""
        validated: Self = self._copy_and_validate()
        return Checkpoint(validated._files).has_text_encoder

    def resolve_parameters(self) -> dict[str, str | None]:
        """Return the revision, device and precision that are used (developer API)."""
        validated: Self = self._copy_and_validate()
        _, device, precision = validated._get_runtime()
        revision = validated._files.commit
        return {"revision": revision, "device": device, "precision": precision}

    def _copy_and_validate(self) -> Self:
        """Also pin the model's version on the copy, for all batches and workers."""
        validated: Self = super()._copy_and_validate()
        validated._files = resolve_model(self.model, self.revision)
        # A pool thread does not see the caller's joblib configuration.
        workers = check_workers(self)
        validated._n_decoders = 1 if workers.cluster else workers.n_threads
        return validated

    def _check_parameters(self) -> None:
        if not (isinstance(self.model, str | os.PathLike) and self.model):
            raise_invalid_parameter("model", self.model, "a model name or a directory")
        if not isinstance(self.revision, str | None):
            raise_invalid_parameter("revision", self.revision, "a commit hash or a tag")
        if not isinstance(self.device, str | None):
            raise_invalid_parameter("device", self.device, "a name, such as 'cpu'")
        check_option("precision", self.precision, PRECISIONS)

    def _check_size(self) -> None:
        if self.size is not None:
            check_integer("size", self.size, MIN_SIZE, high=MAX_SIZE)

    def _get_runtime(self) -> Runtime:
        return choose_runtime(self._files, self.device, self.precision)

    def _get_backend(self) -> Backend:
        return get_backend(self._files, self.size, self._get_runtime())

    def _count_features(self) -> int:
        return self._get_backend().n_features

    def _get_read_size(self) -> int:
        return self._get_backend().preprocessor.size

    def _get_max_batch_size(self) -> int:
        return self._get_backend().max_batch_size

    def _read_batch(self, images: ImageCollection) -> Array:
        preprocessor = self._get_backend().preprocessor
        read = partial(preprocessor.read_images, mode=self.resize_mode)
        if self._get_runtime().device == "cpu":
            return read(images)
        return read_in_processes(read, images, self._n_decoders)

    def _extract_batch(self, pixels: Array) -> FloatArray:
        return self._normalize_rows(self._get_backend().embed_images(pixels))

    def _normalize_rows(self, vectors: FloatArray) -> FloatArray:
        if not np.isfinite(vectors).all():
            raise ModelLoadError(
                f"model={self.model!r} gives NaN or infinity, so its weights are "
                "probably corrupt. Download or save it again."
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
