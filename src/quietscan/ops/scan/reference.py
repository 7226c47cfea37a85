"""The selective scan as a plain loop: the definition that every kernel is tested against.

All back ends share this module's `scan` signature, which is channels last:

    u, delta, z   (batch, L, D)        A          (D, N)
    B, C          (batch, L, G, N)     D, bias    (D,)

Each of the G groups serves D / G consecutive channels. With `reverse` the scan starts at the last
step. With `columns=W` the L steps are the pixels of an image W wide, stored row by row and visited
column by column. Results stay in stored order.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def visiting_order(length: int, reverse: bool, columns: int, device: torch.device) -> Tensor:
    """The stored position of each step of the scan."""
    order = torch.arange(length, device=device).view(-1, columns).T.flatten()
    return order.flip(0) if reverse else order


def scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None,
    z: Tensor | None,
    bias: Tensor | None,
    softplus: bool,
    reverse: bool,
    columns: int,
) -> tuple[Tensor, Tensor]:
    """The output (batch, L, D) in `u`'s type, and the last state (batch, D, N)."""
    dtype = torch.promote_types(u.dtype, torch.float32)
    x, step = u.to(dtype), delta.to(dtype)
    if bias is not None:
        step = step + bias
    if softplus:
        step = F.softplus(step)
    batch, length, channels = u.shape
    grouped = (B.shape[2], channels // B.shape[2], -1)
    order = visiting_order(length, reverse, columns, u.device)
    rate = A.to(dtype).reshape(grouped)
    state = x.new_zeros(batch, *rate.shape)
    outputs = []
    for x_t, step_t, B_t, C_t in zip(
        *(v[:, order].unbind(1) for v in (x, step, B, C)), strict=True
    ):
        x_t, step_t = x_t.reshape(batch, *grouped), step_t.reshape(batch, *grouped)
        state = torch.exp(step_t * rate) * state + step_t * x_t * B_t[:, :, None]
        outputs.append((state * C_t[:, :, None]).sum(-1).flatten(1))
    y = torch.stack(outputs, 1)[:, order.argsort()]
    if D is not None:
        y = y + D * x
    if z is not None:
        y = y * F.silu(z.to(dtype))
    return y.to(u.dtype), state.detach().flatten(1, 2)
