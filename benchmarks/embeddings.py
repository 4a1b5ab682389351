"""The throughput and start-up time of `PretrainedEmbedding`."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from timeit import timeit

import numpy as np
from sklearn.preprocessing import normalize

import sklearn_ssgraph as ssg
from sklearn_ssgraph._io.models import DINOV2, PINNED_COMMITS, SIGLIP2

from .data import load_collection
from .harness import Result, measure_seconds

MODELS = {"DINOv2": DINOV2, "SigLIP2": SIGLIP2}
# The target for the speedup, and for the mean cosine similarity to transformers.
PRECISION_TARGETS = {"float32": (1.2, 0.999), "int8": (2, 0.995)}
N_ROUNDS = 3
# The baseline stretches the whole image to 224 pixels too, and makes no request.
BASELINE_SCRIPT = """
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

options = {{"revision": "{revision}", "local_files_only": True}}
processor = AutoImageProcessor.from_pretrained(
    "{model}", size={{"height": 224, "width": 224}}, do_center_crop=False, **options
)
model = AutoModel.from_pretrained("{model}", **options)
model = getattr(model, "vision_model", model)

@torch.inference_mode()
def embed_images(paths):
    batches = (paths[i : i + 16] for i in range(0, len(paths), 16))
    inputs = (processor(list(map(Image.open, x)), return_tensors="pt") for x in batches)
    return torch.cat([model(**batch).pooler_output for batch in inputs]).numpy()
"""
SCRIPT = """
from sklearn_ssgraph import PretrainedEmbedding
embed_images = PretrainedEmbedding("{model}", device="cpu").transform
"""


def run_benchmarks() -> Iterator[Result]:
    paths = list(load_collection("pets").paths[::93])
    for title, model in MODELS.items():
        yield _time_first_embedding(title, model, paths[0])
    for title, model in MODELS.items():
        yield from _time_throughput(title, model, paths)


def _time_throughput(title: str, model: str, paths: list[str]) -> Iterator[Result]:
    namespace: dict = {}
    exec(_format_script(BASELINE_SCRIPT, model), namespace)
    functions = {"baseline": namespace["embed_images"]} | {
        precision: ssg.PretrainedEmbedding(
            model, device="cpu", precision=precision
        ).transform
        for precision in PRECISION_TARGETS
    }
    vectors = {name: function(paths) for name, function in functions.items()}
    # The rounds alternate, so that a change in the machine's speed affects all alike.
    seconds = dict.fromkeys(functions, np.inf)
    for _ in range(N_ROUNDS):
        for name, function in functions.items():
            seconds[name] = min(
                seconds[name], timeit(partial(function, paths), number=1)
            )
    expected = normalize(vectors["baseline"])
    for precision, (min_speedup, min_similarity) in PRECISION_TARGETS.items():
        similarities = (vectors[precision] * expected).sum(axis=1)
        yield Result(
            f"{title} in {precision}, per file",
            "transformers, batches of 16",
            seconds[precision] / len(paths),
            seconds["baseline"] / len(paths),
            min_speedup,
            f"{len(paths) / seconds[precision]:.1f} images/s; cosine: mean "
            f"{similarities.mean():.4f}, minimum {similarities.min():.4f}",
            similarities.mean() >= min_similarity,
        )


def _time_first_embedding(title: str, model: str, path: str) -> Result:
    def run_script(script: str) -> None:
        source = f"{_format_script(script, model)}embed_images([{str(path)!r}])"
        subprocess.run([sys.executable, "-c", source], check=True, capture_output=True)

    times = (measure_seconds(partial(run_script, x)) for x in (SCRIPT, BASELINE_SCRIPT))
    return Result(f"{title}: first embedding of a process", "transformers", *times, 5)


def _format_script(script: str, model: str) -> str:
    return script.format(model=model, revision=PINNED_COMMITS[model])
