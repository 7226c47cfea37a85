"""Reading params.yaml. A stage asks for each key it uses, and dvc.yaml lists the same keys."""

import functools
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from quietscan.arguments import Settings, checked
from quietscan.errors import QuietscanError, nearest

__all__ = ["Settings", "read"]
FILE = Path("params.yaml")
REQUIRED = object()


@functools.lru_cache(maxsize=1)
def _parse(text: bytes) -> Any:
    return YAML(typ="safe").load(text)  # YAML 1.2, as DVC reads it


def document() -> Any:
    try:
        return _parse(FILE.read_bytes())
    except FileNotFoundError:
        raise QuietscanError(f"no {FILE} here: run this from the project's folder") from None
    except YAMLError as error:
        raise QuietscanError(f"{FILE} is not valid YAML: {error}") from None


def read(key: str, kind: Any, default: Any = REQUIRED) -> Any:
    """The value at the dotted `key`, validated as a `kind`."""
    value = document()
    for part in key.split("."):
        present = {str(k): v for k, v in value.items()} if isinstance(value, dict) else {}
        if part not in present:
            if default is not REQUIRED:
                return default
            raise QuietscanError(f"{FILE} has no {key}: for {part!r}, {nearest(part, present)}")
        value = present[part]
    return checked(kind, value, key)
