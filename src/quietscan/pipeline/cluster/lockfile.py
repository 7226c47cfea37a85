"""Replace one stage's entry in dvc.lock, atomically.

DVC parses and rewrites the whole file in place for every stage. That takes seconds on a large
graph, and a kill in that time leaves half a file.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from quietscan.files import write_atomically

EMPTY = "schema: '2.0'\nstages:\n"


def write_entry(
    lockfile: Path, stage: str, entry: Mapping[str, Any], dumps_yaml: Callable[[Any], str]
) -> None:
    """Put `entry` in the place of the stage's old one, or at the end; the rest stays as it is."""
    text = lockfile.read_text("utf-8") if lockfile.exists() else EMPTY
    block = dumps_yaml({"stages": {stage: _unshared(entry)}}).removeprefix("stages:\n")
    heading = re.escape(block.splitlines(keepends=True)[0])
    text, found = re.subn(rf"(?m)^{heading}(?:(?:    .*)?\n)*", lambda _: block, text)
    write_atomically(lockfile, (text if found else text + block).encode())


def _unshared(value: Any) -> Any:
    """A copy that needs no YAML anchors, whose names would clash with other entries'."""
    if isinstance(value, Mapping):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value
