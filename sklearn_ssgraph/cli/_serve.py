"""``ssgraph serve``. It prints its URL before it imports or reads anything slow."""

import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from .._app._address import Address

# A decision releases the GIL at each SQL statement, and while a fit runs it waits this
# long to get it back. Python's default is 5 ms.
SWITCH_INTERVAL_SECONDS = 0.0005


def run_serve(
    directory: Path,
    workspace: Path | None,
    labels: Path | None,
    path_columns: Sequence[str],
    label_column: str | None,
    classes: str | None,
    features: str | None,
    port: int | None,
    no_browser: bool,
    cache: Path | None,
) -> None:
    """Serve the app on the workspace of `directory`, until Ctrl-C."""
    if not directory.is_dir():
        raise NotADirectoryError(f"{directory} is not a directory. Check the path.")
    file = workspace or Path(f"{directory.resolve().name}.ssgraph")
    address = Address(port, file)
    with suppress(KeyboardInterrupt), address.socket, ExitStack() as stack:
        print(address.url, flush=True)
        if workspace is None and not file.exists():
            _mention_other_workspaces(file)
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        from .._app._server import Server

        server = stack.enter_context(Server(address))
        if not no_browser:
            # A text browser would block until it exits.
            thread = threading.Thread(target=webbrowser.open, args=[address.url])
            thread.daemon = True
            thread.start()

        from .._app._session import Session
        from ..workspace import Workspace

        opened = Workspace.open_or_create(
            file,
            directory,
            features,
            classes,
            labels=labels,
            path_columns=path_columns,
            label_column=label_column,
            auto_update=False,
            cache_directory=cache,
            verbose=True,
        )
        server.session = stack.enter_context(Session(stack.enter_context(opened)))
        stack.callback(server.stop)  # Requests end before the workspace closes.
        stack.callback(print, "\nStopping after the images that are in progress.")
        print(f"Each decision is saved in {file}. Press Ctrl-C to stop.", flush=True)
        server.wait_until_stopped()


def _mention_other_workspaces(new_file: Path) -> None:
    """A renamed directory gets a new default workspace, which lacks the old labels."""
    if names := sorted(path.name for path in Path().glob("*.ssgraph")):
        print(
            f"{new_file} is a new workspace. If these are the images of "
            f"{' or '.join(names)}, press Ctrl-C and pass that file to --workspace."
        )
