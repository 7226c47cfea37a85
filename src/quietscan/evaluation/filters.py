"""The rows that need no training: the input itself, non-local means and BM3D."""

import re
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from pydantic import PositiveFloat
from skimage.restoration import denoise_nl_means

from quietscan.arguments import Settings
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.bm3d import bm3d
from quietscan.evaluation.evaluator import Denoise, by_fold
from quietscan.evaluation.metrics import SOFT_TISSUE, psnr, windowed
from quietscan.evaluation.schema import Method

STRENGTHS_HU = tuple(round(2 * 2 ** (i / 4), 1) for i in range(33))


class Filter(Settings):
    """An entry of `filters`. It is tuned on `data`'s validation pairs, and scored on `score`."""

    model: Literal["input", "nlmeans", "bm3d"]
    data: str
    score: str
    sigma: PositiveFloat | None = None


def nl_means(hu: np.ndarray, strength: float) -> np.ndarray:
    """5×5 patches, searched for within 5 pixels."""
    return denoise_nl_means(hu.astype(np.float32), patch_size=5, patch_distance=5, h=strength)


FILTERS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {"nlmeans": nl_means, "bm3d": bm3d}


def tune(pairs: Stack, threads: int, model: str = "nlmeans") -> float:
    """The strength with the best mean soft-tissue PSNR, by bisection on that curve's slope."""
    scores: dict[int, float] = {}

    def score(k: int) -> float:
        def one(index: int) -> float:
            images = (
                pairs.image("full", index),
                FILTERS[model](pairs.image("low", index), STRENGTHS_HU[k]),
            )
            return psnr(*(windowed(image, SOFT_TISSUE) for image in images))

        if k not in scores:
            with ThreadPoolExecutor(threads) as pool:
                scores[k] = statistics.mean(pool.map(one, range(len(pairs))))
        return scores[k]

    low, high = 0, len(STRENGTHS_HU) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if score(middle + 1) >= score(middle) else (low, middle)
    return STRENGTHS_HU[low]


def _with_strength(model: str, strength: float) -> Denoise:
    return lambda lows, *_: [FILTERS[model](low, strength) for low in lows]


def as_scored(method: Method) -> Callable[[np.ndarray], np.ndarray]:
    """The filter whose metric file this is, at the strength that it had in the first fold."""
    if method.model == "input":
        return lambda image: image
    [strength] = re.findall(r"^strength ([\d.]+) ", method.notes[0])
    return lambda image: FILTERS[method.model](image, float(strength))


def build_filter(
    run: str, entry: Filter, validation: Sequence[Stack], threads: int
) -> tuple[Method, Denoise]:
    """Each fold is tuned on its own `validation` pairs, since another fold tests on them."""
    if not len(validation[0]):
        raise QuietscanError(f"{validation[0].folder} has no images: give its cohort some")
    if entry.model == "input":
        return Method(run=run, model="input"), lambda lows, *_: lows
    if entry.sigma:
        note = f"strength {entry.sigma:g} grey levels, which is the noise's own deviation"
        return Method(run=run, model=entry.model, notes=[note]), _with_strength(
            entry.model, entry.sigma
        )
    strengths = {pairs.fold: tune(pairs, threads, entry.model) for pairs in validation}
    note = f"strength {strengths[1]} HU, tuned on the validation pairs of {entry.data}"
    note += "".join(f"; {strengths[fold]} HU in fold {fold}" for fold in sorted(strengths)[1:])
    method = Method(run=run, model=entry.model, trained_on=entry.data, notes=[note])
    return method, by_fold(
        {fold: _with_strength(entry.model, own) for fold, own in strengths.items()}
    )
