"""`AutoGraphClassifier` and `ZeroShotGraphClassifier`.

`_representation` and `_graph` hold what needs no labels. `_learners` and `_linear` fit
the candidates, `_folds` and `_stacking` weight them by held-out labels, `_shift`
corrects the pool for label shift, and `_model` calibrates the result. `_text` scores
the samples by class names, and `_text_stacking` adds those scores to the pool.
`_rejections` corrects either model by complementary labels.
"""

from ._classifier import AutoGraphClassifier
from ._model import N_PRIOR_LABELS
from ._zero_shot import ZeroShotGraphClassifier
