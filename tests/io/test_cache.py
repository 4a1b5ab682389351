"""The key-value store: its size limit, eviction order and ownership of its file."""

import os
import sqlite3
import zlib
from contextlib import closing

import pytest

from sklearn_ssgraph._io.cache import LIMIT_VARIABLE, Cache


@pytest.fixture
def open_cache(tmp_path, monkeypatch):
    """Return a function that opens one cache of 1 MB, and fails on any notice."""
    monkeypatch.setenv(LIMIT_VARIABLE, "1")
    return lambda notify=pytest.fail: closing(Cache(tmp_path, notify))


def count_disk_bytes(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


@pytest.mark.parametrize("length", [32, 3000, 200_000])
def test_the_file_never_exceeds_the_limit(open_cache, tmp_path, length):
    batch_size = 200_000 // (length + 100) + 1
    with open_cache() as cache:
        for batch in range(15):
            keys = [f"{batch}-{i}".rjust(32) for i in range(batch_size)]
            values = {key: os.urandom(length) for key in keys}
            cache.put(values)
            assert count_disk_bytes(tmp_path) <= 10**6
            assert cache.get_many(values) == values
    assert count_disk_bytes(tmp_path) > 700_000


def test_the_least_recently_used_entry_is_evicted(open_cache):
    for key in "abcd":
        with open_cache() as cache:
            cache.put({key: bytes(200_000)})
    with open_cache() as cache:
        assert cache.get("a")
    with open_cache() as cache:
        cache.put({"e": bytes(200_000)})
        assert set(cache.get_many("abcde")) == set("acde")


def test_an_oversized_value_evicts_nothing(open_cache):
    with open_cache() as cache:
        cache.put({"small": b"value"})
        cache.put({"large": bytes(2_000_000)})
        assert cache.get_many(["small", "large"]) == {"small": b"value"}


def test_a_lower_limit_frees_disk_space(open_cache, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv(LIMIT_VARIABLE, "10")
        with open_cache() as cache:
            cache.put({str(i): bytes(100_000) for i in range(50)})
    assert count_disk_bytes(tmp_path) > 5 * 10**6
    with open_cache() as cache:
        assert cache.get("0")
    assert count_disk_bytes(tmp_path) <= 10**6


def test_a_limit_of_zero_disables_the_cache(open_cache, tmp_path, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "0")
    with open_cache() as cache:
        cache.put({"key": b""})
        assert cache.get("key") is None
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["1GB", "-1", "0.5"])
def test_invalid_limit(open_cache, monkeypatch, text):
    monkeypatch.setenv(LIMIT_VARIABLE, text)
    with pytest.raises(ValueError, match=f"{LIMIT_VARIABLE}='{text}' must be a whole"):
        open_cache()


def test_values_of_the_first_schema_are_discarded(open_cache, tmp_path):
    value = bytes(500_000)
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE work (key TEXT PRIMARY KEY, sum, value)")
        row = "key", zlib.crc32(value), value
        connection.execute("INSERT INTO work VALUES (?, ?, ?)", row)
    with open_cache() as cache:
        assert cache.get("key") is None
    assert count_disk_bytes(tmp_path) < 100_000


def test_another_programs_database_is_never_changed(open_cache, tmp_path):
    path, notices = tmp_path / "cache.sqlite", []
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE responses (url, body)")
    content = path.read_bytes()
    with open_cache(notices.append) as cache:
        cache.put({"key": b"value"})
        assert cache.get("key") is None
        with pytest.raises(FileExistsError, match="another program"):
            cache.clear()
    assert path.read_bytes() == content
    assert len(notices) == 1


def test_clearing_does_not_disturb_a_concurrent_user(open_cache):
    with open_cache() as running, open_cache() as other:
        running.put({"old": b"value"})
        other.clear()
        running.put({"new": b"value"})
        assert other.get_many(["old", "new"]) == {"new": b"value"}
