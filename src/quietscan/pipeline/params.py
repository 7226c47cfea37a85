"""Reading params.yaml, with each scale completed from the one that it extends."""

import functools
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from quietscan.arguments import checked
from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError, nearest

FILE = Path("params.yaml")
REQUIRED = object()
LENGTHS = {"steps", "epochs"}
_pinned: list[Any] = []


def merged(base: Any, changes: Any) -> Any:
    """Mappings merge key by key, but an empty one clears, and a length replaces a length."""
    if not (isinstance(base, dict) and isinstance(changes, dict) and changes):
        return changes
    kept = {k: v for k, v in base.items() if not (k in LENGTHS and LENGTHS & changes.keys())}
    return kept | {key: merged(base.get(key), value) for key, value in changes.items()}


def _lineage(scales: dict[str, Any], scale: str) -> list[str]:
    names = [scale]
    while isinstance(own := scales.get(names[-1]), dict) and "extends" in own:
        where, parent = f"scales.{names[-1]}.extends", str(own["extends"])
        if parent not in scales:
            raise QuietscanError(f"{where}: {parent!r} is not defined: {nearest(parent, scales)}")
        if parent in names:
            raise QuietscanError(
                f"{where}: {parent!r} extends itself; let one extend demo or paper"
            )
        names.append(parent)
    return names


@functools.lru_cache(maxsize=1)
def parse(text: bytes) -> Any:
    tree = YAML(typ="safe").load(text)  # YAML 1.2, as DVC reads it
    if isinstance(tree, dict) and isinstance(scales := tree.get("scales"), dict):
        tree["scales"] = {
            name: functools.reduce(merged, map(scales.get, reversed(_lineage(scales, name))))
            for name in scales
        }
    return tree


def document() -> Any:
    try:
        return _pinned[0] if _pinned else parse(FILE.read_bytes())
    except FileNotFoundError:
        raise QuietscanError(f"no {FILE} here: run this from the project's folder") from None
    except YAMLError as error:
        raise QuietscanError(f"{FILE} is not valid YAML: {error}") from None


def pin() -> None:
    """From now on this process sees the file as it is now, whatever is edited meanwhile."""
    _pinned[:] = [document()]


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
    return value if kind is Any else checked(kind, value, key)


def lineage(scale: str) -> list[str]:
    """The scale, the one that it extends, and so on."""
    return _lineage(read("scales", Any), scale)


def layout(study: str = "") -> Layout:
    """The paths of the scale and the results that params.yaml selects."""
    return Layout(read("scale", str), read("results", str), study)


def entries(section: str, study: str) -> dict[str, dict[str, Any]]:
    """A study's entries in a section such as `runs`, in order, by the name of their files."""
    listed = read(section, dict[str, dict[str, Any]])
    return {e.get("name", key): e for key, e in listed.items() if e.get("study") == study}


def methods(study: str) -> dict[str, dict[str, Any]]:
    """All that is scored on the study's data, whether or not its paper shows it."""
    return entries("filters", study) | entries("runs", study) | entries("outside", study)
