"""Networks by name. A network is a file in this folder that ends with `NETWORK = TheClass`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from quietscan.arguments import checked_arguments
from quietscan.errors import QuietscanError, nearest
from quietscan.models import model_names


def model_module(name: str) -> ModuleType:
    if name not in model_names():
        hint = nearest(name, model_names())
        if Path("src", "quietscan", "models", f"{name}.py").is_file():
            hint = "it is in this folder's source, so install that: pip install -e ."
        raise QuietscanError(f"unknown model {name!r}: {hint}")
    return import_module(f"quietscan.models.{name}")


def build_model(name: str, **overrides: Any) -> nn.Module:
    """The network `name` at its paper's size, but for `overrides`."""
    network = model_module(name).NETWORK
    return network(**checked_arguments(network, overrides, name))
