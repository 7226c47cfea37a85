"""The one evaluator: scores any denoiser on sets of pairs, and writes its metric files."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST, Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.metrics import METRICS, ct_scores, eight_bit, rgb_scores
from quietscan.evaluation.schema import ABOUT, DECIMALS, Method, MetricFile, summarise
from quietscan.files import digest, write_csv, write_json
from quietscan.progress import progress

# From a noisy image, the stack that it is in and its index there.
Denoise = Callable[[np.ndarray, Stack, int], np.ndarray]


def shown_slices(pairs: Stack) -> set[int]:
    """For figures: of each origin, the first patient's middle slice. No method has a say."""
    first: dict[str, str] = {}
    members = defaultdict(list)
    for index, row in enumerate(pairs.slices):
        if first.setdefault(row.origin, row.patient) == row.patient:
            members[row.origin].append(index)
    return {indices[len(indices) // 2] for indices in members.values()}


def _record(pairs: Stack, index: int, full: np.ndarray, image: np.ndarray) -> dict[str, Any]:
    row = pairs.slices[index]
    scores = ct_scores(full, image, row.anatomy) if pairs.units == "HU" else rgb_scores(full, image)
    about = {"set": pairs.folder.name, **row.model_dump(include=set(ABOUT))}
    return about | {name: f"{value:.{DECIMALS}f}" for name, value in scores.items()}


def score(denoise: Denoise, pairs: Stack, index: int) -> tuple[dict[str, Any], np.ndarray, float]:
    """One image's record but for its seed, the denoised image, and the seconds that it took."""
    low, full = pairs.pair(index)
    low = np.array(low, np.float32)
    start = time.perf_counter()
    image = denoise(low, pairs, index)
    seconds = time.perf_counter() - start
    if not np.isfinite(image).all():
        raise FloatingPointError
    return _record(pairs, index, full, image), image, seconds


def _keep_sample(
    layout: Layout, method: Method, pairs: Stack, index: int, image: np.ndarray
) -> None:
    row, folder = pairs.slices[index], layout.samples(method.run)
    name = f"{row.split}.{pairs.folder.name}.{row.origin}"
    np.save(folder / f"{name}.npy", image if pairs.units == "HU" else eight_bit(image))
    if method.model == "input":
        np.save(folder / f"{name}.reference.npy", pairs.image("full", index))


def evaluate(
    method: Method, denoisers: Mapping[int, Denoise], sets: Sequence[Stack], layout: Layout
) -> dict[str, Any]:
    """Write the run's records, metric file and sample images. Returns facts for provenance.

    There is one denoiser for each seed; the samples are the first one's.
    """
    records, seconds = [], []
    layout.samples(method.run).mkdir(parents=True, exist_ok=True)
    for (seed, denoise), pairs in product(denoisers.items(), sets):
        shown, name = shown_slices(pairs), pairs.folder.name
        for index in progress(range(len(pairs)), f"{method.run} on {name}", len(pairs)):
            try:
                record, image, took = score(denoise, pairs, index)
            except FloatingPointError:
                where = f"{pairs.slices[index].patient} of {name}"
                raise QuietscanError(f"{method.run} gives NaN or infinity on {where}") from None
            records.append({"seed": seed, **record})
            seconds.append(took)
            if index in shown and seed == min(denoisers):
                _keep_sample(layout, method, pairs, index, image)
    units = sets[0].units if sets else "HU"
    about = [name for name in ABOUT if name != "anatomy" or units == "HU"]
    write_csv(layout.records(method.run), [*about, *METRICS[units]], records)
    summary = MetricFile(**method.model_dump(), seeds=summarise(records))
    write_json(layout.metrics(method.run), summary.model_dump())
    return {
        "seconds_per_image": round(statistics.median(seconds), 6) if seconds else None,
        "data": {s.folder.relative_to(layout.pairs()).as_posix(): digest(s.folder) for s in sets},
        "manifests": {
            s.folder.relative_to(layout.pairs()).as_posix(): digest(s.folder / MANIFEST)
            for s in sets
        },
        "metrics": digest(layout.metrics(method.run)),
        "records": digest(layout.records(method.run)),
    }


def leave_receipt(layout: Layout, run: str, score: str, data: str, facts: dict[str, Any]) -> None:
    """Store `facts`, and hash the run's results into a folder that a table can depend on as one."""
    write_json(layout.facts(run), facts)
    receipt = layout.data / "scored" / layout.study / score / data / f"{run}.json"
    write_json(receipt, digest(layout.samples(run)))
