"""Format the command lines that a summary or a page tells the user to run."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

Argument = str | Path


def format_shell_command(*arguments: Argument) -> str:
    """Return a command line that starts ``ssgraph`` as this process was started."""
    program = [sys.executable, "-m", __package__]
    if Path(sys.argv[0]).stem == "ssgraph":
        program = sys.argv[:1]
    return _join_arguments([*program, *arguments])


def format_serve_command(
    directory: Path, report: Path, options: Iterable[tuple[str, Argument | None]]
) -> str:
    """Return the ``ssgraph serve`` line that `report` shows, to run in its directory.

    A page may be shared, so the line reveals no location but that of `directory`
    relative to it: a `Path` in `options` that is outside these two becomes
    ``path/to/<name>``.
    """
    roots = report.resolve().parent, directory.resolve()

    def make_relative(path: Path) -> Path:
        try:
            return Path(os.path.relpath(path, roots[0]))
        except ValueError:  # They are on different Windows drives.
            return path

    def format_path(path: Path) -> Path:
        if any(map(path.resolve().is_relative_to, roots)):
            return make_relative(path.resolve())
        return Path("path", "to", path.resolve().name)

    arguments: list[Argument] = ["ssgraph", "serve", make_relative(roots[1])]
    for name, value in options:
        if value:
            arguments += name, format_path(value) if isinstance(value, Path) else value
    return _join_arguments(arguments)


def parse_path_or_name(value: str | None) -> Argument | None:
    """Return a value of ``--features`` or ``--classes`` as a `Path`, if it is one."""
    path = os.path.expanduser(value or "")
    return Path(path) if os.path.exists(path) else value


def _join_arguments(arguments: Sequence[Argument]) -> str:
    # Without "./", a path that starts with "-" or "~" would be read differently.
    words = [
        os.path.join(os.curdir, argument)
        if isinstance(argument, Path) and str(argument).startswith(("-", "~"))
        else str(argument)
        for argument in arguments
    ]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
