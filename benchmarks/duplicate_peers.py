"""The other libraries of ``benchmarks.duplicates``, through their public interfaces."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from sklearn_ssgraph._utils.parallel import Workers

Pairs = set[tuple[int, int]]
Sweep = Iterator[tuple[str, Pairs]]

MAX_HAMMING_DISTANCE = 10


class Peer(NamedTuple):
    """A library's default run on all cores, and its pairs at each of its settings."""

    run: Callable[[Sequence[str]], object]
    sweep: Callable[[Sequence[str]], Sweep]


def _sweep_hamming_distance(name: str, hashes: Sequence[str]) -> Sweep:
    packed = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8)
    bits = np.unpackbits(packed).reshape(len(hashes), -1)
    signs = 2 * bits.astype(np.float32) - 1
    distances = (bits.shape[1] - signs @ signs.T) / 2
    for limit in range(MAX_HAMMING_DISTANCE + 1):
        pairs = np.argwhere(np.triu(distances <= limit, 1)).tolist()
        yield f"{name}, distance {limit}", set(map(tuple, pairs))


def _run_imagehash(paths: Sequence[str]) -> list[str]:
    import imagehash

    def hash_file(path: str) -> str:
        with Image.open(path) as image:
            return str(imagehash.phash(image))

    return list(Workers(None).map(hash_file, paths))


def _sweep_imagehash(paths: Sequence[str]) -> Sweep:
    return _sweep_hamming_distance("pHash", _run_imagehash(paths))


def _run_imagededup(paths: Sequence[str], method: str = "PHash") -> list[str]:
    """Hash the directory that holds exactly `paths`."""
    from imagededup import methods

    hasher = getattr(methods, method)(verbose=False)
    directory, n_workers = Path(paths[0]).parent, Workers(None).n_threads
    hashes = hasher.encode_images(directory, num_enc_workers=n_workers)
    return [hashes[Path(path).name] for path in paths]


def _sweep_imagededup(paths: Sequence[str]) -> Sweep:
    for method in "PHash", "DHash", "AHash", "WHash":
        yield from _sweep_hamming_distance(method, _run_imagededup(paths, method))


def _run_cleanvision(paths: Sequence[str], hash_size: int = 8) -> Pairs:
    from cleanvision import Imagelab

    issues = {"exact_duplicates": {}, "near_duplicates": {"hash_size": hash_size}}
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        lab = Imagelab(filepaths=list(paths))
        lab.find_issues(issues, n_jobs=Workers(None).n_threads, verbose=False)
    indices = {path: i for i, path in enumerate(paths)}
    sets = (
        sorted(map(indices.get, s)) for key in issues for s in lab.info[key]["sets"]
    )
    return {pair for rows in sets for pair in combinations(rows, 2)}


def _sweep_cleanvision(paths: Sequence[str]) -> Sweep:
    for hash_size in 6, 8, 12, 16:
        yield f"hash size {hash_size}", _run_cleanvision(paths, hash_size)


PEERS = {
    "ImageHash": Peer(_run_imagehash, _sweep_imagehash),
    "cleanvision": Peer(_run_cleanvision, _sweep_cleanvision),
    "imagededup": Peer(_run_imagededup, _sweep_imagededup),
}
