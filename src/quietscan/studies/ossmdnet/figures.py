"""Figures 3–9 of the OSSMDNet paper, and the page's sliders."""

from collections.abc import Iterator, Sequence

import numpy as np

from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.evaluation.metrics import psnr
from quietscan.report.canvas import Canvas
from quietscan.report.conventions import figure_label
from quietscan.report.details import draw_details
from quietscan.report.panels import Plate, draw_plates
from quietscan.report.results import existing
from quietscan.report.study import Scene
from quietscan.report.table import Row, marked
from quietscan.report.zoom import DETAIL_RULE, choose_detail
from quietscan.studies.ossmdnet.confusion import SIGMA, maps_folder
from quietscan.studies.ossmdnet.runs import ABLATION_SIGMA, Runs, ScoredSet, missing_images
from quietscan.studies.ossmdnet.tables import change, labels_text

# Each figure's domain, noise level and set; None is the set of the classified scene.
SHOWN: dict[int, tuple[str, float, str | None]] = {
    3: ("natural", 25, "kodak24"),
    4: ("natural", 50, "cbsd68"),
    5: ("remote", 25, "aid"),
    6: ("remote", 50, "whu-rs19"),
    7: ("remote", SIGMA, None),
    8: ("remote", SIGMA, None),
    9: ("natural", ABLATION_SIGMA, "urban100"),
}
MAPS, ABLATIONS = 8, 9
# Okabe and Ito's colours, which readers with any colour vision tell apart. White is unlabelled.
COLOURS = {"orange": (230, 159, 0), "green": (0, 158, 115), "black": (0, 0, 0)}
PALETTE = np.array([*COLOURS.values(), (255, 255, 255)], np.uint8)
CREDITS = {
    "astronaut": "Photograph: NASA, public domain, from scikit-image.",
    "chelsea": "Photograph: Stefan van der Walt, CC0, from scikit-image.",
    "coffee": "Photograph: Rachel Michetti, CC0, from scikit-image.",
    "rocket": "Photograph: SpaceX, public domain, from scikit-image.",
    **dict.fromkeys(
        ("osbs-029", "yell-541000", "pigeon-lake"), "Scene: sample data of DeepForest, MIT licence."
    ),
}


def credit(scored: ScoredSet) -> str:
    if scored.kind == "published":
        return f"Image from {scored.title}; terms: {CATALOGUE[scored.name].terms}."
    return CREDITS.get(scored.name, "")


def _class_map(study: Runs, name: str) -> np.ndarray:
    return PALETTE[np.load(existing(maps_folder(study.layout) / f"{name}.npy"))]


def _label(row: Row, score: str) -> str:
    return "\n".join([marked(row.label, row.marks, "\n"), score])


def _caption(study: Runs, rows: Sequence[Row], numbers: str) -> str:
    changes = [f"{row.label}: {made}." for row in rows if (made := change(study, row.run))]
    legend = dict.fromkeys(mark.legend for row in rows for mark in row.marks)
    opening = f"{numbers} of the whole image."
    return " ".join([opening, DETAIL_RULE, *changes, *legend])


def build_figure(study: Runs, number: int) -> Canvas:
    heading = f"Figure {number}. {study.FIGURES[number]}"
    domain, sigma, name = SHOWN[number]
    if name is None:
        scored = study.classified()
    elif found := study.set_for(name):
        scored = found
    else:
        label = figure_label(study.layout.scale, [], [])
        return draw_plates([Plate(heading, missing_images(name))], "", label)
    runs = study.variants() if number == ABLATIONS else study.compared(domain, sigma)
    rows = [study.row(run, [scored]) for run in runs]
    clean = study.sample(scored.noisy, scored.where, reference=True)
    text, zoom = f"{study.data(domain, [scored])} {credit(scored)}", choose_detail(clean)
    label = figure_label(study.layout.scale, [scored.source], rows, [credit(scored)])
    if number == MAPS:
        task = study.classification()
        images = [("Clean image", _class_map(study, "clean"))]
        for row in rows:
            score = f"{task.relative(row.run)[0]:.2%}"
            images.append((_label(row, score), _class_map(study, f"run.{row.run}")))
        text += f" {labels_text(task)} In that order they are {', '.join(COLOURS)}."
        caption = _caption(study, rows, "Numbers are the accuracy, relative to the clean image's,")
        scene = f"Labels\n({task.labels})", _class_map(study, "labels")
        return draw_details(heading, text, scene, zoom, images, caption, maps=True, label=label)
    images = [("Clean image", clean)]
    for row in rows:
        image = study.sample(row.run, scored.where)
        images.append((_label(row, f"{psnr(clean / 255, image / 255):.2f} dB"), image))
    scene = f"The whole clean image\n{clean.shape[1]}×{clean.shape[0]} pixels", clean
    caption = _caption(study, rows, "Numbers are the first seed's PSNR")
    return draw_details(heading, text, scene, zoom, images, caption, label=label)


def scenes(study: Runs) -> Iterator[Scene]:
    for domain, sigma in (("natural", 25), ("remote", 50)):
        for scored in study.sets(domain)[:1] if study.noisy(domain, sigma) else []:
            yield Scene(
                f"{scored.title}, σ = {sigma}",
                f"{study.data(domain, [scored])} {credit(scored)}",
                scored.where,
                [study.row(run, [scored]) for run in study.compared(domain, sigma)],
            )
