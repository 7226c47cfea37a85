"""The images that the page's sliders compare: lossless crops that no method has a say in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from quietscan.report.study import BaseStudy, Scene
from quietscan.report.table import marked
from quietscan.report.zoom import Square, choose_detail, choose_zoom

FOLDER = "compare"
SIDE = 128  # pixels


@dataclass(frozen=True)
class Slider:
    """`images` are labels and paths from the page: the reference, the input, then the methods."""

    heading: str
    text: str
    images: Sequence[tuple[str, str]]
    side: int
    legend: Sequence[str]


def _around(zoom: Square, shape: tuple[int, ...]) -> Square:
    side = min(SIDE, *shape[:2])
    top, left = (
        min(max(start + (zoom.side - side) // 2, 0), length - side)
        for start, length in zip((zoom.top, zoom.left), shape, strict=False)
    )
    return Square(top, left, side)


def _slider(study: BaseStudy, scene: Scene, stem: str) -> Slider:
    reference, window = study.sample(scene.rows[0].run, scene.where, reference=True), scene.window
    zoom = choose_zoom(reference, window) if window else choose_detail(reference)
    square, images = _around(zoom, reference.shape), []
    labelled = [
        (marked(row.label, row.marks), study.sample(row.run, scene.where)) for row in scene.rows
    ]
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
    scenes = enumerate(study.scenes(), 1)
    return [_slider(study, scene, f"{study.layout.study}-{number}") for number, scene in scenes]
