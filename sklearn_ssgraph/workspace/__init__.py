"""From an image directory to labels: the workspace, and what the command runs.

The names in ``__init__.pyi`` are imported on first use, so that a cached result needs
no numerical library.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__all__ = [
    "ExplorationResult",
    "Explorer",
    "LabelingResult",
    "Workspace",
    "WorkspaceAudit",
    "explore_directory",
    "label_directory",
]
