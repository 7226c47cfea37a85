"""The selective scan on the CUDA kernel of mamba-ssm, an optional package."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from quietscan.errors import QuietscanError

MAX_STATES = 256
# Its kernel puts channels on the second axis of the grid. A 256 × 256 channel scan has one more.
MAX_CHANNELS = 65_535


def kernel() -> Callable[..., tuple[Tensor, Tensor]]:
    """mamba-ssm's `selective_scan_fn`."""
    try:
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn  # noqa: I001

        # Newer versions import without their kernel, and fail only when it is called.
        import selective_scan_cuda  # noqa: F401
    except Exception as error:  # A mismatched build fails with errors of many types.
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        raise QuietscanError(
            f"the scan back end 'mamba-ssm' cannot be imported ({reason}): install a build of "
            "mamba-ssm with its CUDA kernel, for your PyTorch and CUDA (docs/install.md), "
            "or use the back end 'auto'"
        ) from error
    return selective_scan_fn


def _transposed(x: Tensor, columns: int) -> Tensor:
    """The last axis, an image `columns` wide, read column by column."""
    return x.unflatten(-1, (-1, columns)).mT.flatten(-2) if columns > 1 else x


def _launches(groups: int, width: int) -> Iterator[tuple[int, slice]]:
    """The channel count and the groups of each call: whole groups, or a part of one."""
    together = max(MAX_CHANNELS // width, 1)
    for group in range(0, groups, together):
        channels = min(together, groups - group) * width
        for first in range(0, channels, MAX_CHANNELS):
            yield min(MAX_CHANNELS, channels - first), slice(group, group + together)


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
    """As `reference.scan`. Inputs are copied to the kernel's order, layout and type."""
    selective_scan_fn = kernel()
    _, length, groups, size = B.shape
    if size > MAX_STATES:
        raise QuietscanError(
            f"mamba-ssm takes a state size of at most {MAX_STATES}, not {size}: "
            "use the back end 'auto'"
        )
    # The kernel wants one type for all five sequences, and float32 for the parameters.
    types = (x.dtype for x in (u, delta, B, C, z) if x is not None)
    dtype = functools.reduce(torch.promote_types, types)
    dtype = torch.float32 if dtype == torch.float64 else dtype
    counts, group_slices = zip(*_launches(groups, u.shape[2] // groups), strict=True)

    def sequence(x: Tensor) -> Tensor:
        x = _transposed(x.movedim(1, -1), columns).to(dtype)
        return (x.flip(-1) if reverse else x).contiguous()

    def by_launch(x: Tensor | None) -> list[Tensor | None]:
        if x is None:
            return [None] * len(counts)
        # Splitting into one part would still cost a copy of the gradient.
        parts = x.split(counts, 2 if x.dim() == 3 else 0) if len(counts) > 1 else [x]
        return [sequence(p) if p.dim() == 3 else p.float().contiguous() for p in parts]

    outputs, states = [], []
    pieces = map(by_launch, (u, delta, A, D, z, bias))
    for group, u_, delta_, A_, D_, z_, bias_ in zip(group_slices, *pieces, strict=True):
        B_, C_ = sequence(B[:, :, group]), sequence(C[:, :, group])
        y, last = selective_scan_fn(u_, delta_, A_, B_, C_, D_, z_, bias_, softplus, True)
        outputs.append(y)
        states.append(last.detach())
    y = torch.cat(outputs, 1) if len(outputs) > 1 else outputs[0]
    y = y.flip(-1) if reverse else y
    if columns > 1:
        y = _transposed(y, length // columns)
    return y.mT.to(u.dtype), torch.cat(states, 1)
