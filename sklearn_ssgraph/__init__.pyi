from . import datasets, metrics, model_selection, plotting, review
from .descriptors import (
    ColorHistogram,
    DenseSIFTBoF,
    GistTransformer,
    HOGTransformer,
    KeypointBoF,
    PHOGTransformer,
    PretrainedEmbedding,
    SelfSimilarityBoF,
    TPLBPTransformer,
)
from .graph import (
    CombinedGraph,
    ContextDistance,
    KNNGraph,
    RankKNNGraph,
    StructuralSimilarityGraph,
    match_images,
)
from .network import SimilarityNetwork
from .pipeline import Pipeline
from .propagation import (
    AutoGraphClassifier,
    DRClassifier,
    GFHFClassifier,
    LGCClassifier,
    MultiGraphClassifier,
    PoissonClassifier,
    QCClassifier,
)

__version__: str
__all__ = [
    "AutoGraphClassifier",
    "ColorHistogram",
    "CombinedGraph",
    "ContextDistance",
    "DRClassifier",
    "DenseSIFTBoF",
    "GFHFClassifier",
    "GistTransformer",
    "HOGTransformer",
    "KNNGraph",
    "KeypointBoF",
    "LGCClassifier",
    "MultiGraphClassifier",
    "PHOGTransformer",
    "Pipeline",
    "PoissonClassifier",
    "PretrainedEmbedding",
    "QCClassifier",
    "RankKNNGraph",
    "SelfSimilarityBoF",
    "SimilarityNetwork",
    "StructuralSimilarityGraph",
    "TPLBPTransformer",
    "datasets",
    "match_images",
    "metrics",
    "model_selection",
    "plotting",
    "review",
]
