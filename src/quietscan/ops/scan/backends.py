"""Loading an implementation of the scan, and the check that a GPU one passes first."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.ops.agreement import require_agreement
from quietscan.ops.scan import reference

ScanFunction = Callable[..., tuple[Tensor, Any]]  # the last state may be left out
_checked: set[tuple[str, torch.device]] = set()
_stand_ins: list[ScanFunction] = []


def check(name: str, scan: ScanFunction, device: torch.device) -> None:
    """Compare a small case, gradients included, with the reference on the CPU."""
    generator = torch.Generator().manual_seed(0)
    wide, narrow = (2, 300, 12), (2, 300, 2, 16)
    shapes = (wide, wide, (12, 16), narrow, narrow, (12,), wide, (12,), wide)
    results = []
    with torch.inference_mode(False), torch.enable_grad():
        *values, dy = (torch.randn(shape, generator=generator, device="cpu") for shape in shapes)
        values[2] = -values[2].exp()
        # Identity hooks keep these tensors out of any activation checkpoint that encloses us.
        with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t):
            cases: dict[ScanFunction, torch.device] = {
                scan: device,
                reference.scan: torch.device("cpu"),
            }
            for function, where in cases.items():
                inputs = [v.detach().to(where).requires_grad_() for v in values]
                y, last = function(*inputs, True, False, 1)
                results.append([y, last, *torch.autograd.grad(y, inputs, dy.to(where))])
    advice = "Choose another back end, such as 'reference', and report this with your GPU's name."
    require_agreement(f"The {name} scan", results[0], results[1], advice)


def _import(name: str) -> ScanFunction:
    scan: ScanFunction
    if name == "numba":
        from quietscan.ops.scan.cpu import scan
    elif name == "triton":
        from quietscan.ops.scan.gpu import scan
    elif name == "mamba-ssm":
        from quietscan.ops.scan.mamba_ssm import scan
    else:
        scan = reference.scan
    return scan


def _check_once(name: str, device: torch.device) -> None:
    if (name, device) in _checked:
        return
    if name == "triton" and not find_spec("triton"):
        raise QuietscanError("Triton is not installed: install it, or use the back end 'reference'")
    check(name, _import(name), device)
    _checked.add((name, device))


# `torch.compile` runs it, and does not trace it. This is all that `assume_constant_result` does,
# after imports that would add seconds to every start.
_check_once._dynamo_marked_constant = True  # type: ignore[attr-defined]


@contextmanager
def replaced_by(scan: ScanFunction) -> Iterator[None]:
    """Within `with`, `scan` stands in for every back end."""
    _stand_ins.append(scan)
    try:
        yield
    finally:
        _stand_ins.pop()


def load(name: str, device: torch.device, want_last: bool) -> ScanFunction:
    """The back end's `scan`, imported on first use. A GPU one must first pass the check."""
    if _stand_ins:
        return _stand_ins[-1]
    if name in ("triton", "mamba-ssm"):
        _check_once(name, device)
    scan = _import(name)
    return functools.partial(scan, want_last=want_last) if name in ("numba", "triton") else scan
