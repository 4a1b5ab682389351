"""The columns that all tables of predictions share."""

from collections.abc import Iterable

PREDICTION_HEADINGS = "path", "label", "confidence", "source"


def format_prediction(
    path: str, label: str, confidence: float, source: str
) -> list[str]:
    """Return the cells under `PREDICTION_HEADINGS`."""
    return [path, label, f"{confidence:.4f}", source]


def list_rank_headings(n_ranks: int) -> list[str]:
    """Return "label_1", "probability_1", "label_2" and so on."""
    ranks = range(1, n_ranks + 1)
    return [f"{name}_{rank}" for rank in ranks for name in ("label", "probability")]


def format_ranks(ranking: Iterable[tuple[str, float]], n_ranks: int) -> list[str]:
    """Return the cells under `list_rank_headings`. An unused rank has empty ones."""
    cells = [cell for label, p in ranking if label for cell in (label, f"{p:.4f}")]
    return (cells + ["", ""] * n_ranks)[: 2 * n_ranks]
