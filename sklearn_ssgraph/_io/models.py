"""Locate and download a model's files. This module imports nothing numerical."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from .digests import compute_status_key

DINOV2 = "facebook/dinov2-small"
SIGLIP2 = "google/siglip2-base-patch16-224"
# The features "best". The weights give both about the same variance, on photographs.
BEST_WEIGHTS = {SIGLIP2: 0.85, DINOV2: 0.53}
PINNED_COMMITS = {
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    SIGLIP2: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}
_DOWNLOAD_BYTES = {DINOV2: 88 * 10**6, SIGLIP2: 1535 * 10**6}
_TIMEOUT_SECONDS = 15


class ModelFiles(NamedTuple):
    """One version of a model: a commit on Hugging Face, or a directory's state."""

    name: str
    commit: str | None = None
    status_keys: tuple[str, ...] = ()  # Of the files in a directory.

    def find_file(self, filename: str) -> Path | None:
        """Return a file's path, after any download; None if the model lacks it."""
        if self.commit is None:
            return path if (path := Path(self.name, filename)).is_file() else None
        repository = _get_repository(self.name)
        if (path := repository / "snapshots" / self.commit / filename).is_file():
            return path
        if (
            repository / ".no_exist" / self.commit / filename
        ).exists():  # A cached 404.
            return None
        return _download(self.name, self.commit, filename)

    def fetch_file(self, filename: str) -> Path:
        """Like `find_file`, but raise for a file that the model lacks."""
        return self.find_file(filename) or _raise_missing_file(self.name, filename)

    def read_json(self, filename: str) -> dict[str, Any]:
        """Return the contents of a configuration file."""
        return json.loads(self.fetch_file(filename).read_bytes())


class ModelLoadError(OSError):
    """A model cannot be downloaded or loaded. The message names the remedy."""


def resolve_model(
    model: str | os.PathLike[str], revision: str | None = None
) -> ModelFiles:
    """Pin a model's name or directory to its current version.

    `revision` defaults to the entry in `PINNED_COMMITS`, or else "main". A branch or
    tag that is in the Hub cache resolves to the cached commit, without a request.
    """
    name = os.path.expanduser(model)
    if os.path.isdir(name):
        paths = sorted(Path(os.path.abspath(name)).iterdir())
        paths = [
            x for x in paths if x.suffix in (".json", ".safetensors") and x.is_file()
        ]
        keys = tuple(compute_status_key(str(path)) for path in paths)
        return ModelFiles(os.path.abspath(name), status_keys=keys)
    revision = revision or PINNED_COMMITS.get(name, "main")
    repository = _get_repository(name)
    if (
        revision in PINNED_COMMITS.values()
        or Path(repository, "snapshots", revision).is_dir()
    ):
        return ModelFiles(name, revision)
    if (reference := repository / "refs" / revision).is_file():
        return ModelFiles(name, reference.read_text())
    path = _download(name, revision, "config.json")
    return ModelFiles(
        name, (path or _raise_missing_file(name, "config.json")).parent.name
    )


def count_download_bytes() -> int:
    """Return the size of the pinned models whose weights are not in the Hub cache."""
    return sum(
        _DOWNLOAD_BYTES[name]
        for name, commit in PINNED_COMMITS.items()
        if not Path(
            _get_repository(name), "snapshots", commit, "model.safetensors"
        ).is_file()
    )


def fetch_hub_commit(name: str, revision: str) -> str | None:
    """Return the commit of `revision`. Unlike a download, this does not retry."""
    from huggingface_hub import model_info
    from huggingface_hub.errors import (
        HFValidationError,
        RepositoryNotFoundError,
        RevisionNotFoundError,
    )

    try:
        return model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS).sha
    except (HFValidationError, RepositoryNotFoundError, RevisionNotFoundError) as error:
        raise build_load_error(name, error) from error
    except Exception as error:  # The HTTP client raises library-specific errors.
        raise _build_download_error(name, error) from error


def has_gpu_libraries() -> bool:
    """Return whether torch and transformers could use a GPU, without importing them."""
    from importlib import metadata

    try:
        is_outdated = int(metadata.version("transformers").partition(".")[0]) < 5
        return not (is_outdated or metadata.version("torch").endswith("+cpu"))
    except metadata.PackageNotFoundError:
        return False


def build_load_error(name: str, error: Exception) -> ModelLoadError:
    """Return the error for the model `name`, whose loading raised `error`."""
    if isinstance(error, ModelLoadError):
        return error
    return ModelLoadError(
        f"model={name!r} cannot be loaded. Pass the name of a vision model on Hugging "
        "Face, or a directory from save_pretrained. Its weights must be safetensors, "
        f"and it must not require remote code. Cause: {summarize_error(error)}"
    )


def _get_repository(name: str) -> Path:
    """Locate a model in the Hub cache; importing its client takes half a second."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")


def _download(name: str, revision: str, filename: str) -> Path | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    fetch_hub_commit(name, revision)
    try:
        return Path(hf_hub_download(name, filename, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The HTTP client raises library-specific errors.
        raise _build_download_error(name, error) from error


def _raise_missing_file(name: str, filename: str) -> NoReturn:
    raise build_load_error(name, FileNotFoundError(f"It has no {filename}."))


def _build_download_error(name: str, error: Exception) -> ModelLoadError:
    return ModelLoadError(
        f"model={name!r} cannot be downloaded from Hugging Face. Check the network "
        "connection, or pass a directory with the model's files. The classic "
        "descriptors (--features classic) need no download, but are less accurate. "
        f"Cause: {summarize_error(error)}"
    )


def summarize_error(error: Exception) -> str:
    """Return the first line of a library's error."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
