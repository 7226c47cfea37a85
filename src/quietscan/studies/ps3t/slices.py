"""The slice that Figures 4–7 show of each anatomy, as panels and as intensity profiles."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quietscan.evaluation.metrics import BENCHMARK
from quietscan.report.canvas import INK, MARGIN, Canvas
from quietscan.report.conventions import INPUT, credits_for
from quietscan.report.panels import FRAME, Plate
from quietscan.report.plots import COLOURS, Pen, chart, lines
from quietscan.report.results import sources
from quietscan.report.sheets import Band
from quietscan.report.table import Row, marked
from quietscan.report.zoom import choose_zoom
from quietscan.studies.ps3t.runs import PROPOSED, Runs

REFERENCE = "Full-dose reference"
LINE_RULE = (
    "The line runs across the middle of the zoom-in, and is twice as long. The zoom-in is where "
    "the reference image has the most edges; no method's output plays a part."
)


def pens(rows: Sequence[Row], proposed: str = PROPOSED) -> list[Pen]:
    """The input is grey and a study's own network red, in every figure."""
    red = len(COLOURS) - 1
    free = (index for index in itertools.count() if index % len(COLOURS) != red)

    def pen(row: Row) -> Pen:
        label = marked(row.label, row.marks)
        if row.run == INPUT:
            return Pen(label, "#a0a0a0", width=0.8)
        return Pen.nth(red if row.run == proposed else next(free), label)

    return [*map(pen, rows)]


def choose_line(reference: np.ndarray, window: tuple[float, float]) -> tuple[int, slice]:
    """The row and columns of the profile, from the reference alone."""
    zoom = choose_zoom(reference, window)
    left = min(max(zoom.left - zoom.side // 2, 0), reference.shape[1] - 2 * zoom.side)
    return zoom.top + zoom.side // 2, slice(left, left + 2 * zoom.side)


@dataclass(frozen=True)
class Shown:
    """One slice as each of `rows` gives it. Without `rows`, `text` says why."""

    heading: str
    text: str
    rows: Sequence[Row] = ()
    images: Sequence[np.ndarray] = ()  # the reference comes last
    window: tuple[float, float] = (0, 1)
    sources: Sequence[str] = ()

    @classmethod
    def of(cls, study: Runs, heading: str, anatomy: str, ablations: bool) -> "Shown":
        if not (origins := study.origins(anatomy)):
            return cls(heading, study.missing(anatomy))
        origin, window = origins[0], BENCHMARK[anatomy]
        rows = [study.row(run, [(anatomy, origin)]) for run in study.compared(anatomy, ablations)]
        where = "test", anatomy, origin
        images = [study.sample(row.run, where) for row in rows]
        images.append(study.sample(INPUT, where, reference=True))
        found = sources(study.scores(INPUT, anatomy, origin))
        text = [
            study.data(anatomy, origin),
            f"Window {window[0]:g}…{window[1]:g} HU.".replace("-", "−"),
            *credits_for(found),
        ]
        images = [image.astype(np.float32) for image in images]
        return cls(heading, " ".join(text), rows, images, window, found)

    def plate(self) -> Plate:
        if not self.rows:
            return Plate(self.heading, self.text)
        labels = [*(marked(row.label, row.marks, "\n") for row in self.rows), REFERENCE]
        images = [*zip(labels, self.images, strict=True)]
        zoom = choose_zoom(self.images[-1], self.window)
        return Plate(self.heading, self.text, images, self.window, zoom)

    def band(self) -> Band:
        if not self.rows:
            return Band(self.heading, self.text)
        reference, side = self.images[-1], Band.tall
        row, columns = choose_line(reference, self.window)
        along = np.arange(columns.stop - columns.start)
        used = [*pens(self.rows), Pen(REFERENCE, INK, (0, (2, 1)))]
        profiles = [(pen, along, i[row, columns]) for pen, i in zip(used, self.images, strict=True)]

        def draw(canvas: Canvas, top: float) -> None:
            extent, (low, high) = (MARGIN, MARGIN + side, top + side, top), self.window
            grey = ((reference - low) / (high - low)).clip(0, 1)
            canvas.axes.imshow(
                grey, "gray", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none"
            )
            ends = MARGIN + np.array([columns.start, columns.stop]) * side / reference.shape[1]
            y = top + (row + 0.5) * side / len(reference)
            canvas.axes.plot(ends, [y, y], color=FRAME, linewidth=1)
            across = "Pixels along the line, from the left"
            lines(chart(canvas, (2.4, top, 3.15, side), across, "CT number (HU)"), profiles)
            errors = [(pen, x, values - reference[row, columns]) for pen, x, values in profiles]
            lines(chart(canvas, (6.1, top, 3.15, side), across, "Minus the reference (HU)"), errors)

        return Band(self.heading, self.text, draw, used)
