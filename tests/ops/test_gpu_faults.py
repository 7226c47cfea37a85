"""Each reason for an unusable GPU, with a stand-in that prints what nvidia-smi prints."""

import shlex
from unittest import mock

import pytest
import torch

from quietscan.errors import QuietscanError
from quietscan.ops import gpu_faults
from quietscan.ops.compute import pick_device

A100 = "NVIDIA A100-SXM4-80GB, 535.129.03\nNVIDIA A100-SXM4-80GB, 535.129.03", 0
OLD = "Tesla V100-SXM2-32GB, 470.82.01", 0
ANCIENT = "Tesla K80, 418.67", 0
NONE = "No devices were found", 6
NOT_LOADED = (
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. "
    "Make sure that the latest NVIDIA driver is installed and running.\n",
    9,
)
MISMATCH = (
    "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 535.161",
    18,
)
JOB, VISIBLE = {"SLURM_JOB_ID": "7"}, "CUDA_VISIBLE_DEVICES"
# nvidia-smi's reply, the build's CUDA, the environment, the message, and whether `auto` warns.
FAULTS = {
    "cpu build": (A100, None, {}, "without CUDA.*A100-SXM4-80GB.*TORCH=cu126", True),
    "driver for 12": (A100, "13.0", {}, "CUDA 13.0.*580 or later.*535.129.03.*TORCH=cu126", True),
    "driver for 11": (OLD, "12.6", {}, r"525 or later.*470.82.01.*TORCH=2.7.1\+cu118", True),
    "driver for none": (ANCIENT, "11.8", {}, "450 or later.*newer driver", True),
    "hidden": (A100, "12.6", {VISIBLE: ""}, "DEVICES='' hides.*unset it", False),
    "hidden by slurm": (A100, "12.6", JOB | {VISIBLE: "NoDevFiles"}, "hides.*--gres=gpu:1", False),
    "no such card": (A100, "12.6", {VISIBLE: "4"}, "DEVICES='4' must name a card", True),
    "not granted": (NONE, "12.6", JOB, "gave this job no GPU.*--gres=gpu:1", False),
    "no card": (NONE, "12.6", {}, "shows no GPU here: run on a GPU node", False),
    "no driver": (None, "12.6", {}, "no NVIDIA driver.*run on a GPU node", False),
    "no driver or cuda": (None, None, {}, "no NVIDIA driver.*build without CUDA", False),
    "not loaded": (NOT_LOADED, "12.6", {}, "couldn't communicate.*administrator", False),
    "mismatch": (MISMATCH, "12.6", {}, "version mismatch.*administrator", True),
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(reply, cuda, environment):
        monkeypatch.setenv("PATH", str(tmp_path))
        for name in (*JOB, VISIBLE):
            monkeypatch.delenv(name, raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        if reply:
            script = f"#!/bin/sh\necho {shlex.quote(reply[0])}\nexit {reply[1]}\n"
            (tmp_path / "nvidia-smi").write_text(script)
            (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        refusal = RuntimeError("No CUDA GPUs are available")
        monkeypatch.setattr(torch.cuda, "init", mock.Mock(side_effect=refusal))

    return make


@pytest.mark.parametrize("name", FAULTS)
def test_the_cause_and_its_remedy_are_named(name, machine, caplog):
    *state, message, warns = FAULTS[name]
    machine(*state)
    with pytest.raises(QuietscanError, match=rf"^device is 'cuda', but [^\n]*{message}[^\n]*$"):
        pick_device("cuda")
    assert pick_device("cpu").type == "cpu" and not caplog.messages
    assert pick_device("auto").type == "cpu" and len(caplog.messages) == warns


def test_a_hanging_driver_is_not_waited_for(machine, tmp_path, monkeypatch):
    machine(NONE, "12.6", {})
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    monkeypatch.setattr(gpu_faults, "SECONDS", 0.1)
    assert "timed out" in gpu_faults.gpu_fault()


@pytest.mark.parametrize(
    ("card", "capability", "kernels", "remedy"),
    [
        ("Tesla V100-SXM2-32GB", (7, 0), ["sm_75", "sm_80", "sm_90", "compute_120"], "cu126"),
        ("NVIDIA B200", (10, 0), ["sm_50", "sm_70", "sm_80", "sm_90"], "cu130"),
        ("NVIDIA B200", (10, 0), ["sm_50", "sm_70", "sm_80", "sm_90"], r"2.7.1\+cu128"),
    ],
)
def test_a_card_without_kernels_is_not_used(card, capability, kernels, remedy, monkeypatch):
    error = RuntimeError(
        "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors "
        "might be asynchronously reported at some other API call"
    )
    driver = "570.124.06" if "cu128" in remedy else "580.65.06"
    monkeypatch.setattr(gpu_faults, "_ask_driver", lambda: (card, driver, ""))
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=error))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: card)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: kernels)
    with pytest.raises(QuietscanError, match=f"sm_80.*none for the {card}.*TORCH={remedy}"):
        pick_device("cuda")
    assert pick_device("auto").type == "cpu"


@pytest.mark.gpu
def test_a_working_gpu_has_no_fault():
    assert gpu_faults.gpu_fault() is None
