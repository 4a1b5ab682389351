"""What both sides of the certification benchmark share."""

from typing import NamedTuple

MAX_ERROR = 0.05


class Run(NamedTuple):
    """The costs from no labels to a certificate. A decision is one image judged."""

    n_decisions_before: int  # Before the successful audit; failed audits included.
    n_decisions: int
    n_failed_audits: int
    error: float  # The true fraction of wrong labels that the certificate covers.
    update_seconds: float  # The CPU time of everything but the extraction.
