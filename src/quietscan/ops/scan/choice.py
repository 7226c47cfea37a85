"""Which implementation of the scan runs. Kept apart, so that choosing one imports no kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

import torch

from quietscan.errors import QuietscanError, nearest
from quietscan.ops.hardware import BACKEND_DEVICES, Backend

# Not a context variable: autograd's threads must see it when they recompute a checkpointed block.
_chosen: list[tuple[str, set[str]]] = [("auto", set())]


@contextmanager
def use_backend(name: str) -> Iterator[set[str]]:
    """Within `with`, run the process's scans on back end `name`. Yields the set of those used.

    The names are auto, numba, triton, mamba-ssm and reference. The first use of a GPU back end
    compares a small case with the reference, and stops if they disagree. mamba-ssm copies its
    inputs, takes states of at most 256 values, and its gradients do not repeat exactly.
    """
    if name not in get_args(Backend):
        raise QuietscanError(f"unknown scan back end {name!r}: {nearest(name, get_args(Backend))}")
    _chosen.append((name, set()))
    try:
        yield _chosen[-1][1]
    finally:
        _chosen.pop()


def backend_name(device: torch.device) -> str:
    """The back end for a scan on `device`, which from now on counts as used."""
    name, used = _chosen[-1]
    if name == "auto":
        name = {"cpu": "numba", "cuda": "triton"}.get(device.type, "reference")
    if BACKEND_DEVICES.get(name, device.type) != device.type:
        raise QuietscanError(
            f"the {name} scan runs on {BACKEND_DEVICES[name]}, not {device.type}: "
            "use the back end 'auto'"
        )
    used.add(name)
    return name
