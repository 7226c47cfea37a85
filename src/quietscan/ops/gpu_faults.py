"""Why PyTorch cannot use a GPU here, and what to do about it."""

import logging
import os
import shutil
import subprocess
import warnings

import torch

from quietscan.errors import QuietscanError

log = logging.getLogger(__name__)
OLDEST_DRIVER = {11: 450, 12: 525, 13: 580}  # for each major release of CUDA
ASK_SLURM = "ask for one with --gres=gpu:1, in a partition that has GPUs"
SECONDS = 30  # a failing card can make nvidia-smi hang


def _major(version: str) -> int:
    return int(version.partition(".")[0])


def _ask_driver() -> tuple[str, str, str]:
    """The first card's name and the driver's version, or else what nvidia-smi said instead."""
    if not shutil.which("nvidia-smi"):
        return "", "", ""
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return "", "", str(error)
    said = (done.stdout + done.stderr).strip().partition("\n")[0]
    card, _, driver = said.rpartition(", ")
    return (card, driver, "") if driver.partition(".")[0].isdigit() else ("", "", said)


def _install_for(driver: str) -> str:
    """Of the builds that the driver runs, the newest that has kernels for the older cards too."""
    for release, choice in ((12, "cu126"), (11, "2.7.1+cu118")):
        if _major(driver) >= OLDEST_DRIVER[release]:
            return f"run `make setup TORCH={choice}` (docs/install.md)"
    return "ask the administrator for a newer driver"


def _without_card(said: str) -> str:
    in_job = "SLURM_JOB_ID" in os.environ
    advice = ASK_SLURM if in_job else "run on a GPU node, or set device to 'cpu'"
    if not said:
        return f"this machine has no NVIDIA driver (nvidia-smi is not found): {advice}"
    if "No devices were found" in said:
        cause = "SLURM gave this job no GPU" if in_job else "the NVIDIA driver shows no GPU here"
        return f"{cause}: {advice}"
    return (
        f'the NVIDIA driver does not work (nvidia-smi says "{said}"): if this machine has a GPU, '
        f"tell its administrator; if not, {advice}"
    )


def _with_card(card: str, driver: str) -> str:
    ours = f"PyTorch {torch.__version__}"
    if not torch.version.cuda:
        return (
            f"{ours} is a build without CUDA, so it cannot use the {card}: {_install_for(driver)}"
        )
    if _major(driver) < (oldest := OLDEST_DRIVER.get(_major(torch.version.cuda), 0)):
        return (
            f"{ours} is built for CUDA {torch.version.cuda}, which needs driver {oldest} or later, "
            f"and the {card} has {driver}: {_install_for(driver)}"
        )
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if _hidden():
        advice = ASK_SLURM if "SLURM_JOB_ID" in os.environ else "unset it"
        return f"CUDA_VISIBLE_DEVICES={visible!r} hides the {card}: {advice}"
    said = "no reason"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        said = str(error).partition("\n")[0]
    advice = "tell the machine's administrator"
    if visible and "No CUDA GPUs" in said:
        advice = f"CUDA_VISIBLE_DEVICES={visible!r} must name a card of `nvidia-smi -L`"
    return f'CUDA does not start on the {card} with driver {driver} ("{said}"): {advice}'


def _hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")  # the last is SLURM's


def _missing_kernels() -> str | None:
    """PyTorch counts a card as available even if it cannot run anything on it."""
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = torch.cuda.get_device_capability()
        choice, driver = "cu130" if major >= 10 else "cu126", _ask_driver()[1]
        if major >= 10 and driver and _major(driver) < OLDEST_DRIVER[13]:
            choice = "2.7.1+cu128"
        return (
            f"PyTorch {torch.__version__} has kernels for {' '.join(torch.cuda.get_arch_list())}, "
            f"and none for the {torch.cuda.get_device_name()} (sm_{major}{minor}): ask for "
            f"another card, or run `make setup TORCH={choice}` (docs/install.md)"
        )
    return None


def _diagnose() -> tuple[str | None, bool]:
    """The fault, and whether it keeps a GPU from being used that nobody has hidden."""
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own, which name no remedy
        if torch.cuda.is_available():
            return _missing_kernels(), True
        card, driver, said = _ask_driver()
        if card:
            return _with_card(card, driver), not _hidden()
    fault = _without_card(said)
    if not torch.version.cuda:
        fault += (
            f". Also, PyTorch {torch.__version__} is a build without CUDA: for any GPU, run "
            "`make setup TORCH=cu126` (docs/install.md)"
        )
    return fault, "version mismatch" in said


def gpu_fault() -> str | None:
    """The cause and its remedy, or None if PyTorch can run on a GPU."""
    return _diagnose()[0]


def has_gpu(required: bool) -> bool:
    """Whether there is a usable GPU. One that would lie idle by mistake gets a warning."""
    fault, idle = _diagnose()
    if fault and required:
        raise QuietscanError(f"device is 'cuda', but {fault}")
    if fault and idle:
        log.warning("Running on the CPU, because %s", fault)
    return not fault
