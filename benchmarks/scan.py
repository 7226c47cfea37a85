"""The CPU scan beside mambapy's `pscan` and the plain loop, on equal threads. Prints JSON."""

# Each scan has 16 states, with softplus, skip and gate. Best of three on 2 threads of a Zen 5, in
# ms, forward and then with backward:
#
#     Shape           Ours       pscan         Loop
#     (1, 96, 65536)  8.4, 32.7  898, 3,036    1,925, 14,090
#     (8, 64, 4096)   2.9, 9.4   123, 314      134, 675
#     (1, 768, 1024)  1.2, 3.7   31, 102       33, 173
#     (1, 65536, 96)  8.7, 27.5  1,962, 6,782  107, 506
#
# Compiled for AVX2 on the same processor, our kernels take 1.6 to 1.9 times as long.

import json
import multiprocessing
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from peers import on_pscan, ours, plain_loop
from timing import best_seconds, scan_inputs, set_up_allocator
from torch import Tensor

from quietscan.ops.agreement import relative_error
from quietscan.pipeline.provenance import processor

TARGETS = {(1, 96, 65536): 50, (8, 64, 4096): 25, (1, 768, 1024): 12, (1, 65536, 96): 12}
SCANS = {"quietscan": ours, "pscan": on_pscan, "loop": plain_loop}
Scan = Callable[..., Tensor]


def forward(scan: Scan, inputs: dict[str, Tensor]) -> Tensor:
    with torch.no_grad():
        return scan(**inputs)


def with_backward(scan: Scan, inputs: dict[str, Tensor]) -> Tensor:
    return torch.autograd.grad(scan(**inputs), list(inputs.values()), inputs["z"].detach())[0]


def peak_megabytes(name: str) -> float:
    """How far a forward and backward pass raises a new process's resident memory (Linux)."""

    def status(field: str) -> float:
        return (
            int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
        )

    with_backward(SCANS[name], scan_inputs(1, 16, 128))
    inputs = scan_inputs(*next(iter(TARGETS)))
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = status("VmRSS")
    with_backward(SCANS[name], inputs)
    return round(status("VmHWM") - before)


def main() -> None:
    setting = {"keep_memory": set_up_allocator(__doc__), "threads": torch.get_num_threads()}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        memory = {name: pool.apply(peak_megabytes, (name,)) for name in ("quietscan", "pscan")}
    print(json.dumps({"cpu": processor(), **setting, "peak_mb": memory}))
    for shape, target in TARGETS.items():
        inputs = scan_inputs(*shape)
        for task in (forward, with_backward):
            calls = {name: partial(task, scan, inputs) for name, scan in SCANS.items()}
            assert relative_error(calls["quietscan"](), calls["pscan"]()) < 1e-3
            ms = {
                name: round(1e3 * best_seconds(call, repeats=3, warm=False), 2)
                for name, call in calls.items()
            }
            ratio = round(min(ms["pscan"], ms["loop"]) / ms["quietscan"], 1)
            row = {
                "shape": shape,
                "pass": task.__name__,
                "ms": ms,
                "ratio": ratio,
                "target": target,
            }
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
