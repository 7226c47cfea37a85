"""Figures 1–3 of the PS³T paper, drawn from a network's own attributes."""

from typing import Any

from quietscan.report.diagram import BLUE, GREEN, GREY, ORANGE, PURPLE, WHITE, YELLOW, Diagram, Node

WIDTH, NORM = 9.3, "Layer\nnorm"


def _page(title: str, height: float, scale: str, caption: str) -> Diagram:
    origin = f"Drawn from the network's configuration at {scale} scale."
    page = Diagram(WIDTH, height, f"{origin} {caption}", scale)
    page.text(0.1, 0.1, title, 10, ha="left", va="top", weight="bold")
    return page


def _count(module: Any) -> str:
    return f"{sum(p.numel() for p in module.parameters()):,} parameters"


def _mlp(page: Diagram, x: float, y: float, mlp: Any) -> Node:
    width, hidden = mlp[1].in_features, mlp[1].out_features
    return page.box(x, y, f"MLP with GELU\n{width} → {hidden} → {width}", GREY, 1.15)


def _projection_domain(page: Diagram, y: float, network: Any) -> Node:
    page.group(y - 0.9, y + 1.0, f"Projection domain: {_count(network.projection)}")
    start = page.box(0.65, y, "Low-dose\nsinogram $S$", WHITE, 0.85)
    embedding = f"Projection\nembedding (Eq. 1)\n{network.rays} rays → {network.width}"
    row = [start, page.box(2.0, y, embedding, GREY, 1.15)]
    U = page.box(2.0, y + 0.66, "Uncertainty $U$\n(Eqs. 2–3)", YELLOW, 1.15)
    page.branch(start, U)
    for x, text, fill, kept in (
        (3.5, "Photon-aware\ntransformer, PT\n(Eqs. 4–6)", BLUE, network.attention),
        (5.0, "State space over\nthe views, PS³\n(Eqs. 7–10)", PURPLE, network.state_space),
    ):
        if kept:
            row.append(page.box(x, y, text, fill, 1.15))
            page.join(U, row[-1])
    output = page.box(6.5, y, "Projection\nreconstruction\n1×1 (Eq. 11)", GREY, 1.15)
    total = page.operator(7.5, y, "+")
    end = page.box(8.45, y, "Denoised\nsinogram $S_\\mathrm{pred}$", WHITE, 1.1)
    page.chain(*row, output, total, end)
    page.bypass(start, total, 0.48)
    return end


def draw_architecture(network: Any, scale: str) -> Diagram:
    """Figure 1. An ablated part is left out."""
    y = 1.1 if network.projection is None else 3.3
    page = _page(
        f"Figure 1. PS³T, {_count(network)}",
        y + 0.6,
        scale,
        "The circle is an element-wise sum and the dashed line a skip connection, which is ours. "
        "Training compares the denoised sinogram (Eqs. 13 and 18) and the denoised image (Eq. 15) "
        "with those at full dose. Figure 2 opens the photon-aware transformer, and Figure 3 the "
        "vision transformer.",
    )
    page.group(y - 0.7, y + 0.5, f"Image domain: {_count(network.vit)}")
    if network.projection is None:
        row = [page.box(5.0, y, "Low-dose\nimage", WHITE)]
    else:
        sinogram = _projection_domain(page, 1.3, network)
        fbp = page.box(3.5, y, "Differentiable\nFBP, $R$ (Eq. 14)", GREEN, 1.15)
        page.arrow(sinogram.bottom, (sinogram.x, y - 0.85), (fbp.x, y - 0.85), fbp.top)
        row = [fbp, page.box(5.0, y, "Image\n$CT_\\mathrm{pred}$", WHITE)]
    vit = page.box(6.5, y, f"Vision transformer\ndepth {len(network.vit.blocks)}", ORANGE, 1.25)
    page.chain(*row, vit, page.box(8.45, y, "Denoised\nimage", WHITE, 1.1))
    return page


def _attention(page: Diagram, y: float) -> None:
    start = page.symbol(0.45, y, "$x_t$")
    Q, K, V = (
        page.box(1.75, y + 0.42 * i, f"${name}_t = W_{name}\\,x_t$", GREY, 0.95)
        for i, name in enumerate("QKV")
    )
    logits = page.box(3.6, y, r"$Q_t K_t^{T} / \sqrt{d}$", BLUE, 0.95)
    total, softmax = page.operator(5.0, y, "+"), page.box(6.0, y, "Softmax", BLUE)
    product = page.box(7.4, y, "$A_t V_t$", BLUE)
    page.chain(start, Q, logits, total, softmax, product, page.symbol(8.85, y, "$z_t$"))
    for source, target in ((K, logits), (V, product)):
        page.branch(start, source)
        page.join(source, target)
    above = y - 0.52
    penalty = page.box(4.4, above, r"$-\alpha\,U_t$", YELLOW, 0.6)
    page.chain(
        page.symbol(0.45, above, "$S_t$"),
        page.box(1.75, above, r"$P_t = \exp(-S_t)$", YELLOW, 0.95),
        page.box(3.15, above, r"$U_t = 1 / \sqrt{P_t + \epsilon}$", YELLOW, 1.15),
        penalty,
    )
    page.join(penalty, total)


def _block(page: Diagram, y: float, attention: str, fill: str, mlp: Any) -> None:
    start = page.symbol(0.45, y, "in")
    first, second = page.operator(4.4, y, "+"), page.operator(7.9, y, "+")
    page.chain(
        *(start, page.box(1.5, y, NORM, GREY, 0.55), page.box(3.05, y, attention, fill, 1.9)),
        *(first, page.box(5.35, y, NORM, GREY, 0.55), _mlp(page, 6.7, y, mlp)),
        *(second, page.symbol(8.85, y, "out")),
    )
    page.bypass(start, first, 0.38)
    page.bypass(first, second, 0.38)


def draw_attention(network: Any, scale: str) -> Diagram:
    """Figure 2."""
    title = "Figure 2. Photon-aware attention"
    if not network.attention:
        return _page(title, 0.4, scale, "This network has `attention: false`, and so has none.")
    page = _page(
        title,
        4.15,
        scale,
        f"A token is {network.rays} neighbouring rays of view t, and its U is their mean. Eq. 5 "
        "prints no sign before αU. We subtract it from the logits of each key and keep α positive, "
        "so a starved ray gets less attention. The windows, norms, MLP and skip connections "
        "(dashed) are our reading.",
    )
    page.group(0.38, 2.6, "a) The attention (Eqs. 2–6)")
    _attention(page, 1.45)
    page.group(2.68, 4.05, "b) The photon-aware transformer")
    heads = f"{network.heads} × {network.width // network.heads} channels"
    attention = f"Photon-aware attention\n{network.window} tokens, {heads}"
    _block(page, 3.6, attention, BLUE, network.projection.layers[0].mlp)
    return page


def draw_vit(network: Any, scale: str) -> Diagram:
    """Figure 3."""
    vit, block = network.vit, network.vit.blocks[0]
    width, patch, y = vit.embed.out_channels, vit.patch, 1.3
    page = _page(
        "Figure 3. The image-domain vision transformer",
        3.35,
        scale,
        "The paper's text gives no layers or sizes for this network, so it is our reading. Detail "
        "is the image less its 3×3 mean. Every second block shifts its windows by half their side. "
        "Circles are element-wise sums and dashed lines are skip connections.",
    )
    page.group(0.38, 1.8, f"a) The network: {_count(vit)}")
    start, total = page.box(0.6, y, "Image", WHITE, 0.6), page.operator(7.9, y, "+")
    page.chain(
        start,
        page.box(1.65, y, "Detail\nand level", GREY),
        page.box(2.95, y, f"Patch embedding\n{patch}×{patch} pixels → {width}", GREY, 1.3),
        page.box(4.5, y, f"Transformer block\n× {len(vit.blocks)}", ORANGE, 1.25),
        page.box(5.85, y, f"Linear\n{width} → {patch**2}", GREY),
        page.box(7.0, y, "Tokens to\npixels", GREY),
        total,
        page.box(8.65, y, "Denoised\nimage", WHITE),
    )
    page.bypass(start, total, 0.42)
    page.group(1.88, 3.25, "b) A transformer block")
    heads, window = block.attention.heads, block.attention.window
    sizes = f"{window}×{window} tokens, {heads} × {width // heads} channels"
    _block(page, 2.8, f"Window attention\n{sizes}", ORANGE, block.mlp)
    return page


DIAGRAMS = {1: draw_architecture, 2: draw_attention, 3: draw_vit}
