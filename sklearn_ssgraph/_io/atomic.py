"""Atomic writes: write to a temporary path, then rename it to the destination."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# Chunks of text, or a function that creates a file at the path that it gets.
FileContent = Iterable[str] | Callable[[Path], object]


@contextmanager
def write_atomically(destination: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `destination` if the block succeeds.

    The block creates a file or directory at that path. Its parent directory is
    deleted afterwards, so it can hold scratch files too. A replaced file keeps its
    permissions.
    """
    destination = destination.resolve()  # Replace a symlink's target, not the symlink.
    with TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        temporary_path = Path(scratch, "output")
        yield temporary_path
        if destination.is_file():
            _copy_permissions(destination, temporary_path)
        try:
            temporary_path.replace(destination)
        except OSError:
            # Of two processes that create the same directory, the first one wins.
            if not (temporary_path.is_dir() and destination.is_dir()):
                raise


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, and the group and owner as far as this process may set them."""
    if os.name == "posix":
        status = source.stat()
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    with suppress(OSError):  # File systems without modes, such as FAT, refuse this.
        shutil.copymode(source, target)


def write_files(contents: Mapping[Path, FileContent]) -> None:
    """Write each file's content. No file is replaced until all are written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            try:
                temporary_path = stack.enter_context(write_atomically(path))
                if callable(content):
                    content(temporary_path)
                else:
                    with temporary_path.open("w", encoding="utf-8", newline="") as file:
                        file.writelines(content)
            except OSError as error:
                raise OSError(
                    f"{path} cannot be written: {error.strerror}. Existing outputs "
                    "are unchanged."
                ) from error


def create_directory_once(directory: Path, populate: Callable[[Path], object]) -> Path:
    """Return `directory`; if it is missing, create it atomically with `populate`."""
    if not directory.is_dir():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(directory) as temporary_directory:
            temporary_directory.mkdir()
            populate(temporary_directory)
    return directory
