"""Fixtures for optional data and libraries: tests skip without them, but fail in CI."""

import gc
import importlib
import os
from pathlib import Path

import pytest

DATA_DIRECTORY = Path(
    os.environ.get("SSGRAPH_DATA", Path(__file__).parents[2] / "shared/data")
)


def pytest_collection_finish():
    # Otherwise each of numba's many full garbage collections traverses all test items.
    gc.freeze()


def skip_or_fail(resource_name):
    """Skip the test for lack of `resource_name`, or fail it in CI."""
    stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
    stop_test(f"{resource_name} is missing")


@pytest.fixture(scope="session")
def data():
    """The directory of the real image data sets."""
    if not DATA_DIRECTORY.is_dir():
        skip_or_fail(f"The data directory {DATA_DIRECTORY} (set SSGRAPH_DATA)")
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def import_optional():
    """A function that imports a reference library, which pip alone cannot install."""

    def import_module(module_name):
        try:
            return importlib.import_module(module_name)
        except ImportError:
            skip_or_fail(module_name)

    return import_module


@pytest.fixture(scope="session")
def save_model(import_optional):
    """`models.save_model`, which needs torch and transformers."""
    import_optional("torch"), import_optional("transformers")
    return importlib.import_module(".models", __package__).save_model


@pytest.fixture(scope="session")
def require_model():
    """A function that returns a model's directory. Only CI may download the model."""
    from huggingface_hub import try_to_load_from_cache

    from sklearn_ssgraph._io.models import resolve_model

    def require_model(name):
        files = resolve_model(name)
        path = try_to_load_from_cache(name, "model.safetensors", revision=files.commit)
        if not (path or os.environ.get("CI")):
            pytest.skip(f"The model {name} is not downloaded")
        filenames = ["config.json", "preprocessor_config.json", "model.safetensors"]
        if "siglip" in name:
            filenames += ["tokenizer.json", "tokenizer_config.json"]
        return list(map(files.fetch_file, filenames)).pop().parent

    return require_model


@pytest.fixture(scope="session")
def embed_images(require_model):
    """A function that returns the default embedding of images."""
    from sklearn_ssgraph import PretrainedEmbedding
    from sklearn_ssgraph._io.models import DINOV2

    require_model(DINOV2)
    return PretrainedEmbedding().fit_transform
