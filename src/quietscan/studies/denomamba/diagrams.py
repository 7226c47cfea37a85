"""Figures 1–2 of the DenoMamba paper, drawn from a network's own attributes."""

from functools import partial
from typing import Any

from quietscan.report.diagram import BLUE, GREEN, GREY, ORANGE, PURPLE, WHITE, YELLOW, Diagram, Node

CONV3, CONV1, DEPTHWISE = "Conv\n3×3", "Conv\n1×1", "DWConv\n3×3"


def _shape(level: int, width: int) -> str:
    return f"H/{1 << level} × W/{1 << level} × {width}" if level else f"H × W × {width}"


def _stage(page: Diagram, x: float, y: float, name: str, stage: Any, shape: str, fill: str) -> Node:
    return page.box(x, y, f"{name}\n{len(stage)} × FuseSSM\n{shape}", fill, 1.3)


def _settings(page: Diagram, x: float, y: float, network: Any, scale: str) -> None:
    settings = {
        "Stages, K": [len(network.widths)],
        "Encoder channels": network.widths,
        "Encoder blocks, E": network.encoder_depths,
        "Decoder blocks, D": network.decoder_depths,
        "State size, N": [network.state],
        "Expansion, α": [network.expand],
        "Parameters": [sum(p.numel() for p in network.parameters())],
    }
    page.text(x, y, f"The network at {scale} scale", 8.5, ha="left", weight="bold")
    for i, (name, values) in enumerate(settings.items()):
        line = y + 0.26 + 0.21 * i
        page.text(x, line, name, ha="left")
        page.text(x + 1.5, line, ", ".join(f"{value:,}" for value in values), ha="left")


def draw_hourglass(network: Any, scale: str) -> Diagram:
    """Figure 1. `network` is a DenoMamba, which may be on the meta device."""
    stages, top, pitch = len(network.widths), 1.15, 1.2
    page = Diagram(
        10.3,
        top + pitch * max(2, stages - 1) + 0.45,
        "Drawn from the network's configuration. Down is a 3×3 convolution and a pixel unshuffle, "
        "and Up a 3×3 convolution and a pixel shuffle. Circles are element-wise sums and dashed "
        "lines are skip connections. Figure 2 opens a FuseSSM block.",
        scale,
    )
    _settings(page, 6.5, top + 0.9, network, scale)
    page.text(0.1, 0.1, "Figure 1. DenoMamba (Eqs. 2–3)", 10, ha="left", va="top", weight="bold")
    ys = [top + pitch * level for level in range(stages)]
    encoders = [
        _stage(
            page, 2.7, y, f"Encoder {k + 1}", network.encoder[k], _shape(k, network.widths[k]), BLUE
        )
        for k, y in enumerate(ys)
    ]
    below = encoders[-1]
    for i, level in enumerate(reversed(range(stages - 1))):
        y, between = ys[level], ys[level] + pitch / 2
        down, up = (
            page.box(2.7, between, "Down", GREY, 0.55),
            page.box(4.0, between, "Up", GREY, 0.55),
        )
        page.arrow(encoders[level].bottom, down.top)
        page.arrow(down.bottom, encoders[level + 1].top)
        if i == 0:
            page.join(below, up)
        else:
            page.arrow(below.top, (below.x, between), up.right)
        total = page.operator(4.0, y, "+")
        page.arrow(up.top, total.bottom)
        page.arrow(encoders[level].right, total.left, skip=True)
        shape = _shape(level, network.decoder_widths[i])
        below = _stage(page, 5.05, y, f"Decoder {stages - i}", network.decoder[i], shape, ORANGE)
        page.chain(total, below)
    noisy = page.box(0.47, top, "Low-dose\nimage $x$", WHITE)
    stem, total = page.box(1.42, top, CONV3, GREY, 0.5), page.operator(6.1, top, "+")
    shape = _shape(0, network.decoder_widths[-1])
    last = _stage(page, 7.15, top, "Decoder 1", network.decoder[-1], shape, ORANGE)
    head, residual = page.box(8.35, top, CONV3, GREY, 0.5), page.operator(9.0, top, "+")
    page.chain(noisy, stem, encoders[0])
    page.chain(
        below,
        total,
        last,
        head,
        residual,
        page.box(9.8, top, "Denoised\nimage $\\hat{y}$", WHITE, 0.78),
    )
    page.bypass(stem, total, 0.47)
    page.bypass(noisy, residual, 0.65)
    return page


def _fusion(page: Diagram, y: float, network: Any) -> None:
    block = network.encoder[0][0]
    paths = [
        ("Spatial module", BLUE, block.spatial is not None),
        ("Identity", WHITE, block.identity),
        ("Channel module", ORANGE, block.channel is not None),
    ]
    start = page.symbol(0.45, y, r"$z_\mathrm{in}$")
    present = [(i, name, fill) for i, (name, fill, kept) in enumerate(paths) if kept]
    pool = page.box(3.6, y, "Concat" if block.cfm else "Mean", GREEN)
    for i, name, fill in present:
        path = page.box(1.95, y + 0.42 * (i - 1), name, fill, 1.3)
        if i == 1:
            page.chain(start, path, pool)
        else:
            page.branch(start, path)
            page.join(path, pool)
    end = page.symbol(8.85, y, r"$z_\mathrm{out}$")
    if not block.cfm:
        page.chain(pool, end)
        return
    total, direct = page.operator(7.75, y, "+"), page.box(5.85, y + 0.42, "Conv 1×1", GREEN, 0.9)
    page.chain(pool, *(page.box(x, y, "Conv 3×3", GREEN, 0.9) for x in (5.15, 6.55)), total, end)
    page.branch(pool, direct)
    page.join(direct, total)
    page.text(5.85, y - 0.34, "Convolutional fusion module (CFM)", 7.5, style="italic")


def _module(page: Diagram, y: float, network: Any, module: Any, along: str, output: str) -> None:
    start, total = page.symbol(0.45, y, r"$z_\mathrm{in}$"), page.operator(8.25, y, "+")
    page.bypass(start, total, 0.36)
    page.chain(total, page.symbol(8.85, y, output))
    if not hasattr(module, "scans"):  # one of Table 5's variants
        page.chain(
            start, page.box(4.35, y, "Transformer: attention, then an MLP", PURPLE, 2.4), total
        )
        return
    width = network.widths[0]
    widen = f"Linear\n{width} → {network.expand * width}"
    norm, product = page.box(1.3, y, "Layer\nnorm", GREY, 0.55), page.operator(6.6, y, "×")
    page.chain(
        start,
        norm,
        page.box(2.3, y, widen, GREY),
        page.box(3.27, y, DEPTHWISE, GREY),
        page.box(4.13, y, "SiLU", YELLOW, 0.5),
        page.box(5.43, y, f"SSM along the {along}\nN = {network.state}", PURPLE, 1.55),
        product,
        page.box(7.4, y, f"Linear\n{network.expand * width} → {width}", GREY),
        total,
    )
    gate, activation = (
        page.box(2.3, y + 0.54, widen, GREY),
        page.box(4.13, y + 0.54, "SiLU", YELLOW, 0.5),
    )
    page.branch(norm, gate)
    page.chain(gate, activation)
    page.join(activation, product)


def _gated_convolution(page: Diagram, y: float) -> None:
    start = page.symbol(0.45, y, r"$\tilde{z}_\mathrm{cha}$")
    product, total = page.operator(6.6, y, "×"), page.operator(8.25, y, "+")
    value, gate = (
        [page.box(2.3, row, CONV1, GREY), page.box(3.27, row, DEPTHWISE, GREY)]
        for row in (y, y + 0.54)
    )
    activation, end = (
        page.box(4.13, y + 0.54, "ReLU", YELLOW, 0.5),
        page.symbol(8.85, y, r"$z_\mathrm{cha}$"),
    )
    norm = page.box(1.3, y, "Layer\nnorm", GREY, 0.55)
    page.chain(start, norm, *value, product, page.box(7.4, y, CONV1, GREY), total, end)
    page.branch(norm, gate[0])
    page.chain(*gate, activation)
    page.join(activation, product)
    page.bypass(start, total, 0.36)


def draw_block(network: Any, scale: str) -> Diagram:
    """Figure 2, with the widths of the first stage. An ablated part is left out."""
    block = network.encoder[0][0]
    module = partial(_module, network=network)
    mixed = r"$\tilde{z}_\mathrm{cha}$" if block.gcn else r"$z_\mathrm{cha}$"
    parts: list[tuple[str, Any, Any]] = [
        ("FuseSSM block (Eqs. 4–6)", block, partial(_fusion, network=network)),
        (
            "Spatial module (Eqs. 7–11)",
            block.spatial,
            partial(module, module=block.spatial, along="pixels", output=r"$z_\mathrm{spa}$"),
        ),
        (
            "Channel module: scan (Eqs. 12–14)",
            block.channel,
            partial(module, module=block.channel, along="channels", output=mixed),
        ),
        ("Channel module: gated convolution network (Eqs. 15–16)", block.gcn, _gated_convolution),
    ]
    present = [(title, draw) for title, part, draw in parts if part is not None]
    top, pitch = 0.38, 1.68
    page = Diagram(
        9.3,
        top + pitch * len(present),
        f"Drawn from the network's configuration at {scale} scale, with the first stage's "
        f"{network.widths[0]} channels. N is the size of the state. Circles are element-wise sums "
        "and products, and dashed lines are skip connections. The channel scan is our reading of "
        "Eq. 13: it runs along the channels, with weights shared across pixels.",
        scale,
    )
    page.text(0.1, 0.1, "Figure 2. Inside a FuseSSM block", 10, ha="left", va="top", weight="bold")
    for i, (title, draw) in enumerate(present):
        y = top + pitch * i
        page.group(y, y + pitch - 0.08, f"{'abcd'[i]}) {title}")
        draw(page, y + (0.74 if i else 0.9))
    return page


DIAGRAMS = {1: draw_hourglass, 2: draw_block}
