"""Read all that an export needs from one revision of a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sklearn.utils import Bunch

from ..._io.models import DINOV2

if TYPE_CHECKING:
    from .._workspace import Workspace

N_TOP_CLASSES = 3
MAX_ATTEMPTS = 10


class Snapshot(NamedTuple):
    """The results of the workspace's queries, all at ``status.revision``."""

    directory: Path
    cache_directory: Path | None
    status: Bunch
    predictions: Bunch
    certificate: Bunch | None
    class_names: list[str]
    digests: dict[str, str]
    features: Bunch | None  # If requested, and if they end in the default embedding.


def take_snapshot(
    workspace: "Workspace",
    min_confidence: float,
    with_features: bool,
    top: int = N_TOP_CLASSES,
) -> Snapshot:
    """Scan the images, and repeat the queries until no change comes between them."""
    workspace.update_images()
    _get_complete_status(workspace)  # Fail before the slow fit.
    for _ in range(MAX_ATTEMPTS):
        if not workspace.get_certificate():  # Its predictions are frozen.
            workspace.update_model()
        status = _get_complete_status(workspace)
        reads_features = with_features and status.features in (DINOV2, "best")
        snapshot = Snapshot(
            workspace.directory,
            workspace.cache_directory,
            status,
            workspace.get_predictions(top, min_confidence),
            workspace.get_certificate(),
            sorted(each.name for each in workspace.get_classes()),
            workspace.get_digests(),
            workspace.get_features() if reads_features else None,
        )
        latest = workspace.get_status()
        is_current = snapshot.certificate or latest.is_model_current
        if is_current and latest.revision == status.revision:
            return snapshot
    raise TimeoutError(
        f"{workspace.file} changed during each of {MAX_ATTEMPTS} attempts to read it. "
        "Pause the labeling, and export again."
    )


def _get_complete_status(workspace: "Workspace") -> Bunch:
    """Return the status, or raise if any image awaits its features."""
    if (status := workspace.get_status()).n_pending:
        raise ValueError(
            f"{status.n_pending:,} of {status.n_images:,} images have no features yet, "
            "and so no prediction. Export after the feature extraction has finished; "
            "update_features() resumes it."
        )
    return status
