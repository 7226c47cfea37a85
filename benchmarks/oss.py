"""OSSMDNet's OSS module at the paper's size, beside the same on mambapy's `pscan`. Prints JSON."""

# Measured on 2 threads of a Zen 3, 64 wide on 128² pixels. Each ratio has a target of 10.
#
#     Pass           Ours, ms  On pscan, ms  Ratio  With --keep-memory
#     Forward        30        803           26     8.3
#     Training step  91        2,457         27     7.9

import json
from collections.abc import Callable
from functools import partial
from unittest import mock

import torch
import torch.nn.functional as F
from mambapy.pscan import pscan
from timing import best_seconds, set_up_allocator
from torch import Tensor, nn

from quietscan.models.ossmdnet import OSSModule
from quietscan.pipeline.provenance import processor
from quietscan.training.optimiser import Adam
from quietscan.training.settings import Schedule

WIDTH, SIDE = 64, 128


def reordered_pscan(
    *inputs: Tensor, delta_softplus: bool, reverse: bool = False, columns: int = 1
) -> Tensor:
    """An ungated `selective_scan`. `pscan` only runs forwards, so other orders are copies."""
    u, delta, A, B, C, D, gate, bias = inputs
    assert delta_softplus and gate is None

    def transposed(steps: Tensor, width: int) -> Tensor:
        return steps.unflatten(1, (-1, width)).transpose(1, 2).flatten(1, 2)

    def flipped(steps: Tensor) -> Tensor:
        return steps.flip(1) if reverse else steps

    x, step, B, C = (flipped(transposed(v.mT, columns)) for v in (u, delta, B, C))
    step = F.softplus(step + bias)
    states = pscan(torch.exp(step[..., None] * A), (step * x)[..., None] * B[:, :, None])
    y = (states @ C[..., None]).squeeze(-1) + D * x
    return transposed(flipped(y), y.shape[1] // columns).mT


def forward(block: nn.Module, x: Tensor) -> Callable[[], object]:
    return partial(torch.inference_mode()(block), x)


def training_step(block: nn.Module, x: Tensor) -> Callable[[], object]:
    schedule = Schedule(
        steps=1, batch=1, learning_rate=1e-4, betas=(0.9, 0.999), curve_points=1, checkpoint_every=1
    )
    adam, x = Adam(block, schedule), x.clone().requires_grad_()
    return lambda: adam.step(block(x).abs().mean(), schedule.learning_rate)


def main() -> None:
    setting = {"keep_memory": set_up_allocator(__doc__), "threads": torch.get_num_threads()}
    print(json.dumps({"cpu": processor(), "width": WIDTH, "side": SIDE, **setting}))
    torch.manual_seed(0)
    block, x = OSSModule(WIDTH), torch.randn(1, SIDE, SIDE, WIDTH).movedim(-1, 1)
    nn.init.ones_(block.channel_norm.weight)  # so that the comparison covers the channel scans
    block.to(memory_format=torch.channels_last)
    on_pscan = mock.patch("quietscan.models.blocks.mamba.selective_scan", reordered_pscan)
    ours = forward(block, x)()
    with on_pscan:
        torch.testing.assert_close(forward(block, x)(), ours, rtol=1e-3, atol=1e-3)
    for task in (forward, training_step):
        call = task(block, x)
        ms = {"quietscan": 1e3 * best_seconds(call)}
        with on_pscan:
            ms["pscan"] = 1e3 * best_seconds(call, repeats=2, warm=False)
        row = {"pass": task.__name__, "ms": {k: round(v, 1) for k, v in ms.items()}}
        print(json.dumps(row | {"ratio": round(ms["pscan"] / ms["quietscan"], 1)}), flush=True)


if __name__ == "__main__":
    main()
