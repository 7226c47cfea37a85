"""What the benchmarks share: a stopwatch and the scan's inputs."""

import argparse
import time
from collections.abc import Callable

import torch
from torch import Tensor

from quietscan.ops.compute import keep_freed_memory


def set_up_allocator(description: str | None) -> bool:
    """Read the command line, and return whether freed memory is now kept."""
    parser = argparse.ArgumentParser(description=description)
    why = "reuse freed memory, as the stages do; this helps the peers' large tensors most"
    parser.add_argument("--keep-memory", action="store_true", help=why)
    if keep := parser.parse_args().keep_memory:
        keep_freed_memory()
    return keep


def best_seconds(
    fn: Callable[[], object],
    device: str | torch.device = "cpu",
    repeats: int = 5,
    warm: bool = True,
) -> float:
    """The shortest of `repeats` timings, after one untimed call unless `warm` is off."""
    wait = torch.cuda.synchronize if torch.device(device).type == "cuda" else lambda: None
    times = []
    for _ in range(repeats + warm):
        wait()
        start = time.perf_counter()
        fn()
        wait()
        times.append(time.perf_counter() - start)
    return min(times[warm:])


def scan_inputs(
    batch: int, dim: int, length: int, device: str | torch.device = "cpu", states: int = 16
) -> dict[str, Tensor]:
    """Tensor arguments of `selective_scan` as a Mamba layer makes them, all requiring gradients.

    The longer of the axes dim and L holds an image's pixels, so the other is innermost in memory.
    """
    generator = torch.Generator().manual_seed(0)

    def draw(width: int) -> Tensor:
        if dim > length:
            return torch.randn(batch, width, length, generator=generator)
        return torch.randn(batch, length, width, generator=generator).mT

    inputs = {
        "u": draw(dim),
        "delta": draw(dim),
        "A": -torch.arange(1.0, states + 1).repeat(dim, 1),
        "B": draw(states),
        "C": draw(states),
        "D": torch.ones(dim),
        "z": draw(dim),
        "delta_bias": torch.linspace(-7, -2, dim),
    }
    return {name: value.to(device).requires_grad_() for name, value in inputs.items()}
