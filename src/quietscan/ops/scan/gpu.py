"""The selective scan on Triton, as two PyTorch custom operators.

The sequence is cut into chunks of 16 steps. A warp takes one chunk of 32 channels and runs it in
registers, in float32. Each program writes its share of a summed gradient and PyTorch adds the
shares, so there are no atomics, and gradients repeat exactly. The backward pass keeps one state a
chunk, N / 16 floats for each element of u, and needs three more buffers of that size while it runs.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from quietscan.ops.scan import gpu_kernels as kernels
from quietscan.ops.scan.gpu_warp import LANES, STEPS

CARRY_ROWS = 256
CARRY_TILE = 2048

_INPUTS = (
    "Tensor u, Tensor delta, Tensor A, Tensor B, Tensor C, Tensor? D, Tensor? z, Tensor? bias, "
    "bool softplus, bool reverse, int columns"
)
torch.library.define("quietscan::triton_scan", f"({_INPUTS}) -> (Tensor, Tensor)")
torch.library.define(
    "quietscan::triton_scan_backward",
    f"(Tensor d_out, Tensor states, {_INPUTS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
)


def scan(*inputs: Any, want_last: bool = True) -> tuple[Tensor, Tensor | None]:
    """As `reference.scan`, with the last state only if wanted. Inputs may have any strides."""
    # Only a compiler needs the operator, whose dispatch costs the host more than the launches.
    if torch.compiler.is_compiling():
        out, states = torch.ops.quietscan.triton_scan(*inputs)
    elif torch.is_grad_enabled():
        out, states = _Direct.apply(*inputs)
    else:
        out, states = _forward(*inputs)
    reverse = inputs[9]
    return out, states[:, 0 if reverse else -1].mT if want_last else None


def _blocks(count: int, block: int) -> int:
    return -(-count // block)


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _strided(*tensors: Tensor | None) -> list[tuple | None]:
    return [None if t is None else (t, *t.stride()) for t in tensors]


def _geometry(u: Tensor, B: Tensor, columns: int) -> tuple[tuple[int], tuple]:
    """The grid, and the sizes that the chunk kernels take."""
    batch, length, groups, size = B.shape
    width = u.shape[2] // groups
    programs = batch * _blocks(length, STEPS.value) * groups * _blocks(width, LANES.value)
    return (programs,), (length, length // columns if columns > 1 else None, groups, width, size)


def _empty_states(u: Tensor, A: Tensor) -> Tensor:
    batch, length, channels = u.shape
    chunks = _blocks(length, STEPS.value)
    return u.new_empty(batch, chunks, A.shape[1], channels, dtype=torch.float32)


def _chunk_states(
    signal: Tensor,
    delta: Tensor,
    A: Tensor,
    weights: Tensor,
    z: Tensor | None,
    bias: Tensor | None,
    softplus: bool,
    reverse: bool,
    columns: int,
    adjoint: bool,
) -> Tensor:
    """The state, or the adjoint state, that each chunk leaves: (batch, chunks, N, D)."""
    states = _empty_states(signal, A)
    batch, chunks, size, channels = states.shape
    spans = states.new_empty(batch, chunks, channels)
    grid, sizes = _geometry(signal, weights, columns)
    tensors = _strided(signal, delta, A, weights, z, bias)
    kernels.summarise[grid](
        *tensors, states, spans, *sizes, softplus, reverse, adjoint, num_warps=1
    )
    rows = min(_power_of_two(chunks), CARRY_ROWS)
    across = min(_power_of_two(channels), CARRY_TILE // rows)
    kernels.carry[(batch * size * _blocks(channels, across),)](
        *_strided(A), states, spans, chunks, channels, size, reverse, rows, across
    )
    return states


def _forward(*inputs: Any) -> tuple[Tensor, Tensor]:
    u, delta, A, B, C, D, z, bias, softplus, reverse, columns = inputs
    out = torch.empty_like(u)
    grid, sizes = _geometry(u, B, columns)
    with torch.cuda.device_of(u):
        states = _chunk_states(u, delta, A, B, None, bias, softplus, reverse, columns, False)
        kernels.forward[grid](
            *_strided(u, delta, A, B, C, D, z, bias), states, *_strided(out),
            *sizes, softplus, reverse, num_warps=1,
        )  # fmt: skip
    return out, states


@torch.library.register_fake("quietscan::triton_scan")
def _forward_shapes(u: Tensor, delta: Tensor, A: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(u), _empty_states(u, A)


def _empty_gradients(states: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    """Those of u, delta and z (empty without z), and each program's shares of the others."""
    u, delta, _, B, _, _, z, *_ = inputs
    batch, chunks, size, channels = states.shape
    length, groups = B.shape[1:3]
    return (
        torch.empty_like(u),
        torch.empty_like(delta),
        u.new_empty(0) if z is None else torch.empty_like(z),
        states.new_empty(batch * chunks, size + 2, channels),
        states.new_empty(batch, groups, _blocks(channels // groups, LANES.value), 2, size, length),
    )


def _backward(d_out: Tensor, states: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    u, delta, A, B, C, D, z, bias, softplus, reverse, columns = inputs
    d_u, d_delta, d_z, d_channel, d_group = _empty_gradients(states, *inputs)
    grid, sizes = _geometry(u, B, columns)
    with torch.cuda.device_of(u):
        adjoints = _chunk_states(d_out, delta, A, C, z, bias, softplus, not reverse, columns, True)
        kernels.backward[grid](
            *_strided(u, delta, A, B, C, D, z, bias), states, adjoints,
            *_strided(d_out, d_u, d_delta, None if z is None else d_z), d_channel, d_group,
            *sizes, softplus, reverse, num_warps=1,
        )  # fmt: skip
    return d_u, d_delta, d_z, d_channel, d_group


@torch.library.register_fake("quietscan::triton_scan_backward")
def _backward_shapes(d_out: Tensor, states: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
    return _empty_gradients(states, *inputs)


def _save(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1], *inputs[:8])
    ctx.options = inputs[8:]
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


@torch.autograd.function.once_differentiable
def _gradients(ctx: Any, d_out: Tensor | None, backward: Callable[..., Any]) -> tuple[Any, ...]:
    """Add up the programs' shares, in a fixed order. Autograd casts each to its input's type."""
    needed = ctx.needs_input_grad
    if d_out is None:
        return (None,) * len(needed)
    states, u, delta, A, B, C, *others = ctx.saved_tensors
    d_u, d_delta, d_z, d_channel, d_group = backward(
        d_out, states, u, delta, A, B, C, *others, *ctx.options
    )
    d_channel, d_group = d_channel.sum(0), d_group.sum(2)
    if B.dtype == C.dtype:  # one cast for both
        d_group = d_group.to(B.dtype)
    d_B, d_C = d_group.permute(2, 0, 4, 1, 3).unbind()
    found = d_u, d_delta, d_channel[:-2].T, d_B, d_C, d_channel[-2], d_z, d_channel[-1]
    return *(g if needed[i] else None for i, g in enumerate(found)), None, None, None


class _Direct(torch.autograd.Function):
    """The two operators, without their dispatch."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        output = _forward(*inputs)
        _save(ctx, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, *d_outputs: Any) -> tuple[Any, ...]:
        return _gradients(ctx, d_outputs[0], _backward)


torch.library.impl("quietscan::triton_scan", "default", _forward)
torch.library.impl("quietscan::triton_scan_backward", "default", _backward)
torch.library.register_autograd(
    "quietscan::triton_scan",
    lambda ctx, d_out, _: _gradients(ctx, d_out, torch.ops.quietscan.triton_scan_backward),
    setup_context=_save,
)
