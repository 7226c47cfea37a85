"""Edits to the code that the user has declared harmless, so that the runs before them are kept.

For each scale and stage, the file says which code (`now`) stands for which earlier code. The
stage's job then keeps the earlier hashes, so neither engine sees a change, here or in a clone.
"""

from pathlib import Path
from typing import Any

from quietscan.arguments import read_record
from quietscan.files import write_json
from quietscan.pipeline.finished import key_of

FILE = Path("kept-edits.json")
Code = dict[str, str]
Edit = dict[str, Any]


def _all() -> dict[str, dict[str, Edit]]:
    return read_record(dict[str, dict[str, Edit]], FILE)


def _digest(code: Code) -> str:
    return key_of(code)[:16]


def read(scale: str) -> dict[str, Edit]:
    """By stage."""
    return _all().get(scale, {})


def changed_files(was: Code, now: Code) -> list[str]:
    return sorted(file for file in was.keys() | now.keys() if was.get(file) != now.get(file))


def undone(code: Code, edit: Edit | None) -> Code:
    """The earlier code if `code` is exactly what `edit` was kept as, and otherwise `code`."""
    if edit and edit["now"] == _digest(code):
        code = {file: own for file, own in (code | edit["was"]).items() if own}
    return dict(sorted(code.items()))


def kept_for(code: Code, edit: Edit | None) -> dict[str, Any]:
    """What provenance says about a result that was made with `code`."""
    if not (edit and edit["before"] == _digest(code)):
        return {}
    return {"kept_after_edit": {"files": sorted(edit["was"]), "reason": edit["reason"]}}


def record(scale: str, changes: dict[str, tuple[Code, Code]], reason: str) -> None:
    """`changes` has each stage's earlier and present code."""
    edits = {
        stage: {
            "before": _digest(was),
            "now": _digest(now),
            "was": {file: was.get(file) for file in changed_files(was, now)},
            "reason": reason,
        }
        for stage, (was, now) in changes.items()
    }
    write_json(FILE, _all() | {scale: read(scale) | edits})
