"""
From a directory to a certified data set
========================================

How many decisions does it take to label a directory, and to show that at most 5% of
the labels are wrong? A simulated person works in a
:class:`~sklearn_ssgraph.workspace.Workspace`, which keeps every decision in one file.
"""

# %%
# The photographs are rendered toys, and every sixth one arrives only next week. Omit
# ``features`` for real photographs: the default is far more accurate, but downloads a
# model.
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.plotting import PredictionsDisplay
from sklearn_ssgraph.workspace import Workspace

scratch = TemporaryDirectory()
root = Path(scratch.name)
toys, true_labels = make_turntable(4, n_objects=2, size=48), {}
for i, (pixels, target) in enumerate(zip(toys.images, toys.target, strict=True)):
    file = root / ("photos" if i % 6 else "next_week") / f"{i:03}.png"
    file.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(file)
    true_labels[file.name] = str(toys.target_names[target])

workspace = Workspace.create(
    root / "toys.ssgraph", root / "photos", features="hog", cache_directory=root
)

# %%
# Label what the workspace suggests, until its estimate of the accuracy is high.
for _ in range(10):
    paths = workspace.suggest_labels(12)
    workspace.set_labels({path: true_labels[path] for path in paths}, verified=True)
    estimate = workspace.estimate_accuracy()
    print(
        f"{workspace.get_status().n_labeled} labels: accuracy {estimate.accuracy:.0%} "
        f"({estimate.low:.0%} to {estimate.high:.0%})"
    )
    if estimate.accuracy > 0.97:
        break

predictions = workspace.get_predictions()
PredictionsDisplay.from_predictions(
    [workspace.directory / path for path in predictions.path],
    predictions.label,
    predictions.confidence,
    is_given=predictions.source == "given",
)
plt.show()

# %%
# An estimate promises nothing. An audit freezes the predictions, and draws images at
# random until it can decide.
audit = workspace.start_audit(max_error=0.05)
while audit.status == "running":
    for path in audit.draw_paths():
        audit.record_label(path, true_labels[path])
print(f"{audit.status} after {audit.n_draws} draws, with {audit.n_errors} errors")
if certificate := workspace.get_certificate():
    print(f"at most {certificate.max_error:.0%} of {certificate.n_images} are wrong")

# %%
# The export has class directories for torchvision, and states how its labels came
# about. The default ``group_by="object"`` would also keep the views of one toy on one
# side of the split, but needs the default model.
summary = workspace.export(root / "dataset", validation_fraction=0.2, group_by="copy")
print(sorted(path.name for path in summary.path.iterdir()))
print(summary.description.replace(". ", ".\n"))
workspace.close()

# %%
# The file is also the saved model. The certificate does not cover new images, but these
# resemble the old ones, so a few dozen labels serve for both.
with Workspace.open(root / "toys.ssgraph", cache_directory=root) as workspace:
    new = workspace.predict(root / "next_week")
accuracy = np.mean(new.label == [true_labels[path] for path in new.path])
print(
    f"{len(new.path)} new images: accuracy {accuracy:.0%}, {new.is_novel.sum()} novel"
)
scratch.cleanup()
