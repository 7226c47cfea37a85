"""Figures 1–2 of the OSSMDNet paper, drawn from a network's own attributes."""

from itertools import pairwise
from typing import Any

import torch

from quietscan.models.ossmdnet import OSSModule
from quietscan.ops.scan.reference import visiting_order
from quietscan.report.diagram import BLUE, GREEN, GREY, ORANGE, PURPLE, WHITE, YELLOW, Diagram, Node

CPU = torch.device("cpu")

CONV3, CONV1, NORM = "Conv\n3×3", "Conv\n1×1", "Layer\nnorm"
PITCH = 0.52  # between the cells of Figure 2


def _oss_module(network: Any) -> OSSModule | None:
    return next((part for part in network.modules() if isinstance(part, OSSModule)), None)


def _network(page: Diagram, y: float, network: Any) -> None:
    noisy = page.box(0.65, y, "Noisy\n$I_\\mathrm{LQ}$", WHITE, 0.6)
    stem = page.box(1.65, y, f"Conv 3×3\n3 → {network.width}", GREY)
    deep, residual = page.operator(6.85, y, "+"), page.operator(8.45, y, "+")
    page.chain(
        noisy,
        stem,
        page.box(2.7, y, NORM, GREY, 0.55),
        page.box(3.95, y, f"{len(network.groups)} × DFEG\nH × W × {network.width}", BLUE, 1.3),
        page.box(5.2, y, NORM, GREY, 0.55),
        page.box(6.1, y, CONV3, GREY, 0.55),
        deep,
        page.box(7.65, y, f"Conv 3×3\n{network.width} → 3", GREY),
        residual,
        page.box(9.3, y, "Denoised\n$I_\\mathrm{HQ}$", WHITE),
    )
    page.bypass(stem, deep, 0.33)
    page.bypass(noisy, residual, 0.45)


def _group(page: Diagram, y: float, network: Any) -> None:
    start, total = page.symbol(0.65, y, "$F_D$"), page.operator(6.85, y, "+")
    modules = page.box(3.95, y, f"{network.depth} × DFEM", ORANGE, 1.3)
    page.chain(start, modules, page.box(6.1, y, CONV3, GREY, 0.55), total)
    page.arrow(total.right, (7.4, y))
    page.bypass(start, total, 0.36)


def _half(page: Diagram, start: Node, layers: list[tuple[str, str]], name: str) -> Node:
    """A norm and `layers`, with a scaled skip round them. Returns the node of the result."""
    if not layers:
        return start
    x, y = start.x + 0.85, start.y
    boxes = [page.box(x, y, NORM, GREY, 0.55)]
    for text, fill in layers:
        x += 1.05
        boxes.append(page.box(x, y, text, fill, 0.85))
    total, end = page.operator(x + 0.8, y, "+"), page.symbol(x + 1.4, y, name)
    page.chain(start, *boxes, total, end)
    page.bypass(start, total, 0.36)
    page.text(total.x + 0.14, y - 0.27, "$×s$", 8, parse_math=True)
    return end


def _module(page: Diagram, y: float, network: Any) -> None:
    mixers = [("OSSModule", PURPLE)] * network.oss
    refiners = [("LRB", GREEN)] * network.local
    refiners += [("Channel\nattention", YELLOW)] * network.channel_attention
    mixed = _half(page, page.symbol(0.65, y, "$F_D^l$"), mixers, "$Z^l$")
    _half(page, mixed, refiners, "$F_D^{l+1}$")


def _local(page: Diagram, y: float, network: Any) -> None:
    conv = f"Conv 3×3\n{network.width} → {network.width}"
    first, last = page.box(1.65, y, conv, GREEN), page.box(3.75, y, conv, GREEN)
    page.arrow((0.65, y), first.left)
    page.chain(
        first, page.box(2.7, y, "GELU", YELLOW, 0.55), last, page.symbol(4.8, y, "$F_{LRB}$")
    )


def _omni(page: Diagram, y: float, network: Any) -> None:
    widen = f"Conv 1×1\n{network.width} → {network.expand * network.width}"
    start, state = Node(0.3, y, 0, 0), f"N = {network.state}"
    gated, scaled = page.operator(5.75, y, "×"), page.operator(8.2, y, "×")
    total, out = page.operator(8.65, y, "+"), page.box(9.25, y, CONV1, GREY, 0.5)
    page.chain(
        start,
        page.box(0.98, y, widen, GREY),
        page.box(1.95, y, "DWConv\n3×3", GREY, 0.65),
        page.box(2.75, y, "SiLU", YELLOW, 0.45),
        page.box(3.8, y, f"Four spatial scans\n{state}", PURPLE, 1.15),
        page.box(4.95, y, NORM, GREY, 0.55),
        gated,
        scaled,
        total,
        out,
    )
    page.arrow(out.right, (9.75, y))
    page.bypass(gated, total, 0.3)
    row = y + 0.6
    gate = page.box(0.98, row, widen, GREY), page.box(2.75, row, "SiLU", YELLOW, 0.45)
    page.branch(start, gate[0])
    page.chain(*gate)
    page.join(gate[1], gated)
    pool = page.box(6.4, row, "Pool,\nSiLU", YELLOW, 0.5)
    scans = page.box(7.45, row, f"Two channel scans\n{state}; norm", PURPLE, 1.2)
    page.branch(gated, pool)
    page.chain(pool, scans)
    page.join(scans, scaled)
    for x, line, name in ((1.48, y, "O1"), (1.7, row, "O2"), (5.44, y, "OP"), (8.45, row, "OC")):
        page.text(x, line - 0.16, f"$F_{{{name}}}$", 7, parse_math=True)


def draw_architecture(network: Any, scale: str) -> Diagram:
    """Figure 1. `network` is an OSSMDNet, which may be on the meta device."""
    parts = [  # title, whether the network has it, its painter, its first line and its height
        ("OSSMDNet (Eqs. 7–9)", True, _network, 0.85, 1.22),
        ("Deep feature extraction group, DFEG (Eq. 8)", True, _group, 0.74, 1.1),
        ("Deep feature extraction module, DFEM (Eqs. 10 and 12)", True, _module, 0.74, 1.1),
        ("Local residual block, LRB (Eq. 11)", network.local, _local, 0.58, 0.94),
        ("OSSModule, around OSSMamba (Eqs. 13–14)", network.oss, _omni, 0.68, 1.64),
    ]
    present, top, gap = [part for part in parts if part[1]], 0.38, 0.08
    page = Diagram(
        10.0,
        top + sum(part[-1] + gap for part in present),
        f"Drawn from the network's configuration at {scale} scale: "
        f"{sum(p.numel() for p in network.parameters()):,} parameters. Circles are element-wise "
        "sums and products, and dashed lines are skip connections; s is a learned scale for each "
        "channel, and N the size of the state. In our reading of Eq. 14 the channel scans rescale "
        "the gated spatial scans; as printed, they rescale the gate alone.",
        scale,
    )
    page.text(0.1, 0.1, "Figure 1. OSSMDNet", 10, ha="left", va="top", weight="bold")
    for letter, (title, _, paint, line, height) in zip("abcde", present, strict=False):
        page.group(top, top + height, f"{letter}) {title}")
        paint(page, top + line, network)
        top += height + gap
    return page


def _walk(page: Diagram, x: float, y: float, shape: tuple[int, int], order: list[int]) -> None:
    """A grid whose first cell is at (x, y), numbered in the `order` of its stored positions."""
    cells = []
    for step, place in enumerate(order):
        row, column = divmod(place, shape[1])
        fill = BLUE if step else ORANGE
        cells.append(page.box(x + PITCH * column, y + PITCH * row, str(step + 1), fill, 0.3))
    for start, end in pairwise(cells):
        if start.y == end.y:
            page.arrow(*((start.right, end.left) if start.x < end.x else (start.left, end.right)))
        elif start.x == end.x:
            page.arrow(*((start.bottom, end.top) if start.y < end.y else (start.top, end.bottom)))


def draw_scans(network: Any, scale: str) -> Diagram:
    """Figure 2, from the orders that the network's scans ask of the kernel."""
    module, side, channels = _oss_module(network), 4, 8
    page = Diagram(
        10.0,
        4.25 if module else 0.8,
        f"Drawn from the network's configuration at {scale} scale, on {side} × {side} pixels and "
        f"{channels} channels. Numbers give the order of the steps, and the state carries on from "
        "the end of one row or column to the start of the next. Each scan has weights of its own; "
        "the spatial results are summed, and so are the channel results.",
        scale,
    )
    page.text(0.1, 0.1, "Figure 2. The scan directions", 10, ha="left", va="top", weight="bold")
    if module is None:
        page.text(0.1, 0.55, "This network has no scans.", ha="left")
        return page
    page.group(0.38, 2.95, "a) Spatial scans over the pixels (Eq. 13)")
    for k, (reverse, by_column) in enumerate(module.scan.orders):
        x, order = (
            0.65 + 2.38 * k,
            visiting_order(side**2, reverse, side if by_column else 1, CPU),
        )
        name = f"{'H' if by_column else 'W'} {'backward' if reverse else 'forward'}"
        page.text(x + PITCH * (side - 1) / 2, 0.82, name)
        _walk(page, x, 1.12, (side, side), order.tolist())
    page.group(3.03, 4.17, "b) Channel scans over the pooled map (Eq. 14)")
    for k, (reverse, _) in enumerate(module.channel_scan.orders):
        x, name = 0.8 + 4.76 * k, f"Channel {'backward' if reverse else 'forward'}"
        page.text(x + PITCH * (channels - 1) / 2, 3.52, name)
        _walk(page, x, 3.84, (1, channels), visiting_order(channels, reverse, 1, CPU).tolist())
    return page


DIAGRAMS = {1: draw_architecture, 2: draw_scans}
