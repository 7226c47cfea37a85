"""The Triton scan compiles for Ampere and Hopper, with the arguments of real calls."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from tests.ops.scan_cases import CASES, Case, results

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402

from quietscan.ops.scan import gpu, gpu_kernels  # noqa: E402

KERNELS = ("summarise", "carry", "forward", "backward")
HALF = (torch.bfloat16,) * 5
NETWORK = {
    "rows": Case(length=8192, width=96, size=16, layout="dense", types=HALF),
    "rows in float32": Case(length=8192, width=96, size=16, layout="dense"),
    "columns": Case(length=4096, width=64, size=16, reverse=True, columns=64, layout="dense"),
    "channels": Case(length=96, width=4096, size=16, layout="steps innermost", types=HALF),
}
# Triton compiles a kernel anew for each absent argument, type, and size or stride of one.
EDGES = ("reverse by columns", "bare", "mixed types", "one row", "expanded B and C", "all ones")


def compile_all(case, capability, monkeypatch):
    """What a forward and a backward pass would launch on a GPU of this compute capability."""
    driver = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",  # keys the cache of compiled kernels
        get_current_stream=lambda device: None,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    monkeypatch.setitem(vars(triton.runtime.driver), "_active", driver)
    monkeypatch.setitem(vars(triton.runtime.driver), "active", driver)  # its name until Triton 3.4
    compiled = []
    for name in KERNELS:
        kernel = getattr(gpu_kernels, name)

        def only_compile(*args, warmup, run=kernel.run, **options):
            compiled.append(run(*args, warmup=True, **options))

        monkeypatch.setattr(kernel, "run", only_compile)
    results(gpu.scan, *case.draw(), case.options)
    assert {kernel.name for kernel in compiled} == set(KERNELS)
    for kernel in compiled:
        assert f".target sm_{capability}" in kernel.asm["ptx"]
        assert not re.search(r"\b(atom|red)\.", kernel.asm["ptx"]), "atomics would not repeat"
        assert kernel.metadata.shared <= 48 * 1024
    return compiled


def stack_bytes(kernel, folder):
    """The local memory of one thread, which is where spilled registers go."""
    path = folder / "kernel.cubin"
    path.write_bytes(kernel.asm["cubin"])
    cuobjdump = Path(triton.__file__).parent / "backends" / "nvidia" / "bin" / "cuobjdump"
    report = subprocess.check_output([cuobjdump, "-res-usage", path])
    return int(re.search(rb"STACK:(\d+)", report)[1])


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        pytest.param(name, sm, marks=() if (name, sm) == ("rows", 90) else pytest.mark.slow)
        for name in NETWORK
        for sm in (80, 90)
    ],
)
def test_network_shapes_compile_without_spills(name, capability, monkeypatch, tmp_path):
    for kernel in compile_all(NETWORK[name], capability, monkeypatch):
        assert stack_bytes(kernel, tmp_path) == 0, kernel.name


@pytest.mark.slow
@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", EDGES)
def test_edge_cases_compile(name, capability, monkeypatch):
    compile_all(CASES[name], capability, monkeypatch)
