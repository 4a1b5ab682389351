"""Atomic writes of files and directories."""

import os

import pytest

from sklearn_ssgraph._io.atomic import (
    create_directory_once,
    write_atomically,
    write_files,
)


def test_file_is_replaced_only_when_the_block_ends(tmp_path):
    destination = tmp_path / "table.csv"
    destination.write_text("old")
    with write_atomically(destination) as temporary_path:
        temporary_path.write_text("new")
        assert destination.read_text() == "old"
    assert destination.read_text() == "new"
    assert list(tmp_path.iterdir()) == [destination]


def test_symlink_is_preserved(tmp_path):
    target, symlink = tmp_path / "target", tmp_path / "symlink"
    symlink.symlink_to(target)
    with write_atomically(symlink) as temporary_path:
        temporary_path.write_text("new")
    assert symlink.is_symlink()
    assert target.read_text() == "new"


def test_file_does_not_replace_a_directory(tmp_path):
    (tmp_path / "directory").mkdir()
    with (
        pytest.raises(IsADirectoryError),
        write_atomically(tmp_path / "directory") as temporary_path,
    ):
        temporary_path.touch()


def test_failure_leaves_no_partial_output(tmp_path):
    def populate(directory):
        (directory / "first").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        create_directory_once(tmp_path / "data", populate)
    assert not list(tmp_path.iterdir())


def test_first_of_two_concurrent_writers_wins(tmp_path):
    destination = tmp_path / "parent" / "data"

    def populate(directory):
        (directory / "slow").touch()
        create_directory_once(destination, lambda other: (other / "fast").touch())

    assert create_directory_once(destination, populate) == destination
    create_directory_once(destination, lambda _: pytest.fail("populated twice"))
    assert [path.name for path in destination.iterdir()] == ["fast"]
    assert list(destination.parent.iterdir()) == [destination]


@pytest.mark.skipif(os.name != "posix", reason="Requires POSIX permissions.")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_replaced_file_keeps_its_mode_and_group(tmp_path, mode):
    destination = tmp_path / "table.csv"
    destination.write_text("old")
    destination.chmod(mode)
    group = 12345 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(destination, -1, group)
    write_files({destination: ["new"]})
    assert destination.read_text() == "new"
    status = destination.stat()
    assert (status.st_mode & 0o777, status.st_gid) == (mode, group)
