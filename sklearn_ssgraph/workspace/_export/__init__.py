"""Export a workspace as a table or a data set, through its public interface.

Start reading at `export_workspace`, in ``_run.py``.
"""

from ._run import export_workspace
from ._snapshot import Snapshot, take_snapshot
