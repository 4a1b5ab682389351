"""Label a large image collection from a few labeled examples.

Descriptors map images to features, graph builders map features to a neighbour graph,
and classifiers propagate labels on it. The public names, which ``__init__.pyi`` lists,
are imported on first use.
"""

from functools import cache
from threading import RLock
from typing import Any

__version__ = "0.1.0"

# A star import takes the contents of these subpackages, and not their common names.
_FLATTENED = {"descriptors", "graph", "network", "pipeline", "propagation"}
# scikit-learn has circular imports, which can fail when two threads run them at once.
_import_lock = RLock()


@cache
def _load_stub() -> Any:
    import lazy_loader  # At the top, it would make ``ssgraph --help`` a fifth slower.

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with _import_lock:
        import_attribute, _, names = _load_stub()
        return (
            sorted(set(names) - _FLATTENED)
            if name == "__all__"
            else import_attribute(name)
        )


def __dir__() -> list[str]:
    return _load_stub()[2]
