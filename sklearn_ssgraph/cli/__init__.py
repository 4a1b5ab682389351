"""The ``ssgraph`` command. It imports the numerical libraries only if it needs them."""

from ._main import main

__all__ = ["main"]
