"""Figures that stack bands of charts, each under a heading and above the key to its lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from quietscan.report.canvas import MARGIN, NOTE_LINE, Canvas, captioned, wrapped
from quietscan.report.plots import Pen, key, key_height

WIDTH = 9.4
HEADING, GAP, AXIS = 0.22, 0.12, 0.36


@dataclass(frozen=True)
class Band:
    """`draw(canvas, top)` fills `tall` inches with charts. Without it, `text` says why not."""

    heading: str
    text: str
    draw: Callable[[Canvas, float], None] | None = None
    pens: Sequence[Pen] = ()
    tall: float = 1.7

    @property
    def text_height(self) -> float:
        return HEADING + NOTE_LINE * len(wrapped(self.text, WIDTH)) + GAP

    @property
    def height(self) -> float:
        return self.text_height + (self.tall + AXIS + key_height(self.pens) if self.draw else 0)


def draw_bands(bands: Sequence[Band], caption: str, label: str) -> Canvas:
    """The text of a band that has charts goes into the caption."""
    caption = captioned([(band.heading, band.text) for band in bands], caption)
    bands = [replace(band, text="") if band.draw else band for band in bands]
    canvas = Canvas(WIDTH, MARGIN + sum(band.height for band in bands), caption, label=label)
    y = MARGIN
    for band in bands:
        canvas.text(MARGIN, y, band.heading, 10, ha="left", va="top", weight="bold")
        canvas.paragraph(y + HEADING, band.text)
        if band.draw:
            band.draw(canvas, y + band.text_height)
            key(canvas, y + band.text_height + band.tall + AXIS, band.pens)
        y += band.height
    return canvas
