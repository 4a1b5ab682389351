"""Keep the graphs that these tests build out of the user's cache."""

import pytest

from sklearn_ssgraph._io import cache
from sklearn_ssgraph.descriptors._pretrained import _backend


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(cache, "user_cache_dir", lambda _: directory)
    return directory


@pytest.fixture
def unload_models():
    """A function after which models load as in a new process."""

    def unload_models():
        _backend._load_backend.cache_clear()
        _backend.choose_runtime.cache_clear()

    unload_models()
    yield unload_models
    unload_models()
