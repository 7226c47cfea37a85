"""The device, threads and scan back end that a stage runs on."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from quietscan.errors import QuietscanError
from quietscan.ops.gpu_faults import has_gpu
from quietscan.ops.hardware import Backend, Device, Hardware
from quietscan.ops.scan.choice import use_backend


@dataclass(frozen=True)
class Compute:
    device: torch.device
    backend: Backend
    used: set[str]

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"threads": torch.get_num_threads()}
        if self.device.type == "cuda":
            facts["device"] = torch.cuda.get_device_name(self.device)
        return facts | {"scan_backends": sorted(self.used)}


def pick_device(wanted: Device) -> torch.device:
    if wanted == "cpu" or not has_gpu(required=wanted == "cuda"):
        return torch.device("cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS does not repeat
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return torch.device("cuda")


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


@contextmanager
def computing(hardware: Hardware) -> Iterator[Compute]:
    """Set the process up for `hardware`."""
    device = pick_device(hardware.device)
    torch.set_num_threads(hardware.threads)
    keep_freed_memory()
    with use_backend(hardware.backend) as used:
        try:
            yield Compute(device, hardware.backend, used)
        except RuntimeError as error:
            operation, found, _ = str(error).partition(" does not have a deterministic impl")
            if not found:
                raise
            raise QuietscanError(
                f"{operation} does not repeat on a GPU: replace that operation in the network or "
                "its objective (docs/training.md), or set the scale's device to 'cpu'"
            ) from error
