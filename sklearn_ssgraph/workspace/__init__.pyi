from ._audits import WorkspaceAudit as WorkspaceAudit
from ._directory import explore_directory as explore_directory
from ._directory import label_directory as label_directory
from ._explorer import Explorer as Explorer
from ._results import ExplorationResult as ExplorationResult
from ._results import LabelingResult as LabelingResult
from ._runs import STORAGE_VERSION as STORAGE_VERSION
from ._workspace import Workspace as Workspace
