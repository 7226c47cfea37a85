"""Figures that show a colour image once, beside each method's version of one square of it."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Rectangle
from PIL import Image

from quietscan.report.canvas import MARGIN, NOTE_LINE, Canvas, wrapped
from quietscan.report.panels import HEADING
from quietscan.report.zoom import Square

# In inches. At 200 dots an inch, a pixel of a zoom-in is 4 dots wide and one of the overview 2.
SIDE, OVERVIEW, GAP, LABEL = 1.28, 1.6, 0.06, 0.36
OVERVIEW_PIXELS = 160
COLUMNS = 4
WIDTH = 2 * MARGIN + OVERVIEW + GAP + COLUMNS * (SIDE + GAP)

Labelled = tuple[str, np.ndarray]


def _show(canvas: Canvas, label: str, image: np.ndarray, x: float, y: float, width: float) -> None:
    lines = [part for line in label.splitlines() for part in textwrap.wrap(line, 22)]
    size = 8 * min(1, 2 / len(lines))
    canvas.text(x + width / 2, y - 0.025, "\n".join(lines), size, va="bottom")
    extent = (x, x + width, y + width * image.shape[0] / image.shape[1], y)
    canvas.axes.imshow(image, extent=extent, aspect="auto", interpolation="none")


def _overview(canvas: Canvas, scene: Labelled, zoom: Square, y: float, maps: bool) -> None:
    label, image = scene
    resampling = Image.Resampling.NEAREST if maps else Image.Resampling.BOX
    small = Image.fromarray(image)
    small.thumbnail((OVERVIEW_PIXELS, OVERVIEW_PIXELS), resampling, reducing_gap=None)
    width = OVERVIEW * small.width / max(small.size)
    _show(canvas, label, np.asarray(small), MARGIN, y, width)
    left, top, side = (width / image.shape[1] * n for n in (zoom.left, zoom.top, zoom.side))
    for colour, points in (("black", 2.2), ("white", 1.1)):  # one shows on any background
        corner = MARGIN + left, y + top
        canvas.axes.add_artist(Rectangle(corner, side, side, fill=False, ec=colour, lw=points))


def draw_details(
    heading: str,
    text: str,
    scene: Labelled,
    zoom: Square,
    images: Sequence[Labelled],
    caption: str,
    maps: bool = False,
    label: str = "",
) -> Canvas:
    """All images are (H, W, 3) uint8. The colours of `maps` are classes, and are never blended.

    With a `label`, `text` goes into the caption.
    """
    if label:
        text, caption = "", f"{text}\n{caption}"
    top = round(MARGIN + HEADING + NOTE_LINE * len(wrapped(text, WIDTH)) + LABEL, 2)
    grid = math.ceil(len(images) / COLUMNS) * (SIDE + LABEL) - LABEL
    canvas = Canvas(WIDTH, top + max(grid, OVERVIEW) + GAP, caption, not maps, label)
    canvas.text(MARGIN, MARGIN, heading, 10, ha="left", va="top", weight="bold")
    canvas.paragraph(MARGIN + HEADING, text)
    _overview(canvas, scene, zoom, top, maps)
    for i, (name, image) in enumerate(images):
        line, column = divmod(i, COLUMNS)
        x = MARGIN + OVERVIEW + 2 * GAP + column * (SIDE + GAP)
        _show(canvas, name, zoom.crop(image), x, top + line * (SIDE + LABEL), SIDE)
    return canvas
