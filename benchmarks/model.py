"""Whole DenoMamba passes on the CPU, beside the same network on mambapy's `pscan`. Prints JSON."""

# Measured on 2 threads of a Zen 5. Each ratio has a target of 5.
#
#     Pass                                Ours, ms  On pscan, ms  Ratio
#     Inference at 256², paper size       3,555     62,281        17.5
#     Inference at 256², demo size        117       1,137         9.7
#     Training step, demo size and batch  73        255           3.5
#
# About half of a demo step is the fixed cost of dispatching its small operations.

import json
from collections.abc import Callable
from functools import partial
from unittest import mock

import torch
from peers import on_pscan
from timing import best_seconds, set_up_allocator
from torch import nn

from quietscan import build_model
from quietscan.pipeline.provenance import processor
from quietscan.pipeline.recipes import read_recipe
from quietscan.training.optimiser import Adam


def inference(network: nn.Module) -> Callable[[], object]:
    return partial(torch.inference_mode()(network), torch.randn(1, 1, 256, 256))


def training_step(network: nn.Module) -> Callable[[], object]:
    s = read_recipe("denomamba-25", "demo").schedule
    adam, x = Adam(network, s), torch.randn(s.batch, 1, s.patch, s.patch)
    return lambda: adam.step(network(x).abs().mean(), 1e-4)


def main() -> None:
    setting = {"keep_memory": set_up_allocator(__doc__), "threads": torch.get_num_threads()}
    print(json.dumps({"cpu": processor(), **setting}))
    for task, scale, repeats in (
        (inference, "demo", 5),
        (training_step, "demo", 10),
        (inference, "paper", 1),
    ):
        network = build_model("denomamba", **read_recipe("denomamba-25", scale).network)
        call = task(network.to(memory_format=torch.channels_last))
        ms = {"quietscan": 1e3 * best_seconds(call, repeats=repeats)}
        with mock.patch("quietscan.models.blocks.mamba.selective_scan", on_pscan):
            ms["pscan"] = 1e3 * best_seconds(call, repeats=repeats, warm=False)
        row = {"pass": task.__name__, "size": scale, "ms": {k: round(v, 1) for k, v in ms.items()}}
        print(json.dumps(row | {"ratio": round(ms["pscan"] / ms["quietscan"], 1)}), flush=True)


if __name__ == "__main__":
    main()
