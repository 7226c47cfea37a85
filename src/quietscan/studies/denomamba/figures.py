"""Figures 3–5 of the DenoMamba paper, and the page's slider."""

from collections.abc import Iterator

from quietscan.report.canvas import Canvas
from quietscan.report.conventions import credits_for, figure_label
from quietscan.report.panels import Plate, draw_plates
from quietscan.report.results import sources
from quietscan.report.study import Scene
from quietscan.report.table import Row, marked
from quietscan.report.zoom import RULE, choose_zoom
from quietscan.studies.denomamba.runs import INPUT, Runs, Trial, missing_images

# Each plate's trial, and the paper's display window in HU.
PLATES = {
    3: [(Trial("main-25", "main-25"), (-150, 350))],
    4: [(Trial("main-10", "main-10"), (-350, 350))],
    5: [(Trial("main-25", "piglet-10"), (-400, 1000)), (Trial("main-25", "main-10"), (-250, 450))],
}


def _plate(
    study: Runs, heading: str, trial: Trial, window: tuple[int, int]
) -> tuple[Plate, list[Row], list[str]]:
    """The plate, its rows, and the sources of its image."""
    origins = study.origins(trial)
    if not origins:
        return Plate(heading, missing_images(trial.scored_on)), [], []
    origin = origins[0]
    where = trial.split, trial.scored_on, origin
    rows = [study.row(run, trial, origin) for run in study.compared(trial.trained_on)]
    reference = study.sample(INPUT, where, reference=True)
    images = [(marked(row.label, row.marks, "\n"), study.sample(row.run, where)) for row in rows]
    found = sources(study.scores(INPUT, trial, origin))
    text = [
        study.data(trial, origin),
        f"Window {window[0]}…{window[1]} HU.".replace("-", "−"),
        *credits_for(found),
    ]
    zoom = choose_zoom(reference, window)
    plate = Plate(
        heading, " ".join(text), [*images, ("Full-dose reference", reference)], window, zoom
    )
    return plate, rows, found


def build_figure(study: Runs, number: int) -> Canvas:
    plates, rows, found = [], [], []
    for letter, (trial, window) in zip("ab", PLATES[number], strict=False):
        name = f"Figure {number}{letter if len(PLATES[number]) > 1 else ''}"
        plate, own, images = _plate(study, f"{name}. {study.heading(trial)}", trial, window)
        plates.append(plate)
        rows += own
        found += images
    legend = dict.fromkeys(mark.legend for row in rows for mark in row.marks)
    caption = " ".join(["Each slice is chosen by position alone.", RULE, *legend])
    label = figure_label(study.layout.scale, found, rows, credits_for(found))
    return draw_plates(plates, caption, label)


def scenes(study: Runs) -> Iterator[Scene]:
    for trial, window in (*PLATES[3], *PLATES[4]):
        for origin in study.origins(trial)[:1]:
            credits = credits_for(sources(study.scores(INPUT, trial, origin)))
            yield Scene(
                study.heading(trial),
                " ".join([study.data(trial, origin), *credits]),
                (trial.split, trial.scored_on, origin),
                [study.row(run, trial, origin) for run in study.compared(trial.trained_on)],
                window,
            )
            return
