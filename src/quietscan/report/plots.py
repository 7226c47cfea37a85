"""Charts on a canvas: lines, intervals and the key to their colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from quietscan.report.canvas import INK, MARGIN, Canvas

# Okabe and Ito's colours, which most colour-blind readers tell apart; then again with dashes.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)))
KEY_COLUMNS, KEY_LINE, SMALL = 4, 0.16, 7
Box = tuple[float, float, float, float]  # left, top, width, height in inches


@dataclass(frozen=True)
class Pen:
    label: str
    colour: str = INK
    dashes: Any = "-"
    width: float = 1.0

    @classmethod
    def nth(cls, index: int, label: str) -> "Pen":
        turn, colour = divmod(index, len(COLOURS))
        return cls(label, COLOURS[colour], DASHES[turn % len(DASHES)])

    @property
    def style(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dashes, "linewidth": self.width}


def chart(canvas: Canvas, box: Box, across: str, up: str = "") -> Axes:
    """Empty axes that fill `box`; their labels lie outside it."""
    left, top, width, height = box
    page = canvas.figure.get_figheight()
    axes = canvas.figure.add_axes(
        (left / canvas.width, 1 - (top + height) / page, width / canvas.width, height / page)
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=SMALL, length=2, pad=1.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_xlabel(across, fontsize=SMALL, labelpad=2)
    axes.set_ylabel(up, fontsize=SMALL, labelpad=2)
    return axes


def lines(
    axes: Axes, curves: Sequence[tuple[Pen, ArrayLike, ArrayLike]], dots: bool = False
) -> None:
    for pen, x, y in curves:
        axes.plot(x, y, marker="o" if dots else "", markersize=2.2, **pen.style)


def intervals(axes: Axes, entries: Sequence[tuple[Pen, Sequence[float]]]) -> None:
    """From the top down, each pen's label and its (mean, low, high)."""
    for row, (pen, (mean, low, high)) in enumerate(entries):
        axes.plot([low, high], [row, row], color=pen.colour, linewidth=1.2)
        axes.plot(mean, row, "o", color=pen.colour, markersize=3)
    axes.set_yticks(range(len(entries)), [pen.label for pen, _ in entries], parse_math=False)
    axes.set_ylim(len(entries) - 0.5, -0.5)


def key_height(pens: Sequence[Pen]) -> float:
    return KEY_LINE * math.ceil(len(pens) / KEY_COLUMNS) + 0.1


def key(canvas: Canvas, top: float, pens: Sequence[Pen]) -> None:
    """A stroke of each pen beside its label, across the page."""
    for index, pen in enumerate(pens):
        line, column = divmod(index, KEY_COLUMNS)
        x = MARGIN + column * (canvas.width - 2 * MARGIN) / KEY_COLUMNS
        y = top + KEY_LINE * (line + 0.5)
        canvas.axes.plot([x, x + 0.3], [y, y], **pen.style)
        canvas.text(x + 0.36, y, pen.label, SMALL + 0.5, ha="left")
