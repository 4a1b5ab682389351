"""k-nearest-neighbour graphs, under a metric or the contextual dissimilarity."""

from .._utils.typing import Seed
from ._metric_graph import MetricGraph


class KNNGraph(MetricGraph):
    """Connect each sample to its `k` nearest neighbours.

    Ties are broken by the lower index. A sample is never its own neighbour,
    but its duplicates are. Read more in :doc:`/graphs`.

    Parameters
    ----------
    k : int, default=10
        Neighbours of each sample. If it is not below the number of samples, all the
        others are used, with a warning.
    metric : str, default="l1"
        One of "l1", "l2", "sqeuclidean", "chi2", "cosine", "precomputed" and "context"
        (see :class:`ContextDistance`), or scikit-learn's alias of one.
    weights : {"uniform", "gaussian"}, default="uniform"
        Unit weights, or a Gaussian kernel of the cost from 1 for the closest
        neighbour to at least 0.135.
    connect : bool, default=True
        Add the shortest bridges that connect the graph, in both directions
        and with weight 0.01, so that a label can reach every sample.
    algorithm : {"auto", "exact", "nndescent"}, default="auto"
        "auto" approximates large searches by scalar quantization and an IVF index,
        calibrated to keep at least 95% of the exact graph's edges.
        "nndescent" uses pynndescent, and accepts its metrics as well.
    n_context : int, default=100
        Size of a sample's context, for ``metric="context"``.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the approximate searches.

    Attributes
    ----------
    neighbors_ : ndarray of shape (n_samples, k)
        The neighbours of each training sample, nearest first.
    costs_ : CSR matrix of shape (n_samples, n_samples)
        The distance along each edge and bridge; tiny but positive between duplicates.
    bridges_ : ndarray of shape (n_bridges, 2)
        The endpoints of each bridge.
    k_ : int
        The number of neighbours used.
    metric_ : str
        The standard name of the metric.
    n_features_in_ : int
        Number of columns given to `fit`.
    n_samples_fit_ : int
        Number of rows given to `fit`.

    See Also
    --------
    RankKNNGraph : Neighbours that also rank the sample highly; usually better.

    Examples
    --------
    >>> from sklearn_ssgraph import KNNGraph
    >>> builder = KNNGraph(k=1)
    >>> builder.fit_transform([[0], [1], [10], [12]]).toarray()
    array([[0.  , 1.  , 0.  , 0.  ],
           [1.  , 0.  , 0.01, 0.  ],
           [0.  , 0.01, 0.  , 1.  ],
           [0.  , 0.  , 1.  , 0.  ]])
    >>> builder.transform([[9]]).toarray()
    array([[0., 0., 1., 0.]])
    """

    def __init__(
        self,
        k: int = 10,
        *,
        metric: str = "l1",
        weights: str = "uniform",
        connect: bool = True,
        algorithm: str = "auto",
        n_context: int = 100,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.k = k
        self.metric = metric
        self.weights = weights
        self.connect = connect
        self.algorithm = algorithm
        self.n_context = n_context
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state


class ContextDistance(KNNGraph):
    """Connect each sample to its `k` nearest neighbours by the contextual measure.

    A query q is compared with a candidate p relative to u, the mean of the query's
    `n_context` L2 neighbours. Their similarity is the weight ω in [0, 1] for which
    ``ω p + (1 - ω) u`` is closest to q, which discounts what all the neighbours have in
    common. Candidates with ω of 1, or of 0, are ordered by L2.

    This is ``KNNGraph(metric="context")``. To combine the measure with ranks, use
    ``RankKNNGraph(metric="context")``.

    Parameters
    ----------
    k : int, default=10
        Neighbours of each sample.
    n_context : int, default=100
        The L2 neighbours that form a sample's context, at most all other samples.
    weights : {"uniform", "gaussian"}, default="uniform"
        As in :class:`KNNGraph`.
    connect : bool, default=True
        Add weak bridges that connect the graph.
    algorithm : {"auto", "exact", "nndescent"}, default="auto"
        "auto" evaluates only the candidates that are needed to keep 95% of the exact
        graph's edges. pynndescent lacks this measure, so "nndescent" is "auto".
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the approximate search.

    Attributes
    ----------
    neighbors_ : ndarray of shape (n_samples, k)
        The neighbours of each training sample, best first.
    costs_ : CSR matrix of shape (n_samples, n_samples)
        1 - ω for each edge and bridge; tiny but positive where ω is 1.

    References
    ----------
    F. Perronnin, Y. Liu and J.-M. Renders, "A family of contextual measures of
    similarity between distributions with application to image retrieval", CVPR 2009.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import ContextDistance
    >>> from sklearn_ssgraph.metrics import neighbor_accuracy
    >>> X, y = load_digits(return_X_y=True)
    >>> round(neighbor_accuracy(ContextDistance().fit(X).neighbors_, y), 2)
    0.93
    """

    metric = "context"

    def __init__(
        self,
        k: int = 10,
        *,
        n_context: int = 100,
        weights: str = "uniform",
        connect: bool = True,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.k = k
        self.n_context = n_context
        self.weights = weights
        self.connect = connect
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
