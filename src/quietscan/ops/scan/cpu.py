"""The Numba scan as the PyTorch operator `quietscan::scan`."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from quietscan.ops.scan import cpu_kernels as kernels
from quietscan.ops.simd import BUNDLE, LANES
from quietscan.ops.threads import share_threads

_INPUTS = (
    "Tensor u, Tensor delta, Tensor A, Tensor B, Tensor C, Tensor? D, Tensor? z, Tensor? bias, "
    "bool softplus, bool reverse, int columns"
)
_library = torch.library.Library("quietscan", "FRAGMENT")
_library.define(f"scan({_INPUTS}, bool want_last, bool save) -> (Tensor, Tensor, Tensor)")
_library.define(
    f"scan_backward({_INPUTS}, Tensor saved, Tensor dy) -> (Tensor, Tensor, Tensor, Tensor, Tensor)"
)
_ZERO = torch.zeros(1, device="cpu", dtype=torch.float32)


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _padded(states: int) -> int:
    """The kernels work on whole bundles of states. Those that fill the last one stay zero."""
    return _ceil(states, BUNDLE) * BUNDLE


def _view(tensor: Tensor | None, width: int) -> tuple[int, ...]:
    """Address and (batch, step, group, item) strides; (batch, step, D) is cut into groups."""
    if tensor is None:
        return (0, 0, 0, 0, 0)
    if tensor.dim() == 4:
        return (tensor.data_ptr(), *tensor.stride())
    batch, step, item = (0, 0, *tensor.stride())[-3:]
    return (tensor.data_ptr(), batch, step, item * width, item)


def _parts(u: Tensor, B: Tensor) -> int:
    """Into how many tasks each batch item's group is cut, so that all threads get equal work."""
    threads, groups = share_threads(), B.shape[2]
    tiles = _ceil(u.shape[2] // groups, LANES)
    return min(tiles, threads // math.gcd(threads, len(u) * groups))


def _launch(inputs: tuple[Any, ...], parts: int, saved: Tensor, **others: Tensor | None) -> None:
    u, delta, A, B, C, D, z, bias, softplus, reverse, columns = inputs
    (batch, length, channels), (groups, states) = u.shape, B.shape[2:]
    D, bias = (_ZERO.expand(channels) if v is None else v for v in (D, bias))
    tensors = dict(u=u, delta=delta, A=A.T, B=B, C=C, D=D, z=z, bias=bias, **others)
    if any(t is not None and t.dtype != torch.float32 for t in tensors.values()):
        raise TypeError("quietscan::scan takes float32 tensors")
    tasks, width, dBC = batch * groups * parts, channels // groups, others.get("dBC")
    padded = _padded(states)
    scratch = u.new_zeros(tasks, kernels.scratch_rows(padded), LANES)
    job = (
        *(_view(tensors.get(name), width) for name in kernels.VIEWS),
        *(length, groups, width, states, padded, parts, softplus, reverse, columns),
        *(saved.data_ptr(), 0 if dBC is None else dBC.data_ptr(), scratch.data_ptr()),
    )
    at = np.empty((tasks, 2, kernels.CHUNK), np.int64)
    jobs = np.array([job], kernels.JOB)
    kernels.run(jobs, np.arange(padded + 2), at, scratch.shape[1], dBC is not None)


def _like(tensor: Tensor) -> Tensor:
    """An empty (batch, L, D) tensor with the same axis innermost."""
    if tensor.stride(1) == 1 and tensor.stride(2) != 1:
        return tensor.new_empty(tensor.mT.shape).mT
    return tensor.new_empty(tensor.shape)


def _empty_results(*args: Any) -> tuple[Tensor, Tensor, Tensor]:
    u, B, want_last, save = args[0], args[3], *args[-2:]
    (batch, length, channels), (groups, states) = u.shape, B.shape[2:]
    slots = (length - 1) // kernels.CHUNK if save else 0
    tiles = _ceil(channels // groups, LANES)
    saved = u.new_empty(batch, groups, tiles, slots, _padded(states), LANES)
    return _like(u), u.new_empty(batch, channels if want_last else 0, states), saved


def _forward(*args: Any) -> tuple[Tensor, Tensor, Tensor]:
    y, last, saved = _empty_results(*args)
    _launch(args[:-2], _parts(args[0], args[3]), saved, y=y, last=last.mT)
    return y, last, saved


def _empty_gradients(*args: Any) -> tuple[Tensor, ...]:
    """du, ddelta, dz, then A, D and bias together (batch, padded + 2, D), then B and C together."""
    u, delta, _, B, _, _, z = args[:7]
    (batch, length, channels), (groups, states) = u.shape, B.shape[2:]
    dz = u.new_empty(0) if z is None else _like(z)
    dBC = u.new_zeros(batch, groups, length, 2, _ceil(states, LANES) * LANES)
    return _like(u), _like(delta), dz, u.new_empty(batch, _padded(states) + 2, channels), dBC


def _backward(*args: Any) -> tuple[Tensor, ...]:
    *inputs, saved, dy = args
    du, ddelta, dz, dw, dBC = _empty_gradients(*args)
    parts = _parts(inputs[0], inputs[3])
    # Each task sums into a slice of its own, so the order of the additions never varies.
    shares = dBC if parts == 1 else dBC.new_zeros(len(dBC), dBC.shape[1], parts, *dBC.shape[2:])
    dz_or_none = None if inputs[6] is None else dz
    flat = shares.view(-1)
    _launch(tuple(inputs), parts, saved, y=dy, du=du, ddelta=ddelta, dz=dz_or_none, dw=dw, dBC=flat)
    if parts > 1:
        torch.sum(shares, 2, out=dBC)
    return du, ddelta, dz, dw, dBC


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs[:8], output[2])
    ctx.options, ctx.has_states = inputs[8:11], inputs[12]
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, dy: Tensor, *_: None) -> tuple[Tensor | None, ...]:
    if not ctx.has_states:
        raise RuntimeError("quietscan::scan needs save=True to be differentiated")
    *tensors, saved = ctx.saved_tensors
    du, ddelta, dz, dw, dBC = torch.ops.quietscan.scan_backward(*tensors, *ctx.options, saved, dy)
    states, dw = tensors[2].shape[1], dw.sum(0)
    dB, dC = dBC.transpose(1, 2)[..., :states].unbind(3)
    gradients = (du, ddelta, dw[:states].T, dB, dC, dw[-2], dz, dw[-1])
    given = (None if t is None else g for t, g in zip(tensors, gradients, strict=True))
    return *given, None, None, None, None, None


_library.impl("scan", _forward, "CPU")
_library.impl("scan_backward", _backward, "CPU")
torch.library.register_fake("quietscan::scan", _empty_results, lib=_library)
torch.library.register_fake("quietscan::scan_backward", _empty_gradients, lib=_library)
torch.library.register_autograd(
    "quietscan::scan", _differentiate, setup_context=_remember, lib=_library
)


def scan(*inputs: Any, want_last: bool = True) -> tuple[Tensor, Tensor]:
    """`reference.scan`, in float32. The last state is left empty unless wanted."""
    tensors = [t if t is None else t.float() for t in inputs[:8]]
    save = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
    y, last, _ = torch.ops.quietscan.scan(*tensors, *inputs[8:], want_last, save)
    return y.to(inputs[0].dtype), last
