"""The edits to params.yaml that `make` offers as variables."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import PositiveInt
from ruamel.yaml import YAML

from quietscan.arguments import checked, require_known
from quietscan.data.own import archives_in
from quietscan.errors import QuietscanError
from quietscan.files import write_atomically
from quietscan.pipeline import params

DROP = Path("data", "scans", "main")
# git tracks params.yaml and dvc.lock, and a folder's name may be a patient's: they get this link.
LINK = Path("data", "scans", "linked")


def _with_value(text: str, keys: Sequence[str], value: str | int) -> str:
    """The document with one value set, and every other character as it was."""
    mapping = YAML(typ="safe", pure=True).compose(text)
    for key in keys[:-1]:
        [mapping] = (node for name, node in mapping.value if name.value == key)
    plain = YAML(typ="safe").load(str(value)) == value  # and not, say, a scale called 1
    written = str(value) if plain else json.dumps(value)
    for node in (node for name, node in mapping.value if name.value == keys[-1]):
        return text[: node.start_mark.index] + written + text[node.end_mark.index :]
    first = mapping.value[0][0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    then = ", " if mapping.flow_style else newline + " " * first.column
    return f"{text[: first.index]}{keys[-1]}: {written}{then}{text[first.index :]}"


def choose(scale: str, scans: str, repeats: str = "", claims: str = "") -> None:
    """Change what is given, and nothing else. Own scans make the results private."""
    require_known([scale] if scale else [], params.read("scales", dict), "scale")
    changes: dict[tuple[str, ...], str | int] = {("scale",): scale} if scale else {}
    if repeats:
        from quietscan.pipeline.claim_targets import chosen, work_for
        from quietscan.pipeline.recipes import read_repeats

        count = checked(PositiveInt, repeats, "repeats")
        if not claims:
            changes["repeats",] = count
        for run in work_for(chosen([claims])).runs if claims else ():
            if count > read_repeats(run):  # another claim may need the seeds that it has
                changes["runs", run, "repeats"] = count
    if scans:
        folder = Path(scans).expanduser()
        if not (folder.is_dir() or archives_in(folder)):
            raise QuietscanError(f"{folder} is not a folder, nor a zip or tar archive")
        if folder.resolve() == DROP.resolve():
            changes["scans", "main"] = DROP.as_posix()
        else:
            target = folder.resolve()
            LINK.unlink(missing_ok=True)
            LINK.symlink_to(target, target_is_directory=target.is_dir())
            changes["scans", "main"] = LINK.as_posix()
        changes["results",] = "private"
    text = before = params.FILE.read_bytes().decode()
    for keys, value in changes.items():
        text = _with_value(text, keys, value)
    if text != before:
        write_atomically(params.FILE, text.encode())
