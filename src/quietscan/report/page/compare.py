"""The images that the page's sliders compare: lossless crops that no method has a say in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from quietscan.evaluation.metrics import BENCHMARK
from quietscan.report.conventions import INPUT, credits_for
from quietscan.report.results import existing, sources
from quietscan.report.study import BaseStudy
from quietscan.report.table import Row, marked
from quietscan.report.zoom import Square, choose_detail, choose_zoom
from quietscan.studies.denomamba import study as denomamba
from quietscan.studies.denomamba.figures import PLATES
from quietscan.studies.ossmdnet import study as ossmdnet
from quietscan.studies.ossmdnet.figures import credit
from quietscan.studies.ps3t import study as ps3t

FOLDER = "compare"
SIDE = 128  # pixels


@dataclass(frozen=True)
class Scene:
    """The sample `name` as each of `rows` gives it, the input first. Photographs have no window."""

    heading: str
    text: str
    name: str
    rows: Sequence[Row]
    window: tuple[float, float] | None = None


@dataclass(frozen=True)
class Slider:
    """`images` are labels and paths from the page: the reference, the input, then the methods."""

    heading: str
    text: str
    images: Sequence[tuple[str, str]]
    side: int
    legend: Sequence[str]


def _denomamba(study: denomamba.Study) -> Iterator[Scene]:
    for trial, window in (*PLATES[3], *PLATES[4]):
        for origin in study.origins(trial)[:1]:
            credits = credits_for(sources(study.scores(INPUT, trial, origin)))
            yield Scene(
                study.heading(trial),
                " ".join([study.data(trial, origin), *credits]),
                f"{trial.split}.{trial.scored_on}.{origin}",
                [study.row(run, trial, origin) for run in study.compared(trial.trained_on)],
                window,
            )
            return


def _ps3t(study: ps3t.Study) -> Iterator[Scene]:
    for anatomy in ps3t.ANATOMIES:
        for origin in study.origins(anatomy)[:1]:
            credits = credits_for(sources(study.scores(INPUT, anatomy, origin)))
            yield Scene(
                anatomy.capitalize(),
                " ".join([study.data(anatomy, origin), *credits]),
                f"test.{anatomy}.{origin}",
                [study.row(run, [(anatomy, origin)]) for run in study.compared(anatomy)],
                BENCHMARK[anatomy],
            )


def _ossmdnet(study: ossmdnet.Study) -> Iterator[Scene]:
    for domain, sigma in (("natural", 25), ("remote", 50)):
        for scored in study.sets(domain)[:1] if study.noisy(sigma) else []:
            yield Scene(
                f"{scored.title}, σ = {sigma}",
                f"{study.data(domain, [scored])} {credit(scored)}",
                f"test.{scored.name}.{scored.origin}",
                [study.row(run, [scored]) for run in study.compared(domain, sigma)],
            )


def _scenes(study: BaseStudy) -> Iterator[Scene]:
    match study:
        case denomamba.Study():
            yield from _denomamba(study)
        case ps3t.Study():
            yield from _ps3t(study)
        case ossmdnet.Study():
            yield from _ossmdnet(study)


def _around(zoom: Square, shape: tuple[int, ...]) -> Square:
    side = min(SIDE, *shape[:2])
    top, left = (
        min(max(start + (zoom.side - side) // 2, 0), length - side)
        for start, length in zip((zoom.top, zoom.left), shape, strict=False)
    )
    return Square(top, left, side)


def _slider(study: BaseStudy, scene: Scene, stem: str) -> Slider:
    def sample(run: str, suffix: str = "") -> np.ndarray:
        return np.load(existing(study.layout.samples(run) / f"{scene.name}{suffix}.npy"))

    reference, window = sample(scene.rows[0].run, ".reference"), scene.window
    zoom = choose_zoom(reference, window) if window else choose_detail(reference)
    square, images = _around(zoom, reference.shape), []
    labelled = [(marked(row.label, row.marks), sample(row.run)) for row in scene.rows]
    # Files are numbered, so that no run's name has to be safe in a path or an address.
    for number, (label, image) in enumerate([("Reference", reference), *labelled]):
        pixels, path = square.crop(image), Path(FOLDER, f"{stem}-{number}.png")
        if window:
            pixels = np.rint(np.interp(pixels, window, (0, 255))).astype(np.uint8)
        Image.fromarray(pixels).save(study.layout.reports / path, optimize=True)
        images.append((label, path.as_posix()))
    shown = f" Window {window[0]:g}…{window[1]:g} HU.".replace("-", "−") if window else ""
    legend = dict.fromkeys(mark.legend for row in scene.rows for mark in row.marks)
    return Slider(scene.heading, scene.text + shown, images, square.side, [*legend])


def write_sliders(study: BaseStudy) -> list[Slider]:
    (study.layout.reports / FOLDER).mkdir(parents=True, exist_ok=True)
    scenes = enumerate(_scenes(study), 1)
    return [_slider(study, scene, f"{study.layout.study}-{number}") for number, scene in scenes]
