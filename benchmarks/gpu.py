"""Time the kernels and every method's step on a GPU, and check that each method learns.

Writes the figures as JSON, beside their targets for an H100 or H200. Exits with 1 if one is missed.
"""

# Measured with version 0.2.0 on one H100 80 GB, with PyTorch 2.11.0, CUDA 13 and Triton 3.6. This
# script's present form has not run there. Of the GPU tests, 59 passed, none failed, 19 were
# skipped, and 2 had not finished after 130 s.
#
# A training step in ms. The first column is the median of three steps of that version's trainer.
# The others are the best of ten steps of a prototype, without recomputed activations and with
# DenoMamba's undamped fusion. Where other jobs on the card raised the median by over 3 ms, it
# follows the dash.
#
#     Run                       Uncaptured        One CUDA graph  Compiled too  Peak GB
#     DenoMamba                 815               95-99           69-78         8.8
#       without recomputing     396
#     released / vit-efficient                    165 / 103                     13.6 / 10.9
#     vit-down / vit-patch      879 / 3,603       59 / not tried                4.0
#     RED-CNN / N2N / EDCNN     8.0 / 10.9 / 8.9  6.2 / 3 / 3.2                 0.2
#     WGAN / DU-GAN             70 / 296          19 / 105-109                  0.5 / 3.1
#     IDDPM / Uformer           82 / 134          34 / 26                       4.5 / 2.8
#     LIT-Former / ViMEDNet     38 / 183          12 / 28                       0.7 / 1.5
#     DnCNN / DRUNet            7.8 / 12.4        2.0 / 4.5                     0.1 / 0.7
#     SCUNet / Restormer        146 / 222         19 / 42                       1.1 / 3.5
#     MambaIR                   386               129             110, in TF32  11.9
#     OSSMDNet                  522               59-74           57-61         4.0
#     PS³T / DRL / GEDFormer    185 / 67 / 91     not tried
#
# Of DenoMamba's 68 ms of compiled kernels, the scan takes 21.6, Inductor's kernels 10.7 and the
# depthwise weight gradient 10.1. Compiling takes 50 s. Its inference at 256² and batch 1 takes 106
# ms.
#
# The scan's speed over that of mamba-ssm 2.3.2, with N = 16, in bfloat16, forward with backward. In
# float32 the ratios on the device are 1.4 to 3.7. A call cost the host 1.3 ms, and mamba-ssm's 0.4
# ms.
#
#     (batch, D, L)    Ours on the device, ms  On the device  By the clock  Forward, by the clock
#     (1, 96, 65536)   0.63                    3.2            1.6           1.9
#     (1, 128, 16384)  0.21                    2.0            0.35          0.53
#     (1, 65536, 96)   0.58                    1.8            0.84          1.1
#     (1, 768, 1024)   0.09                    1.5            0.25          0.26
#     (8, 64, 4096)    0.22                    1.3            0.32          0.37
#     (8, 96, 65536)   4.5                     1.2            1.1           0.87
#     (8, 2048, 2048)  2.8                     1.05           0.87          0.55
#
# Learning at paper size, on 134 real slices with simulated noise. PSNR is in -160...240 HU, on four
# Mayo pairs averaged down to 256², whose input has 30.25 dB. After 1,500 steps RED-CNN had 33.10
# dB, N2N 33.18, EDCNN 32.73, WGAN (with the random VGG-19) 32.41, Uformer 33.04, LIT-Former 33.27
# and ViMEDNet 33.33. DU-GAN had 32.45 after 500. SCUNet, Restormer, MambaIR and OSSMDNet lowered
# their error from 19.9 to 6.0-7.0 grey levels in 240 steps, and PS³T and DRL theirs over 250.
# Without today's clip, IDDPM had 1.54 dB after 500 steps, and SADiff's error rose to 61,000 HU in
# its first 40 of diffusion.

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import methods
import torch
from timing import best_seconds, scan_inputs
from torch import Tensor

from quietscan import build_model, selective_scan
from quietscan.errors import QuietscanError
from quietscan.ops.compute import pick_device
from quietscan.ops.gpu_faults import gpu_fault
from quietscan.ops.scan import mamba_ssm
from quietscan.training.trainer import is_capturable

ROOT = Path(__file__).resolve().parents[1]
SHAPES = (  # batch, D, L
    *((1, 96, 65536), (1, 128, 16384), (1, 65536, 96), (1, 768, 1024)),
    *((8, 64, 4096), (8, 96, 65536), (8, 2048, 2048)),
)
SCALE, STEPS, SIZE, REPEATS = "paper", 240, 256, 20
SPEEDUP, SLICE_MS, MINUTES, ERROR_SHARE = 2.0, 15.0, 10.0, 0.99
STEP_MS, TRAINING_GB = {"denomamba": 50.0}, {"denomamba": 24.0}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


def test_figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", f"--junitxml={report}"]
        subprocess.run(command, cwd=ROOT, check=False)
        counts = ElementTree.parse(report).getroot()[0].attrib
    failed, skipped = int(counts["failures"]) + int(counts["errors"]), int(counts["skipped"])
    yield Figure("tests passed", int(counts["tests"]) - failed - skipped, at_least=1)
    yield Figure("tests failed", failed, at_most=0)
    yield Figure("tests skipped", skipped)


def typed_inputs(shape: tuple[int, ...], dtype: torch.dtype, device: str) -> dict[str, Tensor]:
    """The scan's inputs as autocast leaves them: parameters stay float32."""
    batch, dim, length = shape
    inputs = scan_inputs(batch, dim, length, device)
    return {name: x.detach().to(dtype) if x.dim() == 3 else x for name, x in inputs.items()}


def kernel_seconds(call: Callable[[], object], device: str) -> float:
    """The time that the device is busy with one call, without the host's share."""
    with torch.profiler.profile() as profile:
        best_seconds(call, device, REPEATS, warm=False)
    events = [event for event in profile.events() if event.device_type.name == device.upper()]
    busy_us = sum(e.self_device_time_total or e.self_cpu_time_total for e in events)
    return busy_us / 1e6 / REPEATS


def scan_seconds(scan: Callable, inputs: dict[str, Tensor], device: str) -> tuple[float, ...]:
    """Forward alone; forward with backward; and that on the device alone."""
    leaves = [x.requires_grad_() for x in inputs.values()]
    d_out = torch.randn_like(inputs["u"])

    def forward() -> Tensor:
        return scan(**inputs, delta_softplus=True)

    def both() -> object:
        return torch.autograd.grad(forward(), leaves, d_out)

    with torch.no_grad():
        alone = best_seconds(forward, device, REPEATS)
    return alone, best_seconds(both, device, REPEATS), kernel_seconds(both, device)


def copy_bandwidth(device: str) -> float:
    """Bytes read and written per second by a copy that no cache holds."""
    source, target = torch.zeros(2, 2**29, dtype=torch.uint8, device=device)
    return 2 * source.nbytes / best_seconds(lambda: target.copy_(source), device)


def scan_figures(
    shape: tuple[int, ...], dtype: torch.dtype, peer: Callable | None, bandwidth: float, device: str
) -> Iterator[Figure]:
    inputs = typed_inputs(shape, dtype, device)
    ours = scan_seconds(selective_scan, inputs, device)
    label = f"scan {'x'.join(map(str, shape))} {str(dtype).removeprefix('torch.')}"
    both = f"{label} forward with backward"
    passes = f"{label} forward", both, f"{both} on the device"
    # The least traffic: backward reads the inputs and the output's gradient, and writes theirs.
    read, written = sum(x.nbytes for x in inputs.values()), inputs["u"].nbytes
    traffic = read + written, *[3 * read + 2 * written] * 2
    for name, seconds, moved in zip(passes, ours, traffic, strict=True):
        yield Figure(f"{name}, ms", 1e3 * seconds)
        yield Figure(f"{name}, share of copy bandwidth", moved / seconds / bandwidth)
    if peer is None:
        return

    # mamba-ssm gets its own layout for free, and a batch of halves if the channels are too many.
    batch, dim, length = shape
    if dim > mamba_ssm.MAX_CHANNELS:
        inputs = typed_inputs((2 * batch, dim // 2, length), dtype, device)
    theirs = scan_seconds(peer, {k: x.detach().contiguous() for k, x in inputs.items()}, device)
    for name, mine, other, target in zip(passes, ours, theirs, (None, 1, SPEEDUP), strict=True):
        yield Figure(f"{name}, mamba-ssm ms", 1e3 * other)
        yield Figure(f"{name}, speed-up over mamba-ssm", other / mine, at_least=target)


def projector_figures(device: str) -> Iterator[Figure]:
    command = [sys.executable, str(ROOT / "benchmarks" / "fbp.py"), "--device", device]
    for name, value in json.loads(subprocess.check_output(command))["ms_per_slice"].items():
        yield Figure(f"{name}, ms per slice", value)


def slices(batch: int, device: str) -> Tensor:
    return torch.randn(batch, 1, SIZE, SIZE, device=device).to(memory_format=torch.channels_last)


def inference_figures(device: str) -> Iterator[Figure]:
    network = build_model("denomamba").to(device, memory_format=torch.channels_last).eval()
    # A single slice pays for every kernel launch alone; a volume's slices can share them.
    for batch in (1, 8):
        x = slices(batch, device)
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
            seconds = best_seconds(lambda x=x: network(x), device, REPEATS)  # type: ignore[misc]
        name = f"DenoMamba at batch {batch}, ms per slice"
        yield Figure(name, 1e3 * seconds / batch, at_most=SLICE_MS)


def training_figures(device: str, compiled: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        for model, name in methods.first_runs().items():
            gc.collect()  # the graph of the method before
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            try:
                outcome = methods.train(name, SCALE, STEPS, compiled, device, Path(scratch))
            except (QuietscanError, RuntimeError) as error:
                print(f"{model}: {error}", file=sys.stderr)
                yield Figure(f"{model} trains", 0, at_least=1)
                continue
            peak = torch.cuda.max_memory_reserved() / 1e9
            yield Figure(
                f"{model} error, share of trivial", outcome.error_share, at_most=ERROR_SHARE
            )
            yield Figure(
                f"{model} step, ms", 1e3 * outcome.step_seconds, at_most=STEP_MS.get(model)
            )
            yield Figure(f"{model} step, peak GB", peak, at_most=TRAINING_GB.get(model))
            yield Figure(f"{model} validation, s", outcome.validation_seconds)
            if is_capturable(model):
                yield Figure(f"{model} step is replayed", int(outcome.replayed), at_least=1)


def figures(peer: Callable | None, device: str, tests: bool, compiled: bool) -> Iterator[Figure]:
    if tests:
        yield from test_figures()
    began, bandwidth = time.monotonic(), copy_bandwidth(device)
    yield Figure("copy bandwidth, GB/s", bandwidth / 1e9)
    for shape in SHAPES:
        for dtype in (torch.float32, torch.bfloat16):
            yield from scan_figures(shape, dtype, peer, bandwidth, device)
    yield from projector_figures(device)
    yield from inference_figures(device)
    yield from training_figures(device, compiled)
    yield Figure("minutes", (time.monotonic() - began) / 60, at_most=None if compiled else MINUTES)


def run(output: Path, device: str, tests: bool, compiled: bool) -> bool:
    """Whether every target was met. The file is rewritten after each figure, in case of a crash."""
    try:
        peer, peer_version = mamba_ssm.kernel(), version("mamba-ssm")
    except QuietscanError as error:
        peer, peer_version = None, f"not compared: {error}"
    rows: list[dict] = []
    record = {
        "device": torch.cuda.get_device_name(),
        "versions": {"torch": version("torch"), "triton": version("triton")},
        "mamba-ssm": peer_version,
        "compiled": compiled,
        "complete": False,
        "figures": rows,
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(record, indent=2) + "\n")
    for figure in figures(peer, device, tests, compiled):
        verdict = {None: "", True: "  met", False: "  MISSED"}[figure.met]
        print(f"{figure.name}: {figure.value:.4g}{verdict}", flush=True)
        rows.append({**asdict(figure), "met": figure.met})
        output.write_text(json.dumps(record, indent=2) + "\n")
    output.write_text(json.dumps(record | {"complete": True}, indent=2) + "\n")
    return all(row["met"] is not False for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "reports" / "gpu.json")
    parser.add_argument("--tests", action="store_true", help="run `pytest -m gpu` first")
    parser.add_argument("--compile", action="store_true", help="train with compiled blocks")
    options = parser.parse_args()
    path = options.output.resolve()
    if fault := gpu_fault():
        sys.exit(f"There is no CUDA device to run on: {fault}")
    os.chdir(ROOT)  # for params.yaml
    met = run(path, pick_device("cuda").type, options.tests, options.compile)
    sys.exit(0 if met else 1)
