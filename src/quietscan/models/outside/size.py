"""The size of any denoiser: its parameters, and the multiply-accumulates of one forward pass.

Convolutions, matrix products and attention are counted, and so is the selective scan. Norms,
activations and filtered back-projection are not.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from quietscan.models.blocks.diffusion import GuidedDiffusion, short_chain
from quietscan.models.outside.onnx_network import OnnxNetwork
from quietscan.models.outside.onnx_size import onnx_operations, onnx_parameters
from quietscan.models.weights import Denoiser
from quietscan.ops.scan import backends
from quietscan.physics.projections import Projections

PER_STATE = 3  # for each step and channel of a scan: exp(ΔA)·h, ΔB·u and C·h


def parameters_of(model: Denoiser) -> int:
    if isinstance(model.network, OnnxNetwork):
        return onnx_parameters(model.network)
    return sum(parameter.numel() for parameter in model.parameters())


@contextmanager
def skipped_scans() -> Iterator[list[int]]:
    """Within this, a selective scan gives back its input, and lists the work that it would do."""
    work = []

    def scan(u: Tensor, delta: Tensor, A: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
        work.append(PER_STATE * u.numel() * A.shape[1])
        return u.clone(), u.new_zeros(len(u), *A.shape)

    # PyTorch's counter sees no GPU scan, and the CPU's would have to be compiled and run.
    with backends.replaced_by(scan):
        yield work


@contextmanager
def _unfused_attention() -> Iterator[None]:
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def _counted(forward: Callable[[], object]) -> int:
    from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

    # PyTorch has no formula for the CPU's attention, nor for its own layers' fused path.
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    formulas = {attention: lambda q, k, v, *_, **__: sdpa_flop_count(q, k, v)}
    with (
        skipped_scans() as scanned,
        _unfused_attention(),
        torch.no_grad(),
        FlopCounterMode(display=False, custom_mapping=formulas) as counter,
    ):
        forward()
    return counter.get_total_flops() // 2 + sum(scanned)


def operations_of(
    model: Denoiser,
    example: Tensor,
    dose: Tensor | None = None,
    projections: Projections | None = None,
) -> int | None:
    """For the arguments of the model's forward, which it runs once; None if they are unknown.

    A diffusion model's count has all its sampling steps, from passes with one step and with two.
    """
    network = model.network
    if isinstance(network, OnnxNetwork):
        each = onnx_operations(network, example.shape[2:])
        return None if each is None else len(example) * each

    def counted(steps: int) -> int:
        with short_chain(network, steps), torch.random.fork_rng([example.device] * example.is_cuda):
            return _counted(lambda: model(example, dose, projections))

    first = counted(1)
    if not isinstance(network, GuidedDiffusion):
        return first
    return first + (len(network.chain.times) - 1) * (counted(2) - first)
