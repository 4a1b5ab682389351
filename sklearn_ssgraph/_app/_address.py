"""The socket and the secret URL of a server. This module imports nothing slow."""

import os
import secrets
import socket
import zlib
from contextlib import suppress
from pathlib import Path

HOST = "127.0.0.1"
# Below the ephemeral ports of every system, and above those that browsers block.
_DEFAULT_PORTS = range(20000, 30000)


class Address:
    """A socket that listens on loopback, and a new token.

    Without a `port`, `workspace_file` determines one, or any free one if that is taken.
    So a restarted server has the origin of its earlier tabs, which hold any unsaved
    decisions. The token is the first segment of every path. A cookie would be sent to
    every other port of the host too.
    """

    def __init__(self, port: int | None, workspace_file: Path) -> None:
        self.token = secrets.token_urlsafe(24)
        self.socket = _listen(port, workspace_file)
        # asyncio omits this for such a socket, and Nagle's algorithm would then delay
        # the body of each response by 40 ms.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{HOST}:{self.socket.getsockname()[1]}/{self.token}/"


def _listen(port: int | None, workspace_file: Path) -> socket.socket:
    if port is None:
        index = zlib.crc32(os.fsencode(workspace_file.resolve())) % len(_DEFAULT_PORTS)
        with suppress(OSError):
            return socket.create_server((HOST, _DEFAULT_PORTS[index]))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        raise OSError(
            f"--port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose "
            "another port, or omit the option."
        ) from error
