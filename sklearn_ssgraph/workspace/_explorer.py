"""`Explorer`: memoised queries of `review` and `network` on a workspace."""

import hashlib
import weakref
from collections.abc import Callable, Hashable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from ml_dtypes import bfloat16
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch
from sklearn.utils.extmath import row_norms

from .. import review
from .._io.cache import Cache, compute_key
from .._utils.memo import Memo
from .._utils.parallel import split_range
from .._utils.processes import run_in_subprocess
from .._utils.typing import Array, FloatArray, IntArray, StrPath
from .._utils.validation import (
    check_integer,
    check_option,
    check_real,
    raise_invalid_parameter,
)
from ..graph import GraphState
from ..network import SimilarityNetwork, embed_graph
from ..propagation import LabelState, check_model
from ._analysis import (
    Classifier,
    fit_network,
    list_groups,
    list_label_issues,
    list_novel_samples,
    whiten_histograms,
)
from ._copies import add_conflicting_files
from ._duplicates import find_duplicate_ids, remove_links
from ._listing import Listing
from ._runs import notify_user
from ._workspace import Workspace

Result = TypeVar("Result")

# An iteration of t-SNE holds the GIL for a time that grows with the collection.
MAX_IN_PROCESS_SAMPLES = 2000
TEXT_BLOCK_SIZE = 256  # Rows that are converted to float32 at once, within the cache.


class _Model(NamedTuple):
    """The workspace's last model, which may precede its last decisions."""

    estimator: Classifier
    image_ids: IntArray  # Sorted.
    graph: GraphState  # The one that the labels have selected.
    state: LabelState | None  # None with fewer than two classes.


class Explorer:
    """Search a workspace, and find its label errors, duplicates and groups.

    Results are paths, without the images that are missing, excluded or not yet in the
    model; so they are empty until there are features. Each analysis runs on first use.
    A decision repeats only those that depend on labels, and a change in the images or
    features repeats all. Threads can share an explorer, and a slow query does not
    block the other kinds.

    Parameters
    ----------
    workspace : Workspace
        An open workspace. With ``auto_update=False``, its last model is used.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image
    >>> from sklearn_ssgraph.workspace import Explorer, Workspace
    >>> with TemporaryDirectory() as root:
    ...     for color in "#0000f0", "#0000ff", "#f00000", "#ff0000":
    ...         Image.new("RGB", (8, 8), color).save(f"{root}/{color[1:]}.png")
    ...     options = {"features": "color", "cache_directory": root}
    ...     with Workspace.create(f"{root}/a.ssgraph", root, **options) as workspace:
    ...         Explorer(workspace).find_similar("ff0000.png", 1)
    ['f00000.png']
    """

    def __init__(self, workspace: Workspace) -> None:
        if not isinstance(workspace, Workspace):
            expected = "a Workspace, from Workspace.open or Workspace.create"
            raise_invalid_parameter("workspace", workspace, expected)
        self.workspace, self._memo = workspace, Memo()

    def find_label_issues(self) -> list[str]:
        """List the given labels that are probably wrong.

        Returns
        -------
        paths : list of str
            Identical files with different labels, and then the high scores of
            :func:`~sklearn_ssgraph.review.label_issues`, in descending order.
        """
        listing, model = self._get_current_state()
        paths = []
        if model and model.state:
            compute = partial(list_label_issues, model.estimator)
            rows = self._memo.get_or_compute(
                "issues", weakref.ref(model.state), compute
            )
            ids = listing.clip_ids(model.image_ids[rows])
            # A label that has changed since the fit is no longer the suspected one.
            fitted = np.char.strip(model.state.transduction[rows].astype(str))
            paths = listing.list_paths(ids[listing.labels[ids] == fitted])
        digests = self.workspace.get_digests()
        labeled = listing.paths[listing.is_labeled].tolist()
        positions = {path: i for i, path in enumerate(labeled)}
        codes = np.unique(listing.labels[listing.is_labeled], return_inverse=True)[1]
        indices = add_conflicting_files(
            [positions[path] for path in paths if path in positions],
            [digests.get(path, path) for path in labeled],
            codes.tolist(),
        )
        return [labeled[i] for i in indices]

    def find_novel_images(self) -> list[str]:
        """List the unlabeled images that are unlike every class.

        Returns
        -------
        paths : list of str
            Those of :func:`~sklearn_ssgraph.review.find_outliers` and then, with two or
            more classes, the high scores of :func:`~sklearn_ssgraph.review.novelty`.
        """
        listing, model = self._get_current_state()
        if not model:
            return []
        compute = partial(review.find_outliers, model.estimator)
        rows = self._memo.get_or_compute("outliers", weakref.ref(model.graph), compute)
        if model.state:
            compute = partial(list_novel_samples, model.estimator, rows)
            rows = self._memo.get_or_compute("novel", weakref.ref(model.state), compute)
        ids = listing.clip_ids(model.image_ids[rows])
        return listing.list_paths(ids[~listing.is_labeled[ids]])

    def find_duplicates(self, level: str = "copy") -> list[list[str]]:
        """List the sets of images that are copies, or that show the same object.

        A symbolic link and its target count as one file.

        Parameters
        ----------
        level : {"copy", "object"}, default="copy"
            As in :func:`~sklearn_ssgraph.review.find_duplicates`. "object" runs the
            default model, unless the workspace has the default or the "best" features.

        Returns
        -------
        sets : list of list of str
            The largest first. Each starts with the image that has the most pixels.
        """
        check_option("level", level, ("copy", "object"))
        listing, _ = self._get_current_state()
        if not self.workspace.get_status().is_directory_available:
            raise FileNotFoundError(
                f"Finding duplicates needs the images in {self.workspace.directory}. "
                "Restore them, or pass their directory to Workspace.open."
            )
        digests = self.workspace.get_digests()
        ids = np.flatnonzero(listing.is_available).tolist()
        files = {i: (p, digests[p]) for i in ids if (p := listing.paths[i]) in digests}

        def compute_sets() -> list[IntArray]:
            with self._open_cache() as cache:
                return find_duplicate_ids(self.workspace, files, level, cache)

        id_sets = self._memo.get_or_compute(("duplicates", level), files, compute_sets)
        sets = remove_links(
            self.workspace.directory, [*map(listing.list_paths, id_sets)]
        )
        return sorted(sets, key=len, reverse=True)

    def find_groups(self, resolution: float = 1.0) -> list[list[str]]:
        """Partition the images into groups of similar ones, without any label.

        Parameters
        ----------
        resolution : float, default=1.0
            As in :class:`~sklearn_ssgraph.SimilarityNetwork`: higher is finer.

        Returns
        -------
        groups : list of list of str
            The largest first, each with similar images side by side.
        """
        check_real("resolution", resolution, 0)
        listing, model = self._get_current_state()
        if not model:
            return []

        def compute_groups() -> list[IntArray]:
            if resolution == 1:
                ids, network = self._get_network(model)
            else:
                ids, network = self._fit_network(resolution)
            return [ids[rows] for rows in list_groups(network)]

        name = "groups", resolution
        id_groups = self._memoize_by_features(name, model, compute_groups)
        groups = filter(None, map(listing.list_paths, id_groups))
        return sorted(groups, key=len, reverse=True)

    def find_similar(self, path: StrPath, n: int = 40) -> list[str]:
        """List the nearest images to one, in the model's whitened features.

        Parameters
        ----------
        path : str or path-like
            An image of the workspace.
        n : int, default=40
            Maximum number of results.

        Returns
        -------
        paths : list of str
            The nearest first, without `path`.
        """
        n = check_integer("n", n)
        listing, model = self._get_current_state()
        ids, distances = _measure_distances(model, listing.find_id("path", path))
        return listing.list_lowest(ids, distances, n)

    def find_nearest_labeled(self, path: StrPath, n: int = 6) -> list[str]:
        """List the labeled examples to compare an image with.

        Parameters
        ----------
        path : str or path-like
            An image of the workspace.
        n : int, default=6
            Maximum number of results.

        Returns
        -------
        paths : list of str
            The nearest with the image's given or predicted label, and then the nearest
            with other labels: a third of `n`, or more if the former are too few.
        """
        n = check_integer("n", n)
        listing, model = self._get_current_state()
        image_id = listing.find_id("path", path)
        ids, distances = _measure_distances(model, image_id)
        rows = np.flatnonzero(listing.is_labeled[listing.clip_ids(ids)])
        is_same = listing.labels[ids[rows]] == listing.labels[image_id]
        same, others = (
            listing.list_lowest(ids[each], distances[each], n)
            for each in (rows[is_same], rows[~is_same])
        )
        return (same[: n - min(n // 3, len(others))] + others)[:n]

    def search_text(self, text: str, n: int = 40) -> list[str]:
        """List the images that best match a description, by cosine similarity.

        It raises ValueError if the features have no text encoder; "best" have one.

        Parameters
        ----------
        text : str
            A description, such as "a dog in the snow".
        n : int, default=40
            Maximum number of results.

        Returns
        -------
        paths : list of str
            The best match first.
        """
        n = check_integer("n", n)
        if not (isinstance(text, str) and text.strip()):
            raise_invalid_parameter("text", text, "a description that is not blank")
        listing, model = self._get_current_state()
        if not model:
            return []
        query = self.workspace.encode_text([text])[0]
        compute = partial(self._load_image_vectors, len(query))
        key = self._hash_features(model), self.workspace.get_status().features
        ids, blocks = self._memo.get_or_compute("image vectors", key, compute)
        cosines = np.concatenate([each.astype(np.float32) @ query for each in blocks])
        return listing.list_lowest(ids, -cosines, n)

    def find_path(self, source: StrPath, sink: StrPath) -> list[str]:
        """List a sequence of small steps from one image to another.

        Parameters
        ----------
        source, sink : str or path-like
            Two images of the workspace.

        Returns
        -------
        paths : list of str
            The result of :meth:`~sklearn_ssgraph.SimilarityNetwork.path`.
        """
        listing, model = self._get_current_state()
        ends = [listing.find_id("source", source), listing.find_id("sink", sink)]
        if not model:
            return []
        ids, network = self._get_network(model)
        if not np.isin(ends, ids).all():
            return []
        return listing.list_paths(ids[network.path(*ids.searchsorted(ends))])

    def compute_layout(self) -> Bunch:
        """Arrange the images in the plane, as in :func:`.network.compute_layout`.

        A large layout is computed in a subprocess, so that other threads keep running.
        It is stored in the cache.

        Returns
        -------
        layout : Bunch of arrays
            The ``path``, ``image_id`` and float32 ``coordinates`` of each image.
        """
        _, model = self._get_current_state()
        ids: IntArray = np.empty(0, np.intp)
        coordinates = np.empty((0, 2), np.float32)
        if model:
            compute = partial(self._load_or_compute_layout, model)
            ids = model.image_ids
            coordinates = self._memoize_by_features("layout", model, compute)
        listing, _ = self._get_current_state()  # The layout may have taken a minute.
        is_listed = listing.is_listed[listing.clip_ids(ids)]
        ids, coordinates = ids[is_listed], coordinates[is_listed]
        return Bunch(path=listing.paths[ids], image_id=ids, coordinates=coordinates)

    def _get_current_state(self) -> tuple[Listing, _Model | None]:
        model = None
        if fitted := self.workspace.get_model():
            _, graph, _, state = check_model(fitted.estimator)
            model = _Model(fitted.estimator, fitted.image_id, graph, state)
        # Weak references identify a model without keeping it in memory.
        state_reference = weakref.ref(model.state) if model and model.state else None
        key = self.workspace.get_status().revision, state_reference
        listing = self._memo.get_or_compute(
            "listing", key, lambda: Listing(self.workspace.get_predictions())
        )
        return listing, model

    def _hash_features(self, model: _Model) -> str:
        """Identify the samples by content, since naming a class rebuilds the graph."""
        graph = model.estimator.graph_state_

        def compute_digest() -> str:
            digest = hashlib.sha256(model.image_ids.tobytes())
            digest.update(np.ascontiguousarray(graph.views[0].features).data)
            return digest.hexdigest()

        return self._memo.get_or_compute("hash", weakref.ref(graph), compute_digest)

    def _memoize_by_features(
        self, name: Hashable, model: _Model, compute: Callable[[], Result]
    ) -> Result:
        return self._memo.get_or_compute(name, self._hash_features(model), compute)

    def _get_network(self, model: _Model) -> tuple[IntArray, SimilarityNetwork]:
        return self._memoize_by_features("network", model, self._fit_network)

    def _fit_network(self, resolution: float = 1) -> tuple[IntArray, SimilarityNetwork]:
        features = self.workspace.get_features()
        network = fit_network(whiten_histograms(features.pop("X"))[0], resolution)
        del network.graph_  # It holds the features, which groups and paths do not need.
        return features.image_id, network

    def _load_image_vectors(self, n_columns: int) -> tuple[IntArray, list[Array]]:
        """Return the unit vectors that are comparable with text, in bfloat16 blocks."""
        features = self.workspace.get_features()
        parts = split_range(len(features.X), TEXT_BLOCK_SIZE)
        blocks = (normalize(features.X[rows, :n_columns]) for rows in parts)
        return features.image_id, [block.astype(bfloat16) for block in blocks]

    def _load_or_compute_layout(self, model: _Model) -> FloatArray:
        key = compute_key("layout", self._hash_features(model))
        with self._open_cache() as cache:
            if (data := cache.get(key)) is None:
                graph = replace(model.estimator.graph_state_, views=())
                compute = partial(embed_graph, graph, np.random.default_rng(0))
                is_large = len(model.image_ids) > MAX_IN_PROCESS_SAMPLES
                coordinates = run_in_subprocess(compute) if is_large else compute()
                cache.put({key: (data := coordinates.astype("<f4").tobytes())})
        return np.frombuffer(data, "<f4").reshape(-1, 2)

    def _open_cache(self) -> closing[Cache]:
        notify = partial(notify_user, verbose=False)
        return closing(Cache(self.workspace.cache_directory, notify))


def _measure_distances(
    model: _Model | None, image_id: int
) -> tuple[IntArray, FloatArray]:
    """Return the other samples, and their squared distances up to a constant."""
    if not (model and (is_query := model.image_ids == image_id).any()):
        return np.empty(0, np.intp), np.empty(0)
    X = model.graph.views[0].features
    distances = row_norms(X, squared=True) - 2 * (X @ X[is_query.argmax()])
    return model.image_ids[~is_query], distances[~is_query]
