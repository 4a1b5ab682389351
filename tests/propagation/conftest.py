import pytest

from sklearn_ssgraph import DRClassifier, GFHFClassifier, LGCClassifier, QCClassifier


@pytest.fixture(params=[LGCClassifier, GFHFClassifier, QCClassifier, DRClassifier])
def classifier(request):
    """Each classifier class that solves one `LinearSystem` with non-negative scores."""
    return request.param
