"""Keep a command running if stdout or stderr is closed, full or a broken pipe."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO, cast


class _BestEffortStream:
    """A proxy of a text stream, which discards the text that cannot be written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = io.StringIO() if stream is None or stream.closed else stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            # Otherwise the buffered text fails again at exit, which sets status 120.
            with open(os.devnull, "wb") as null_device:
                os.dup2(null_device.fileno(), self._stream.fileno())
        return len(text)


@contextmanager
def ignore_stream_errors() -> Iterator[None]:
    """Discard the text that the block cannot write to stdout or stderr."""
    # Occupy closed standard descriptors: an output file that got number 2 would
    # receive the messages of C libraries.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    with (
        redirect_stdout(cast(TextIO, _BestEffortStream(sys.stdout))),
        redirect_stderr(cast(TextIO, _BestEffortStream(sys.stderr))),
    ):
        yield
