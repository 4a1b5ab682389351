"""`jit_kernel` with and without numba's private features, and on a full disk."""

import errno
from types import SimpleNamespace

import numba
import pytest
from numba.core.caching import IndexDataCacheFile
from numba.core.cpu import CPUTargetOptions

from sklearn_ssgraph._kernels import jit_kernel


def add_one(x):
    return x + 1


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def test_kernel_is_cached_and_has_no_reference_counting():
    first, second = jit_kernel(add_one), jit_kernel(add_one)
    assert first(1) == second(1) == 2
    assert second.stats.cache_hits
    assert first.targetoptions["_nrt"] is False


def test_failed_cache_write_is_ignored_and_leaves_no_index_entry(monkeypatch):
    def raise_disk_full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", raise_disk_full)
    kernel = jit_kernel(add_one)
    assert kernel(1) == 2
    assert kernel._cache._cache_file._load_index() == {}


def test_kernel_compiles_without_the_nrt_option(monkeypatch):
    (owner,) = (base for base in CPUTargetOptions.__mro__ if "_nrt" in vars(base))
    monkeypatch.delattr(owner, "_nrt")
    with pytest.raises(KeyError, match="Unrecognized options"):
        numba.njit(add_one, _nrt=False)(1)
    assert jit_kernel(add_one)(1) == 2


def test_kernel_is_cached_without_the_cache_attribute(monkeypatch, cache_directory):
    def njit_without_attributes(function, **options):
        dispatcher = numba.njit(function, **options)
        return lambda *args: dispatcher(*args)

    fake_numba = SimpleNamespace(njit=njit_without_attributes)
    monkeypatch.setattr("sklearn_ssgraph._kernels.numba", fake_numba)
    assert jit_kernel(add_one)(1) == 2
    assert list(cache_directory.rglob("*.nbc"))
