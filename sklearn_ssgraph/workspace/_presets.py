"""The values that `features` can take. This module imports nothing numerical."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .._io.digests import compute_status_key
from .._io.models import (
    BEST_WEIGHTS,
    DINOV2,
    PINNED_COMMITS,
    ModelFiles,
    has_gpu_libraries,
    resolve_model,
)

if TYPE_CHECKING:
    from ..descriptors import BaseDescriptor


class View(NamedTuple):
    """A class in `descriptors`, its parameters, and the factor of its features.

    Among several views, the features of one without a `weight` are L1-normalised.
    """

    class_name: str
    parameters: dict[str, Any]
    weight: float | None = None

    def build_descriptor(self) -> "BaseDescriptor":
        """Return the descriptor. For cache keys, no parameter stays "auto"."""
        from .. import descriptors

        descriptor = getattr(descriptors, self.class_name)(**self.parameters)
        return descriptor.set_params(**descriptor.resolve_parameters())


_COLOR = View("ColorHistogram", {"n_bins": 16})
_SIFT = View("DenseSIFTBoF", {})
PRESETS = {
    "best": [
        View("PretrainedEmbedding", {"model": model}, weight)
        for model, weight in BEST_WEIGHTS.items()
    ],
    "classic": [View("TPLBPTransformer", {"cell_size": 34}), _COLOR, _SIFT],
    "gist": [View("GistTransformer", {})],
    "hog": [View("HOGTransformer", {})],
    "phog": [View("PHOGTransformer", {})],
    "tplbp": [View("TPLBPTransformer", {})],
    "color": [_COLOR],
    "sift": [_SIFT],
    "csift": [View("KeypointBoF", {"descriptor": "csift"})],
}


class FeatureSource(NamedTuple):
    """A result of `resolve_features`, with the version of what it names."""

    name: str
    views: Sequence[View] = ()  # Empty for an .npz file.
    models: Sequence[ModelFiles] = ()
    file_status_key: str | None = None  # Of an .npz file.

    @property
    def omission_reason(self) -> str:
        """The reason to skip an image that a feature file does not list."""
        return describe_omission(self.name)

    def resolve_precisions(self) -> list[str] | None:
        """Return the precision of each model on this machine, for a cache key.

        None stands for that of the pinned models on any CPU, and needs no slow import.
        """
        are_pinned = all(model.name in PINNED_COMMITS for model in self.models)
        if not self.models or (are_pinned and not has_gpu_libraries()):
            return None
        return [view.build_descriptor().precision for view in self.views]


def identify_features(name: str) -> FeatureSource:
    """Pin a result of `resolve_features` to its current version."""
    if name.lower().endswith(".npz"):
        return FeatureSource(name, file_status_key=compute_status_key(name))
    if views := PRESETS.get(name):
        names = filter(None, (view.parameters.get("model") for view in views))
        return FeatureSource(name, views, [resolve_model(str(x)) for x in names])
    model = resolve_model(name)
    view = View("PretrainedEmbedding", {"model": name, "revision": model.commit})
    return FeatureSource(name, [view], [model])


def resolve_features(features: str | os.PathLike[str] | None) -> str:
    """Return a key of `PRESETS`, an absolute path, or the name of a model."""
    if features is None:
        return DINOV2
    name = os.fspath(features)
    if name.lower() in PRESETS:
        return name.lower()
    path = os.path.abspath(os.path.expanduser(name))
    is_npz = name.lower().endswith(".npz")
    if is_npz and not os.path.isfile(path):
        raise FileNotFoundError(f"features={name!r} does not exist. Check the path.")
    if is_npz or (name and os.path.isdir(path)):
        return path
    if "/" not in name:
        raise ValueError(
            f"features={name!r} must be one of {', '.join(PRESETS)}; a model, such as "
            f"{DINOV2}; or an .npz file."
        )
    return name


def describe_omission(feature_file: str) -> str:
    """Return why an image is skipped. A page shows this, so it names no directory."""
    return f"is not in {os.path.basename(feature_file)}."
