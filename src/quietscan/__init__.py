"""Quietscan: state-space denoising papers, reproduced in one pipeline."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a stage imports only what it needs.
HOMES = {
    "FanBeam": "physics.fanbeam",
    "build_model": "models.registry",
    "load_model": "models.weights",
    "read_ct": "io.ct",
    "selective_scan": "ops.scan.api",
    "use_backend": "ops.scan.choice",
}
__all__ = list(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'quietscan' has no attribute {name!r}")
    return getattr(import_module(f"quietscan.{HOMES[name]}"), name)
