"""Whether this machine can run the scale's GPU stages, found before the downloads take hours."""

import subprocess

import torch

from quietscan.errors import QuietscanError
from quietscan.ops.compute import computing
from quietscan.ops.gpu_faults import gpu_fault
from quietscan.ops.hardware import Hardware
from quietscan.ops.scan.backends import load
from quietscan.ops.scan.choice import backend_name
from quietscan.pipeline import params
from quietscan.pipeline.recipes import read_hardware, read_run


def _try_the_scan(hardware: Hardware) -> str:
    with computing(hardware) as compute:
        name = backend_name(compute.device)
        try:
            load(name, compute.device, want_last=True)
        except (RuntimeError, subprocess.CalledProcessError) as error:
            raise QuietscanError(
                f"the {name} scan does not start ({error}): docs/install.md says what it needs"
            ) from error
        return f"PyTorch {torch.__version__} runs the {name} scan on {compute.facts()['device']}."


def _has_weights() -> bool:
    runs = params.read("runs", dict[str, object])
    return any(params.layout(read_run(run).study).weights(run).exists() for run in runs)


def check_machine(here: bool) -> str:
    """What to tell the user, if anything. `here` means that the stages will run on this machine."""
    scale = params.layout().scale
    hardware = read_hardware(scale)
    if hardware.device != "cuda":
        return ""
    if not (fault := gpu_fault()):
        return _try_the_scan(hardware) if here else ""
    # Once there are weights, all that is left may be reports, which need no GPU.
    if here and not _has_weights():
        raise QuietscanError(f"the scale {scale} needs a GPU, but {fault}")
    return (
        f"The scale {scale} needs a GPU, but {fault}.\nIf this machine only submits jobs, try a "
        "GPU node: srun --gres=gpu:1 .venv/bin/quietscan check --here"
    )
