"""Compiled forms of a network's repeated blocks, for its training steps alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

VARIANTS = 64  # of one class of block: a network's widths, times its images' sizes


def compilable_blocks(module: nn.Module) -> list[nn.Module]:
    """The outermost modules whose class says `compilable = True`."""
    if getattr(module, "compilable", False):
        return [module]
    return [*dict.fromkeys(b for child in module.children() for b in compilable_blocks(child))]


class CompiledBlocks:
    """Each block is compiled, not the network: equal blocks then share one compilation."""

    def __init__(self, blocks: list[nn.Module]) -> None:
        self.forwards = {b: torch.compile(b.forward, fullgraph=True, dynamic=False) for b in blocks}
        torch._dynamo.config.recompile_limit = VARIANTS

    @contextmanager
    def in_use(self) -> Iterator[None]:
        for block, forward in self.forwards.items():
            block.forward = forward
        try:
            yield
        finally:
            for block in self.forwards:
                del block.forward
