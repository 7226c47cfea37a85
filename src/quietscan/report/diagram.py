"""Boxes, operators and arrows for architecture figures. Lengths are inches; y runs down."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyBboxPatch, Polygon

from quietscan.report.canvas import INK, Canvas

Point = tuple[float, float]
# Tints of a palette that colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE = "#cde6f7", "#fbe0b3", "#c5eadf", "#eed5e4"
YELLOW, GREY, WHITE = "#faf5c0", "#ebebeb", "#ffffff"
LINE = 0.8  # points


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    width: float
    height: float

    @property
    def left(self) -> Point:
        return self.x - self.width / 2, self.y

    @property
    def right(self) -> Point:
        return self.x + self.width / 2, self.y

    @property
    def top(self) -> Point:
        return self.x, self.y - self.height / 2

    @property
    def bottom(self) -> Point:
        return self.x, self.y + self.height / 2


class Diagram(Canvas):
    """Labels here are the project's own, so they may hold mathematics between dollar signs."""

    def __init__(self, width: float, height: float, caption: str, scale: str = "") -> None:
        label = f"Quietscan's network at {scale} scale. Only paper scale has it at full size."
        super().__init__(width, height, caption, label=label * bool(scale))

    def _plate(self, node: Node, fill: str, edge: str, layer: int) -> None:
        corner, style = (node.left[0], node.top[1]), "round,pad=0,rounding_size=0.05"
        self.axes.add_artist(
            FancyBboxPatch(
                corner, node.width, node.height, style, fc=fill, ec=edge, lw=LINE, zorder=layer
            )
        )

    def box(self, x: float, y: float, text: str, fill: str, width: float = 0.72) -> Node:
        node = Node(x, y, width, 0.16 + 0.14 * len(text.splitlines()))
        self._plate(node, fill, INK, 2)
        self.text(x, y, text, 7.5, parse_math=True, linespacing=1.3)
        return node

    def group(self, top: float, bottom: float, title: str) -> None:
        """A titled band across the page, behind what is drawn in it."""
        band = Node(self.width / 2, (top + bottom) / 2, self.width - 0.2, bottom - top)
        self._plate(band, "#fafafa", "#bbbbbb", 0)
        self.text(0.2, top + 0.16, title, 8.5, ha="left", weight="bold")

    def symbol(self, x: float, y: float, text: str) -> Node:
        self.text(x, y, text, 10, parse_math=True)
        return Node(x, y, 0.42, 0.26)

    def operator(self, x: float, y: float, sign: str) -> Node:
        """An element-wise sum ("+") or product ("×")."""
        self.axes.add_artist(Circle((x, y), 0.09, fc=WHITE, ec=INK, lw=LINE, zorder=2))
        for dx, dy in {"+": [(1.0, 0.0), (0.0, 1.0)], "×": [(0.7, 0.7), (0.7, -0.7)]}[sign]:
            self._line([(x - 0.055 * dx, y - 0.055 * dy), (x + 0.055 * dx, y + 0.055 * dy)], "-")
        return Node(x, y, 0.18, 0.18)

    def _line(self, points: Sequence[Point], style: str) -> None:
        self.axes.add_artist(Line2D(*zip(*points, strict=True), color=INK, lw=LINE, ls=style))

    def arrow(self, *points: Point, skip: bool = False) -> None:
        """An arrow through `points`; a `skip` connection is dashed."""
        tip = np.array(points[-1])
        along = tip - points[-2]
        along /= np.hypot(*along)
        base, across = tip - 0.07 * along, 0.028 * along[::-1] * (1, -1)
        self._line([*points[:-1], (base[0], base[1])], "--" if skip else "-")
        self.axes.add_artist(
            Polygon([tip, base + across, base - across], color=INK, lw=0, zorder=2)
        )

    def chain(self, *nodes: Node) -> None:
        """Arrows from left to right."""
        for start, end in pairwise(nodes):
            self.arrow(start.right, end.left)

    def branch(self, start: Node, end: Node) -> None:
        """An arrow that leaves the line to the right of `start` for another height."""
        x = start.right[0] + 0.1
        self.arrow(start.right, (x, start.y), (x, end.y), end.left)

    def join(self, start: Node, end: Node) -> None:
        """An arrow that comes back to `end` from another height."""
        self.arrow(start.right, (end.x, start.y), end.bottom if start.y > end.y else end.top)

    def bypass(self, start: Node, end: Node, rise: float) -> None:
        """A skip connection from the right of `start`, over the nodes between, into `end`."""
        x, y = start.right[0] + 0.1, start.y - rise
        self.arrow((x, start.y), (x, y), (end.x, y), end.top, skip=True)
