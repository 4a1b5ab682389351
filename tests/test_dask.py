"""Descriptors and neighbour searches on a two-process Dask cluster, through joblib."""

import os
import signal
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_ssgraph import (
    ContextDistance,
    DenseSIFTBoF,
    GistTransformer,
    KNNGraph,
    PretrainedEmbedding,
    RankKNNGraph,
    StructuralSimilarityGraph,
)
from sklearn_ssgraph._neighbors._base import NeighborIndex
from sklearn_ssgraph._utils.parallel import Workers

RNG = np.random.default_rng(0)
X = RNG.random((6000, 4)) @ RNG.random((4, 40))
IMAGES = RNG.integers(256, size=(150, 40, 40), dtype=np.uint8)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local_cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with local_cluster, Client(local_cluster) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return cluster


def use_dask_backend():
    return joblib.parallel_config(backend="dask")


@pytest.mark.parametrize(
    ("transformer", "X_train"),
    [
        (GistTransformer(), IMAGES),
        (DenseSIFTBoF(20), IMAGES),
        (StructuralSimilarityGraph(size=60), IMAGES),
        (RankKNNGraph(), X),
        (KNNGraph(algorithm="exact"), X),
        (KNNGraph(), sparse.csr_array(X * (X > 1.5))),
        (ContextDistance(), X[:1500]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_dask_matches_local_result(client, transformer, X_train):
    X_new = X_train[:100] * 0.5
    expected = transformer.fit_transform(X_train), transformer.transform(X_new)
    with use_dask_backend(), get_task_stream(client) as stream:
        actual = transformer.fit_transform(X_train), transformer.transform(X_new)
    assert len(stream.data) > 2
    for expected_output, actual_output in zip(expected, actual, strict=True):
        assert (expected_output != actual_output).sum() == 0


def test_dask_matches_local_embeddings(client, require_model):
    embedding = PretrainedEmbedding(device="cpu")
    require_model(embedding.model)
    with use_dask_backend(), get_task_stream(client) as stream:
        actual = embedding.fit_transform(IMAGES[:30])
    assert len({task["worker"] for task in stream.data}) == 2
    assert_array_equal(actual, embedding.transform(IMAGES[:30]))


def test_neighbor_index_is_serialized_once(client, monkeypatch):
    pickle_calls = []
    monkeypatch.setattr(
        NeighborIndex,
        "__getstate__",
        lambda self: pickle_calls.append(1) or vars(self),
        raising=False,
    )
    with use_dask_backend(), get_task_stream(client) as stream:
        RankKNNGraph().fit(X)
    # Dask tries pickle before cloudpickle.
    assert 1 <= len(pickle_calls) <= 2
    assert len(stream.data) > 10


def test_tasks_use_all_workers_single_threaded(client):
    large_array = np.ones(5_000_000)

    def get_worker_info(_):
        time.sleep(0.02)
        return os.getpid(), Workers(None).n_threads * large_array[0]

    with use_dask_backend():
        results = set(Workers(None).distribute(get_worker_info, range(60)))
    assert results == {(pid, 1) for pid in client.run(os.getpid).values()}


def test_worker_error_is_propagated(client):
    with use_dask_backend(), pytest.raises(ValueError, match=r"Image 140\b|index 140"):
        GistTransformer().transform([*IMAGES[:140], np.full((9, 9), np.nan)])


@pytest.mark.parametrize(
    ("transformer", "X_train"),
    [(GistTransformer(), np.tile(IMAGES, (8, 1, 1))), (RankKNNGraph(), X)],
    ids=["descriptor", "search"],
)
def test_result_survives_killed_worker(
    client, transformer, X_train, monkeypatch, tmp_path
):
    expected = transformer.fit_transform(X_train)
    distribute, marker_file = Workers.distribute, tmp_path / "killed"

    def distribute_and_kill(self, function, tasks, stage=None):
        def run_task(indexed_task):
            index, task = indexed_task
            if index == fatal_index and not Path(marker_file).exists():
                Path(marker_file).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return function(task)

        fatal_index = len(tasks) // 2
        return distribute(self, run_task, list(enumerate(tasks)), stage)

    monkeypatch.setattr(Workers, "distribute", distribute_and_kill)
    with use_dask_backend():
        actual = transformer.fit_transform(X_train)
    assert marker_file.exists()
    assert_array_equal((expected != actual).sum(), 0)
