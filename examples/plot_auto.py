"""
Nothing to tune
===============

With very few labels, cross-validation cannot select a method. How do the automatic
classifier and Poisson learning compare with LGC, and is the automatic classifier's
confidence calibrated?
"""

# %%
import matplotlib.pyplot as plt
from sklearn.calibration import CalibrationDisplay
from sklearn.datasets import load_digits

import sklearn_ssgraph as ssg
from sklearn_ssgraph.model_selection import mask_labels, transductive_scores

X, y_true = load_digits(return_X_y=True)
counts = [1, 2, 4, 8, 16]
_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for model in ssg.AutoGraphClassifier(), ssg.PoissonClassifier(), ssg.LGCClassifier():
    means = [transductive_scores(model, X, y_true, per_class=n).mean() for n in counts]
    ax.semilogx(counts, means, "o-", label=type(model).__name__)
ax.set_xticks(counts, counts)
ax.minorticks_off()
ax.set(xlabel="labels per class", ylabel="accuracy")
ax.legend()

# %%
# On the diagonal, a confidence of 0.8 means that 80% of such labels are correct.
y = mask_labels(y_true, per_class=4, random_state=0)
model = ssg.AutoGraphClassifier().fit(X, y)
is_correct = (model.transduction_ == y_true)[y < 0]
confidence = model.confidence_[y < 0]
_, ax = plt.subplots(figsize=(5, 4), layout="constrained")
CalibrationDisplay.from_predictions(is_correct, confidence, name="automatic", ax=ax)
ax.set(xlabel="confidence", ylabel="fraction correct")
plt.show()
