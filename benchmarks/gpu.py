"""`PretrainedEmbedding` on a CUDA GPU, from files: ``python -m benchmarks gpu``."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import torch
from PIL import Image
from sklearn.preprocessing import normalize
from transformers import AutoImageProcessor, AutoModel

import sklearn_ssgraph as ssg

from .data import load_collection
from .embeddings import MODELS
from .harness import Result, measure_seconds


class FileDataset(torch.utils.data.Dataset):
    """Files, decoded at the smallest sufficient JPEG scale and stretched to 224."""

    def __init__(self, paths: list[str], model: str) -> None:
        self.paths, self.processor = paths, AutoImageProcessor.from_pretrained(model)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> np.ndarray:
        with Image.open(self.paths[index]) as image:
            image.draft("RGB", (224, 224))
            square = image.convert("RGB").resize((224, 224), self.processor.resample)
        mean, std = np.float32([self.processor.image_mean, self.processor.image_std])
        planes = np.asarray(square).transpose(2, 0, 1).astype(np.float32, order="C")
        return (planes / 255 - mean[:, None, None]) / std[:, None, None]


def run_benchmarks() -> Iterator[Result]:
    paths = list(load_collection("pets").paths)
    with TemporaryDirectory() as directory:
        large_paths = [str(Path(directory, f"{i}.jpg")) for i in range(32)]
        for source, destination in zip(paths, large_paths, strict=False):
            Image.open(source).convert("RGB").resize((4032, 3024)).save(destination)
        for title, model in MODELS.items():
            yield _time_files(
                f"{title}, small JPEGs", model, list(np.resize(paths, 12_000))
            )
            yield _time_files(f"{title}, 12-megapixel JPEGs", model, 100 * large_paths)


def _time_files(title: str, name: str, paths: list[str]) -> Result:
    n_cores, vectors = joblib.cpu_count(), {}
    options = {"num_workers": n_cores, "persistent_workers": True, "pin_memory": True}
    loader = torch.utils.data.DataLoader(FileDataset(paths, name), 64, **options)
    model = AutoModel.from_pretrained(name)
    model = getattr(model, "vision_model", model).cuda()

    def run_baseline() -> None:
        with torch.inference_mode(), torch.autocast("cuda", torch.bfloat16):
            rows = [model(x.cuda(non_blocking=True)).pooler_output for x in loader]
        vectors["expected"] = normalize(torch.cat(rows).float().cpu())

    def run_descriptor() -> None:
        vectors["actual"] = ssg.PretrainedEmbedding(name).transform(paths)

    times = [measure_seconds(x, 2) / len(paths) for x in (run_descriptor, run_baseline)]
    similarity = (vectors["actual"] * vectors["expected"]).sum(axis=1).mean()
    return Result(
        f"{title}, per file",
        f"DataLoader, {n_cores} workers",
        *times,
        1,
        f"{torch.cuda.get_device_name()}; mean cosine {similarity:.4f}",
        similarity >= 0.99,
    )
