"""Putting a study's main methods through the phantom's scans."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation.filters import FILTERS, as_scored
from quietscan.evaluation.networks import run_network
from quietscan.evaluation.quality.measure import frequencies, measure, stored
from quietscan.evaluation.quality.scanning import Scans
from quietscan.evaluation.quality.schema import Measured, Scanned
from quietscan.evaluation.schema import MetricFile
from quietscan.models.context import Context
from quietscan.models.weights import load_model
from quietscan.progress import progress
from quietscan.seeds import derive_seed

Denoise = Callable[[np.ndarray, Context], np.ndarray]


def denoisers(layout: Layout, run: str, device: torch.device) -> Iterator[tuple[int, Denoise]]:
    """The run as it was scored: with each of its seeds, and a filter at its tuned strength."""
    method = MetricFile.model_validate_json(layout.metrics(run).read_bytes())
    for repeat, seed in enumerate(sorted(map(int, method.seeds))):
        if method.model not in ("input", *FILTERS):
            model = load_model(layout.weights(run, repeat)).to(device)
            yield seed, partial(run_network, model, device=device)
        else:
            yield seed, lambda image, _: as_scored(method)(image)


def assess(run: str, denoise: Denoise, scans: Scans, seed: int) -> Measured:
    def denoised(index: int, filled: bool) -> np.ndarray:
        # A network that samples draws alike for both versions of a scan.
        torch.manual_seed(derive_seed(seed, "phantom sampling", index))
        return denoise(*scans.scan(index, filled))

    plain, filled = (np.array([denoised(i, f) for i in range(scans.count)]) for f in (False, True))
    if not (np.isfinite(plain).all() and np.isfinite(filled).all()):
        raise QuietscanError(f"{run} gives NaN or infinity on the quality phantom")
    return measure(plain, filled, scans.protocol.pixel_mm)


def assess_study(layout: Layout, names: list[str], scans: Scans, device: torch.device) -> Scanned:
    runs = {
        run: {
            str(s): assess(run, denoise, scans, s) for s, denoise in denoisers(layout, run, device)
        }
        for run in progress(names, f"phantom scans of {layout.study}", len(names))
    }
    protocol = scans.protocol
    return Scanned(
        pixel_mm=protocol.pixel_mm,
        dose=protocol.dose,
        views=protocol.geometry.views,
        detectors=protocol.geometry.detectors,
        scans=scans.count,
        frequencies=stored(frequencies(protocol.pixel_mm)),
        runs=runs,
    )
