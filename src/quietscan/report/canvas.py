"""A page to draw on, in inches from its top left corner, saved the same way every time."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

DPI = 200
INK = "#1a1a1a"
MARGIN = 0.1
NOTE_SIZE, NOTE_LINE = 9.5, 0.18  # points, inches
CAPTION = "Description"  # its key in a PNG file


def wrapped(text: str, width: float) -> list[str]:
    """`text` as lines for a page `width` inches wide."""
    return textwrap.wrap(text, int((width - 2 * MARGIN) * 72 / (0.55 * NOTE_SIZE)))


def captioned(parts: Sequence[tuple[str, str]], caption: str) -> str:
    """One caption for a figure whose `parts` each have a heading and a text, a line for each."""
    lines = [f"{heading}. {text}" if len(parts) > 1 else text for heading, text in parts if text]
    return "\n".join([*lines, caption]).strip()


def _in_palette(pixels: np.ndarray) -> Image.Image:
    """128 greys and 128 tints, which halves the file. A grey pixel never takes on a tint."""
    grey = (pixels == pixels[..., :1]).all(axis=-1)
    tints = Image.fromarray(pixels * ~grey[..., None]).quantize(128, Image.Quantize.MAXCOVERAGE)
    image = Image.fromarray(np.where(grey, pixels[..., 0] // 2, np.asarray(tints) + 128))
    image.putpalette([*np.arange(1, 256, 2).repeat(3).tolist(), *(tints.getpalette() or [])[:384]])
    return image


class Canvas:
    """A drawing area of `width` × `height`, with a short `label` below it.

    The label says what must be known of the figure on its own. The `caption` is kept in the files'
    metadata, from which the page shows it as text; it is drawn only where there is no label.
    With `true_colour` the PNG keeps every colour, as photographs need.
    """

    def __init__(
        self, width: float, height: float, caption: str, true_colour: bool = False, label: str = ""
    ) -> None:
        self.caption, self.true_colour = caption, true_colour
        total = height + NOTE_LINE * len(wrapped(label or caption, width)) + MARGIN
        width, total = (round(side * DPI) / DPI for side in (width, total))
        self.figure = Figure((width, total), DPI, facecolor="white")
        # One Axes holds everything: each further one would cost more than drawing an image.
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(total, 0))
        self.axes.set_axis_off()
        self.width = width
        self.paragraph(height, label or caption)

    def paragraph(self, top: float, text: str) -> None:
        for i, line in enumerate(wrapped(text, self.width)):
            y = top + NOTE_LINE * (i + 0.75)
            self.text(MARGIN, y, line, NOTE_SIZE, ha="left", va="baseline")

    def text(self, x: float, y: float, text: str, size: float = 8, **style: Any) -> None:
        """Centred text. Dollar signs stay text unless `parse_math` is set."""
        defaults: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "color": INK,
            "parse_math": False,
        }
        self.axes.text(x, y, text, fontsize=size, **defaults | style)

    def save(self, stem: Path) -> None:
        """Write `stem`.png and `stem`.pdf, neither with a date or a version in it."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        raster = FigureCanvasAgg(self.figure)
        raster.draw()
        pixels = np.asarray(raster.buffer_rgba())[..., :3]
        image = Image.fromarray(pixels) if self.true_colour else _in_palette(pixels)
        about = PngInfo()
        about.add_text(CAPTION, self.caption)
        image.save(stem.with_suffix(".png"), dpi=(DPI, DPI), pnginfo=about)
        undated = dict.fromkeys(("CreationDate", "Creator", "Producer"))
        metadata = {**undated, "Subject": self.caption}
        self.figure.savefig(stem.with_suffix(".pdf"), dpi=DPI, metadata=metadata)
