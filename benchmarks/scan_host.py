"""The host's CPU time for a call of the Triton scan, without a GPU. Prints JSON.

Triton still binds the arguments and looks each kernel up, but launches nothing. The tensors are
tiny and on the CPU, so the cost of the driver and of CUDA's allocator is left out.
"""

# Measured: 42 µs forward, and 225 µs with the backward pass. Version 0.2.0 took 64 and 363 µs here,
# and on an H100 over three times mamba-ssm's time, so the smallest inputs are probably still slower
# by the clock. A replayed training step pays none of this.

import json
import time
import timeit
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from timing import scan_inputs
from triton.backends.compiler import GPUTarget

from quietscan import selective_scan, use_backend

DRIVER = SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda _: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
)
KERNEL = SimpleNamespace(
    run=lambda *_: None, launch_metadata=lambda *_: None, function=None, packed_metadata=None
)
CALLS = 100


def compile_nothing(function: triton.JITFunction, key: str, *_: object) -> SimpleNamespace:
    function.device_caches[0][0][key] = KERNEL
    return KERNEL


def main() -> None:
    inputs = {
        name: value.detach().bfloat16().requires_grad_() if value.dim() == 3 else value
        for name, value in scan_inputs(1, 64, 32).items()
    }
    leaves, dy = list(inputs.values()), inputs["z"].detach()

    def scan() -> torch.Tensor:
        return selective_scan(**inputs, delta_softplus=True)

    passes = {
        "forward": torch.no_grad()(scan),
        "with_backward": lambda: torch.autograd.grad(scan(), leaves, dy),
    }
    with (
        mock.patch.object(triton.runtime.driver, "_active", DRIVER),
        mock.patch.object(triton.JITFunction, "_do_compile", compile_nothing),
        mock.patch.dict("quietscan.ops.scan.choice.BACKEND_DEVICES", triton="cpu"),
        mock.patch("quietscan.ops.scan.backends.check"),
        use_backend("triton"),
    ):
        for name, call in passes.items():
            best = min(timeit.repeat(call, timer=time.process_time, repeat=20, number=CALLS))
            print(json.dumps({"pass": name, "cpu_microseconds": round(1e6 * best / CALLS)}))


if __name__ == "__main__":
    main()
