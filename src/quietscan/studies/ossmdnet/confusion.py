"""The file behind the classification table, and the scores that follow from its counts."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from quietscan.data.layout import Layout
from quietscan.report.setup import Entries

TASK = "classification"
SIGMA = 50
Matrix = list[list[int]]  # pixels by label (rows) and by prediction (columns)


def compared_runs(filters: Entries, runs: Entries, domain: str, sigma: float) -> list[str]:
    """The filters, then the networks, that are scored on the domain's test sets at `sigma`."""
    wanted, listed = (domain, f"test/{domain}", sigma), {**filters, **runs}
    return [name for name, e in listed.items() if (e["data"], e["score"], e["sigma"]) == wanted]


def maps_folder(layout: Layout) -> Path:
    return layout.scored("tasks", TASK)


def agreement(confusion: ArrayLike) -> tuple[float, float]:
    """Overall accuracy and Cohen's kappa."""
    shares = np.asarray(confusion) / np.sum(confusion)
    accuracy, chance = float(np.trace(shares)), float(shares.sum(0) @ shares.sum(1))
    return accuracy, (accuracy - chance) / (1 - chance)


class Classification(BaseModel):
    """One scene of the test set `set`. `confusion` is by run, and counts no training pixel."""

    format: Literal[1] = 1
    set: str
    origin: str
    scene: str
    labels: Literal["machine-derived", "own mask"]
    classes: list[str]
    training_pixels: int
    clean: Matrix
    confusion: dict[str, Matrix]

    def relative(self, run: str | None) -> tuple[float, ...]:
        """The run's accuracy and kappa as fractions of the clean image's, which None names."""
        scores = agreement(self.clean if run is None else self.confusion[run])
        pairs = zip(scores, agreement(self.clean), strict=True)
        return tuple(ours / clean if clean > 0 else math.nan for ours, clean in pairs)
