"""Check the destination of an export, and create it atomically without overwriting."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory


def check_destinations(destinations: Sequence[Path]) -> None:
    """Reject a destination that exists, or whose parent directory does not."""
    for destination in destinations:
        if os.path.lexists(destination):
            raise _build_exists_error(destination)
        if not destination.parent.is_dir():
            raise FileNotFoundError(
                f"The directory {destination.parent} does not exist. Create it, or "
                "export to another path."
            )


def check_outside_images(
    destination: Path, directory: Path, image_paths: Iterable[str]
) -> None:
    """Reject a destination under `directory`, or under a directory that it links to."""
    parents = {PurePosixPath(path).parent for path in image_paths} | {PurePosixPath()}
    parents |= {ancestor for parent in parents for ancestor in parent.parents}
    ancestors = [ancestor.stat() for ancestor in destination.resolve().parents]
    for scanned in filter(Path.is_dir, (directory / parent for parent in parents)):
        status = scanned.stat()
        if any(os.path.samestat(status, ancestor) for ancestor in ancestors):
            raise ValueError(
                f"{destination} is inside the image directory {directory}, where the "
                "copies would become new images. Export to a path outside it."
            )


@contextmanager
def create_exclusively(destinations: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield temporary paths, which are renamed to `destinations` if the block succeeds.

    The `destinations` have one parent. Either all of them are created or none.
    """
    try:
        with TemporaryDirectory(prefix=".partial-", dir=destinations[0].parent) as root:
            sources = [Path(root, destination.name) for destination in destinations]
            yield sources
            with ExitStack() as rollback:
                for source, destination in zip(sources, destinations, strict=True):
                    _rename_exclusively(source, destination)
                    rollback.callback(destination.rename, source)
                rollback.pop_all()
    except OSError as error:
        if not error.errno:  # It is not a system call's, and has its own message.
            raise
        raise OSError(
            f"{destinations[-1]} cannot be written: {error.strerror}. Nothing was "
            "exported."
        ) from error


def _rename_exclusively(source: Path, destination: Path) -> None:
    """Rename `source`, or raise FileExistsError if `destination` exists."""
    is_directory = source.is_dir()
    create = destination.mkdir if is_directory else destination.touch
    remove = destination.rmdir if is_directory else destination.unlink
    with ExitStack() as rollback:
        try:
            # POSIX rename replaces a file or an empty directory, so an exclusively
            # created placeholder reserves the name. Windows never replaces.
            if os.name == "posix":
                create(exist_ok=False)
                rollback.callback(remove)
            source.rename(destination)
        except FileExistsError as error:
            raise _build_exists_error(destination) from error
        rollback.pop_all()


def _build_exists_error(destination: Path) -> FileExistsError:
    return FileExistsError(
        f"{destination} exists, and an export overwrites nothing. Move it, or export "
        "to another path."
    )
