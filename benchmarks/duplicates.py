"""`review.find_duplicates` against its peers: ``python -m benchmarks.duplicates``."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import sklearn_ssgraph as ssg
from sklearn_ssgraph.review import find_duplicates

from .copies import EDITS, encode_image, make_copy, make_invoice, make_mosaic
from .data import load_collection, load_embeddings
from .duplicate_peers import PEERS, Pairs
from .harness import Rows, format_duration, measure_seconds, report_table
from .reading import write_photographs

KINDS = {"exact": [], **{name: [name] for name in EDITS}}
N_PHOTOS_PER_KIND, N_INVOICES = 60, 100
# No constant was chosen on these, on the odd rows of pets, or on COIL's even objects.
HELD_OUT_COLLECTIONS = "vehicles", "cropped-pascal", "plankton", "cifar100"
OTHER_COLLECTIONS = "pets", "trashnet", "eth80", "coil20"
MAX_NEIGHBOR_DEGREES = 33  # ETH-80's adjacent views are 22° to 31° apart.


def _write_files(directory: Path, contents: Iterable[bytes]) -> list[str]:
    paths = []
    for i, data in enumerate(contents):
        path = directory / f"{i:05}.{'png' if data[1:4] == b'PNG' else 'jpg'}"
        path.write_bytes(data)
        paths.append(str(path))
    return paths


def _read_files(name: str) -> list[bytes]:
    return [Path(path).read_bytes() for path in load_collection(name).paths]


def _list_pairs(sets: Iterable[Iterable[int]]) -> Pairs:
    return {pair for rows in sets for pair in combinations(sorted(map(int, rows)), 2)}


def _plant_copies(files: list[bytes], originals: np.ndarray) -> Pairs:
    """Append copies to `files`, and return the pairs that show one photograph.

    An original gets one of `KINDS`, or all of them and two copies with three edits.
    """
    rng, sets = np.random.default_rng(0), []
    for i, original in enumerate(originals):
        recipes = list(KINDS.values())
        if (kind := i % (len(KINDS) + 1)) < len(KINDS):
            recipes = [recipes[kind]]
        else:
            recipes += [list(rng.choice(list(EDITS), 3, replace=False)) for _ in "ab"]
        sets.append([original, *range(len(files), len(files) + len(recipes))])
        files += [make_copy(files[original], edits, rng) for edits in recipes]
    return _list_pairs(sets)


def _format_scores(actual: Pairs, expected: Pairs) -> tuple[str, str, int, int]:
    n_correct = len(actual & expected)
    recall, precision = n_correct / len(expected), n_correct / max(len(actual), 1)
    return (
        f"{recall:.3f}",
        f"{precision:.3f}",
        len(expected - actual),
        len(actual - expected),
    )


def _generate_copy_rows(directory: Path) -> Rows:
    rng, files = np.random.default_rng(0), _read_files("pets")
    n_originals = N_PHOTOS_PER_KIND * (len(KINDS) + 1)
    originals = rng.choice(np.arange(1, len(files), 2), n_originals, replace=False)
    expected = _plant_copies(files, originals)
    files += _read_files("coil20")
    files += [encode_image(make_invoice(rng), "PNG") for _ in range(N_INVOICES)]
    paths = _write_files(directory, files)
    actual = _list_pairs(find_duplicates(paths))
    yield "find_duplicates", "default", *_format_scores(actual, expected)
    for name, peer in PEERS.items():
        results = peer.sweep(paths)
        setting, actual = min(results, key=lambda result: len(result[1] ^ expected))
        yield name, setting, *_format_scores(actual, expected)


def _generate_held_out_rows(directory: Path) -> Rows:
    for name in HELD_OUT_COLLECTIONS:
        rng, files = np.random.default_rng(0), _read_files(name)
        n_files = len(files)
        expected = _plant_copies(files, rng.choice(n_files, 280, replace=False))
        actual = _list_pairs(find_duplicates(_write_files(directory, files)))
        yield name, f"{n_files:,}", *_format_scores(actual, expected)


def _generate_speed_rows(directory: Path) -> Rows:
    """Time 15 photographs of 12 megapixels and two copies of each, on all cores."""
    rng = np.random.default_rng(0)
    paths = write_photographs(directory, 15)
    for path in paths:
        for i, edit in enumerate(["mirrored", "cropped by 5%"]):
            copy = make_copy(path.read_bytes(), [edit], rng)
            path.with_stem(f"{path.stem}-{i}").write_bytes(copy)
    files = sorted(map(str, directory.iterdir()))
    assert [len(rows) for rows in find_duplicates(files)] == [3] * len(paths)
    seconds = measure_seconds(partial(find_duplicates, files), 2)
    yield "find_duplicates", format_duration(seconds / len(files)), "1.0×"
    for name, peer in PEERS.items():
        peer_seconds = measure_seconds(partial(peer.run, files), 2)
        ratio = f"{peer_seconds / seconds:.1f}×"
        yield name, format_duration(peer_seconds / len(files)), ratio


def _measure_cpu_seconds(paths: Sequence[str]) -> float:
    start = time.process_time()
    find_duplicates(paths, n_jobs=1)
    return time.process_time() - start


def _generate_growth_rows(directory: Path) -> Rows:
    """Time every tenth file before and after all of them, since core speed drifts."""
    rng = np.random.default_rng(0)
    tiles = [
        Image.open(path).resize((160, 120)) for path in load_collection("pets").paths
    ]
    mosaics = [encode_image(make_mosaic(tiles, rng)) for _ in range(27_000)]
    mixture = [
        data
        for name in OTHER_COLLECTIONS + HELD_OUT_COLLECTIONS
        for data in _read_files(name)
    ]
    for title, files in {
        "mosaics of pets": mosaics,
        "the same, a third identical": mosaics[:18_000] + mosaics[:1] * 10_000,
        "eight collections together": mixture,
    }.items():
        edits = list(KINDS.values())
        copies = [
            make_copy(files[7 * i], edits[i % len(edits)], rng)
            for i in range(30_000 - len(files))
        ]
        paths = _write_files(directory, files + copies)
        _measure_cpu_seconds(paths[::100] + paths[-10:] + paths[:10])
        before, large, after = map(
            _measure_cpu_seconds, (paths[::10], paths, paths[::10])
        )
        small = (before + after) / 2
        yield title, *map(format_duration, (small, large)), f"{large / small:.1f}×"


def _list_neighboring_views(name: str, paths: Sequence[str]) -> list[tuple[int, int]]:
    if name == "coil20":
        return [(i, i - i % 72 + (i + 1) % 72) for i in range(len(paths))]
    if name != "eth80":
        return []
    objects, *angles = zip(*(Path(path).stem.split("-") for path in paths), strict=True)
    polar, azimuth = np.radians(np.array(angles, float))
    radius = np.sin(polar)
    axes = np.array([radius * np.cos(azimuth), radius * np.sin(azimuth), np.cos(polar)])
    is_near = axes.T @ axes > np.cos(np.radians(MAX_NEIGHBOR_DEGREES))
    is_same = np.array(objects)[:, None] == np.array(objects)
    return np.argwhere(np.triu(is_near & is_same, 1)).tolist()


def _generate_object_rows(_: Path) -> Rows:
    for name in "eth80", "trashnet", "pets", "coil20", "vehicles":
        paths, y = (collection := load_collection(name)).paths, collection.target
        X = load_embeddings(paths, ssg.PretrainedEmbedding())
        sets = find_duplicates(paths, "object", embeddings=X)
        groups = {i: rows[0] for rows in sets for i in rows}
        is_joined = [
            groups.get(i, i) == groups.get(j, j)
            for i, j in _list_neighboring_views(name, paths)
        ]
        majorities = [max(Counter(y[rows]).values()) / len(rows) for rows in sets]
        yield (
            name,
            f"{np.mean(is_joined):.1%}" if is_joined else "",
            f"{len(groups) / len(paths):.0%}",
            f"{len(sets[0])} ({len(sets[0]) / len(paths):.1%})",
            f"{np.average(majorities, weights=list(map(len, sets))):.3f}",
            f"{np.less(majorities, 0.95).sum()} of {len(sets)}",
        )


SCORES = "Recall", "Precision", "Missed pairs", "Other pairs"
TABLES: dict[str, tuple[Sequence[str], Callable[[Path], Rows]]] = {
    "copies": (("Method", "Setting", *SCORES), _generate_copy_rows),
    "held-out": (("Collection", "Images", *SCORES), _generate_held_out_rows),
    "speed": (("Method", "Time a file", "Ratio"), _generate_speed_rows),
    "growth": (("Files", "3,000", "30,000", "Ratio"), _generate_growth_rows),
    "objects": (
        (
            "Collection",
            "Adjacent views joined",
            "Images in sets",
            "Largest set",
            "Purity",
            "Sets under 0.95",
        ),
        _generate_object_rows,
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=TABLES, help="by default, all of them")
    selected = parser.parse_args().table
    for table in [selected] if selected else TABLES:
        header, generate_rows = TABLES[table]
        with TemporaryDirectory() as scratch:
            report_table(f"duplicates-{table}", header, generate_rows(Path(scratch)))
