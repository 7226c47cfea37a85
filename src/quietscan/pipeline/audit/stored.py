"""Stored results as plain values, and where two of them differ."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from quietscan.errors import QuietscanError

Line = dict[str, str]


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise QuietscanError(f"{path}: is missing") from None
    except UnicodeDecodeError:
        raise QuietscanError(f"{path}: is not UTF-8 text") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise QuietscanError(f"{path}:{error.lineno}: is not valid JSON: {error.msg}") from None


def read_lines(path: Path) -> list[Line]:
    lines = list(csv.DictReader(read_text(path).splitlines()))
    for number, line in enumerate(lines, 2):
        if None in line or None in line.values():
            raise QuietscanError(f"{path}:{number}: has too many or too few fields")
    return lines


def flat(value: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    if not (isinstance(value, dict) and value):
        return {prefix: value}
    inner = (flat(item, f"{prefix}.{key}" if prefix else str(key)) for key, item in value.items())
    return {key: item for part in inner for key, item in part.items()}


def differences(before: Any, after: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key whose value differs, with both values; an absent one is None."""
    old, new = flat(before), flat(after)
    for key in dict.fromkeys([*old, *new]):
        if old.get(key) != new.get(key):
            yield key, old.get(key), new.get(key)
