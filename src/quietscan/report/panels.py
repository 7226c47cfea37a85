"""Figures that set methods' images side by side, each above its zoom-in."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.patches import Rectangle

from quietscan.report.canvas import MARGIN, NOTE_LINE, Canvas, captioned, wrapped
from quietscan.report.zoom import Square

COLUMNS = 7
SIDE, GAP = 1.28, 0.04  # inches; a panel is 256 pixels wide
HEADING, LABEL = 0.22, 0.36
WIDTH = 2 * MARGIN + COLUMNS * (SIDE + GAP) - GAP
FRAME = "#ffc20a"
NOWHERE = Square(0, 0, 0)


@dataclass(frozen=True)
class Plate:
    """Labelled images of one shape (H, W), shown in one window. With none, `text` says why."""

    heading: str
    text: str
    images: Sequence[tuple[str, np.ndarray]] = ()
    window: tuple[float, float] = (0, 1)
    zoom: Square = NOWHERE

    @property
    def image_height(self) -> float:
        rows, columns = self.images[0][1].shape[:2]
        return SIDE * rows / columns

    @property
    def pitch(self) -> float:
        return LABEL + self.image_height + GAP + SIDE

    @property
    def text_height(self) -> float:
        return HEADING + NOTE_LINE * len(wrapped(self.text, WIDTH))

    @property
    def height(self) -> float:
        lines = math.ceil(len(self.images) / COLUMNS)
        return round(self.text_height + (lines and lines * self.pitch) + 0.14, 2)


def _panel(canvas: Canvas, plate: Plate, label: str, image: np.ndarray, x: float, y: float) -> None:
    lines = [part for line in label.splitlines() for part in textwrap.wrap(line, 21)]
    canvas.text(
        x + SIDE / 2, y + LABEL - 0.025, "\n".join(lines), 8 * min(1, 2 / len(lines)), va="bottom"
    )
    top, below = y + LABEL, y + LABEL + plate.image_height + GAP
    low, high = plate.window
    grey = ((image - low) / (high - low)).clip(0, 1)
    # "none" embeds an image's own pixels in a PDF; "auto" bounds the size of a large one.
    for part, start, height, interpolation in (
        (grey, top, plate.image_height, "none" if image.shape[1] < 256 else "auto"),
        (plate.zoom.crop(grey), below, SIDE, "none"),
    ):
        extent = (x, x + SIDE, start + height, start)
        canvas.axes.imshow(
            part, "gray", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation=interpolation
        )
    pixel = SIDE / image.shape[1]
    corner, side = (
        (x + plate.zoom.left * pixel, top + plate.zoom.top * pixel),
        plate.zoom.side * pixel,
    )
    for at, size in ((corner, side), ((x, below), SIDE)):
        canvas.axes.add_artist(
            Rectangle(at, size, size, fill=False, edgecolor=FRAME, linewidth=0.72)
        )


def draw_plates(plates: Sequence[Plate], caption: str, label: str = "") -> Canvas:
    """With a `label`, the text of a plate that has images goes into the caption."""
    if label:
        caption = captioned([(plate.heading, plate.text) for plate in plates], caption)
        plates = [replace(plate, text="") if plate.images else plate for plate in plates]
    canvas = Canvas(WIDTH, MARGIN + sum(plate.height for plate in plates), caption, label=label)
    y = MARGIN
    for plate in plates:
        canvas.text(MARGIN, y, plate.heading, 10, ha="left", va="top", weight="bold")
        canvas.paragraph(y + HEADING, plate.text)
        for i, (name, image) in enumerate(plate.images):
            line, column = divmod(i, COLUMNS)
            top = round(y + plate.text_height + line * plate.pitch, 2)
            _panel(canvas, plate, name, image, MARGIN + column * (SIDE + GAP), top)
        y += plate.height
    return canvas
