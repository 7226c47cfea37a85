"""The one evaluator: scores any denoiser on sets of pairs, and writes its metric files."""

import logging
import statistics
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from quietscan.data.folds import fold_digest
from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST, Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.metrics import METRICS, ct_scores, eight_bit, rgb_scores
from quietscan.evaluation.pace import ONE_BY_ONE, Pace
from quietscan.evaluation.saved_scores import SavedScores, batch_name
from quietscan.evaluation.schema import ABOUT, DECIMALS, Method, MetricFile, summarise
from quietscan.files import digest, write_csv, write_json
from quietscan.progress import progress

log = logging.getLogger(__name__)

# From noisy images of one size, the stack that they are in and their indices there.
Denoise = Callable[[Sequence[np.ndarray], Stack, Sequence[int]], Sequence[np.ndarray]]
RANGES = {"HU": (4096, "HU"), "RGB": (255, "grey levels")}
# An image of any content is within one range of the input; no mere lack of training gets this far.
BLOWN_UP_RANGES = 4


@dataclass(frozen=True)
class _Batch:
    name: str
    seed: int
    pairs: Stack
    indices: list[int]
    shown: bool  # whether figures take their images from this seed and fold


def shown_slices(pairs: Stack) -> set[int]:
    """For figures: of each origin, the first patient's middle slice. No method has a say."""
    first: dict[str, str] = {}
    members = defaultdict(list)
    for index, row in enumerate(pairs.slices):
        if first.setdefault(row.origin, row.patient) == row.patient:
            members[row.origin].append(index)
    return {indices[len(indices) // 2] for indices in members.values()}


def _noisy(pairs: Stack, indices: Sequence[int]) -> list[np.ndarray]:
    return [np.array(pairs.pair(index)[0], np.float32) for index in indices]


def _refuse_blow_up(run: str, pairs: Stack, index: int, low: np.ndarray, image: np.ndarray) -> None:
    where, (usual, unit) = f"image {index + 1} of {pairs.folder}", RANGES[pairs.units]
    advice = "so it gets no score. Train it again, with a lower learning_rate"
    if not np.isfinite(image).all():
        raise QuietscanError(f"{run} gives NaN or infinity on {where}, {advice}")
    change = np.abs(np.subtract(image, low, dtype=np.float64)).mean()
    if change > BLOWN_UP_RANGES * max(usual, np.ptp(low)):
        raise QuietscanError(
            f"{run} has diverged: it changes {where} by {change:.2g} {unit} on average, {advice}"
        )


def _record(pairs: Stack, index: int, image: np.ndarray) -> dict[str, Any]:
    row, full = pairs.slices[index], np.asarray(pairs.image("full", index))
    scores = ct_scores(full, image, row.anatomy) if pairs.units == "HU" else rgb_scores(full, image)
    about = {"set": pairs.name, **row.model_dump(include=set(ABOUT))}
    return about | {name: f"{value:.{DECIMALS}f}" for name, value in scores.items()}


def by_fold(denoisers: Mapping[int, Denoise]) -> Denoise:
    """Each fold's images go to that fold's denoiser, and those of another cohort to the first."""
    return lambda lows, pairs, indices: denoisers.get(pairs.fold, denoisers[1])(
        lows, pairs, indices
    )


def score(denoise: Denoise, pairs: Stack, index: int) -> dict[str, Any]:
    """One image's record, but for its seed."""
    [image] = denoise(_noisy(pairs, [index]), pairs, [index])
    return _record(pairs, index, image)


def _samples(method: Method, pairs: Stack, index: int, image: np.ndarray) -> dict[str, np.ndarray]:
    row = pairs.slices[index]
    name = f"{row.split}.{pairs.name}.{row.origin}"
    reference = {f"{name}.reference": pairs.image("full", index)} if method.model == "input" else {}
    return {name: image if pairs.units == "HU" else eight_bit(image), **reference}


def _score_batches(
    method: Method,
    denoisers: Mapping[int, Denoise],
    batches: Sequence[_Batch],
    saved: SavedScores,
    pace: Pace,
) -> Iterator[None]:
    """Score and save each batch. Only the denoising is done in this thread."""

    def read(batch: _Batch) -> tuple[_Batch, list[np.ndarray]]:
        return batch, _noisy(batch.pairs, batch.indices)

    def denoise(batch: _Batch, lows: list[np.ndarray]) -> tuple:
        start = time.perf_counter()
        images = denoisers[batch.seed](lows, batch.pairs, batch.indices)
        return batch, lows, images, (time.perf_counter() - start) / len(lows)

    def finish(batch: _Batch, lows: list, images: list, seconds: float) -> None:
        pairs, scores = batch.pairs, []
        samples: dict[str, np.ndarray] = {}
        shown = shown_slices(pairs) if batch.shown else set()
        for index, low, image in zip(batch.indices, lows, images, strict=True):
            _refuse_blow_up(method.run, pairs, index, low, image)
            scores.append((seconds, {"seed": batch.seed, **_record(pairs, index, image)}))
            if index in shown:
                samples |= _samples(method, pairs, index, image)
        saved.save(batch.name, scores, samples)

    noisy = pace.map(read, ((batch,) for batch in batches))
    return pace.map(finish, (denoise(*pair) for pair in noisy))


def evaluate(
    method: Method,
    denoisers: Mapping[int, Denoise],
    sets: Sequence[Stack],
    layout: Layout,
    identity: Callable[[int, Stack], object] = lambda *_: uuid.uuid4(),
    pace: Pace = ONE_BY_ONE,
) -> dict[str, Any]:
    """Write the run's records, metric file and sample images. Returns facts for provenance.

    There is one denoiser for each seed; the samples are the first one's. `identity` stands for
    the weights, settings, code and device with which a seed meets a set. What was scored before
    under the same identity is not scored again, and by default nothing was.
    """
    names = {pairs: pairs.folder.relative_to(layout.pairs()).as_posix() for pairs in sets}
    data = {name: fold_digest(pairs.folder) for pairs, name in names.items()}
    batches = []
    for seed, pairs in product(denoisers, sets):
        shown = seed == min(denoisers) and pairs.fold == 1
        inputs = identity(seed, pairs), seed, shown, names[pairs], data[names[pairs]]
        batches += [
            _Batch(batch_name(inputs, indices), seed, pairs, indices, shown)
            for indices in pace.batches(pairs.slices)
        ]
    saved = SavedScores(layout.saved_scores(method.run), {batch.name for batch in batches})
    left = [batch for batch in batches if batch.name not in saved]
    if done := len(batches) - len(left):
        log.warning("Resuming the scoring of %s after %d batches", method.run, done)
    scoring = _score_batches(method, denoisers, left, saved, pace)
    for _ in progress(scoring, f"scoring {method.run}", len(batches), done):
        pass
    scores = {
        (batch.seed, batch.pairs, index): one
        for batch in batches
        for index, one in zip(batch.indices, saved.load(batch.name), strict=True)
    }
    in_order = [scores[seed, s, i] for seed, s in product(denoisers, sets) for i in range(len(s))]
    seconds, records = [took for took, _ in in_order], [record for _, record in in_order]
    units = sets[0].units if sets else "HU"
    about = [name for name in ABOUT if name != "anatomy" or units == "HU"]
    write_csv(layout.records(method.run), [*about, *METRICS[units]], records)
    summary = MetricFile(**method.model_dump(), seeds=summarise(records))
    write_json(layout.metrics(method.run), summary.model_dump())
    saved.copy_samples(layout.samples(method.run))
    return {
        "seconds_per_image": round(statistics.median(seconds), 6) if seconds else None,
        "batch": pace.batch,
        "data": data,
        "manifests": {name: digest(pairs.folder / MANIFEST) for pairs, name in names.items()},
        "metrics": digest(layout.metrics(method.run)),
        "records": digest(layout.records(method.run)),
    }
