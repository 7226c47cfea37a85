"""The folder that holds the perceptual network. Free of PyTorch, for the download stage's sake."""

import hashlib
import json
import shutil
from pathlib import Path

import huggingface_hub

from quietscan.errors import QuietscanError
from quietscan.files import write_json

DESCRIPTION = "description.json"
WEIGHTS = "model.safetensors"


def download(repository: str | None, folder: Path) -> None:
    """Fill `folder` with a description and, if a hub `repository` is named, with its weights."""
    folder.mkdir(parents=True, exist_ok=True)
    description = {"format": 1, "repository": repository}
    if repository is not None:
        try:
            # By way of the hub's cache, which outlives the folder: DVC empties that before a run.
            cached = huggingface_hub.hf_hub_download(repository, WEIGHTS)
        except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError) as error:
            reason = str(error.__cause__ or error).splitlines()[0]
            raise QuietscanError(
                f"cannot download {WEIGHTS} from the hub repository {repository} ({reason}); "
                "check the name and the connection, or set `perceptual: null` under "
                "scales.<scale> in params.yaml"
            ) from error
        with shutil.copyfile(cached, folder / WEIGHTS).open("rb") as file:
            description["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    write_json(folder / DESCRIPTION, description)


def read_repository(folder: Path) -> str | None:
    """The hub repository whose weights `folder` holds, if it holds any."""
    if not (folder / DESCRIPTION).is_file():
        raise QuietscanError(
            f"{folder / DESCRIPTION} is missing; run `python stages/download_perceptual.py`"
        )
    return json.loads((folder / DESCRIPTION).read_text())["repository"]
