"""The public selective scan."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.ops.scan import backends, choice


def _grouped(name: str, value: Tensor, u: Tensor, states: int) -> Tensor:
    """B or C as (batch, L, G, N), or unchanged if it is constant in time, (dim, N)."""
    (batch, dim, length), shape = u.shape, value.shape
    if shape == (batch, states, length):
        return value.mT.unsqueeze(2)
    if shape == (dim, states):
        return value
    groups = shape[1] if len(shape) == 4 else 0
    if not groups or dim % groups or shape != (batch, groups, states, length):
        raise QuietscanError(
            f"{name} has shape {tuple(shape)}; expected {(dim, states)}, "
            f"{(batch, states, length)}, or ({batch}, G, {states}, {length}) with G dividing {dim}"
        )
    return value.permute(0, 3, 1, 2)


def _slabs(B: Tensor, C: Tensor, u: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Runs of channels in which B and C have the same groups, with both as (batch, L, G, N).

    A constant B or C makes each channel a group, whose gradients take L × N values: narrow slabs
    keep those to the size of an input.
    """
    batch, dim, length = u.shape
    widths = (dim // v.shape[1 if v.dim() == 2 else 2] for v in (B, C))  # dim / N, or a group
    cuts = {dim, *(cut for width in widths for cut in range(0, dim, max(width, 1)))}
    for start, end in pairwise(sorted(cuts)):
        b, c = (
            v[start:end].expand(batch, length, -1, -1)
            if v.dim() == 2
            else v.narrow(2, start * v.shape[2] // dim, 1)
            for v in (B, C)
        )
        b, c = torch.broadcast_tensors(b, c)
        yield slice(start, end), b, c


def selective_scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    delta_bias: Tensor | None = None,
    delta_softplus: bool = False,
    return_last_state: bool = False,
    *,
    reverse: bool = False,
    columns: int = 1,
) -> Any:
    """Mamba's selective scan, with the arguments of mamba-ssm's `selective_scan_fn`.

    With Δ = delta + delta_bias (then softplus, if asked) and h starting at zero, each step sets
    h ← exp(ΔA)·h + Δ·B·u and gives (C·h + D·u) × SiLU(z).

    u, delta, z and the result are (batch, dim, L), with any strides. A is (dim, N) and real. D and
    delta_bias are (dim,). B and C are (dim, N), (batch, N, L) or (batch, G, N, L). With
    `return_last_state` the result is a pair, whose state is (batch, dim, N) and has no gradient.

    `reverse` starts from the last step. `columns=W` reads the L steps as an image W wide and scans
    down its columns. The result stays in stored order.

    On the CPU, half types are converted to float32, and float64 runs as a plain loop. There is no
    second derivative. On CUDA, a group of under 32 channels, as a B or C of (dim, N) makes, is
    slow.
    """
    if u.dim() != 3 or A.dim() != 2 or not u.numel() or not A.numel():
        raise QuietscanError(
            f"u must be (batch, dim, L) and A (dim, N), none empty; "
            f"got {tuple(u.shape)} and {tuple(A.shape)}"
        )
    (_, dim, length), states, device = u.shape, A.shape[1], u.device
    for name, value, shape in (
        ("u", u, None),
        ("delta", delta, u.shape),
        ("A", A, (dim, states)),
        ("B", B, None),
        ("C", C, None),
        ("D", D, (dim,)),
        ("z", z, u.shape),
        ("delta_bias", delta_bias, (dim,)),
    ):
        if value is None:
            continue
        if shape and value.shape != shape:
            raise QuietscanError(f"{name} has shape {tuple(value.shape)}; expected {tuple(shape)}")
        if value.device != device or not value.is_floating_point():
            raise QuietscanError(
                f"{name} is {value.dtype} on {value.device}; expected real floats on {device}"
            )
    if columns < 1 or length % columns:
        raise QuietscanError(f"columns={columns} does not divide the length {length}")

    B, C = _grouped("B", B, u, states), _grouped("C", C, u, states)
    name = "reference" if u.dtype == torch.float64 else choice.backend_name(device)
    scan, options = (
        backends.load(name, device, return_last_state),
        (delta_softplus, reverse, columns),
    )
    x, step, gate = u.mT, delta.mT, None if z is None else z.mT
    if B.dim() == 4 and B.shape == C.shape:  # even a whole slice would cost a copy of its gradient
        y, last = scan(x, step, A, B, C, D, gate, delta_bias, *options)
    else:
        results = []
        for part, b, c in _slabs(B, C, u):
            rate, skip, bias = (v if v is None else v[part] for v in (A, D, delta_bias))
            gated = None if gate is None else gate[..., part]
            results.append(
                scan(x[..., part], step[..., part], rate, b, c, skip, gated, bias, *options)
            )
        outputs, lasts = zip(*results, strict=True)
        y, last = torch.cat(outputs, 2), torch.cat(lasts, 1) if return_last_state else None
    return (y.mT, last) if return_last_state else y.mT
