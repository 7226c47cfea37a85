"""Public images that ship inside Python packages, fetched by hash and never installed."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from quietscan.arguments import Settings
from quietscan.errors import QuietscanError


class Packaged(Settings):
    wheel: Annotated[str, Field(pattern=r"^\w[\w.-]*==[\w.]+$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    member: str | list[str]


def fetch(scan: Packaged, target: Path, downloads: Path) -> None:
    """Put the entry's files in `target`. The wheel stays in `downloads`, to be fetched once."""
    kept = downloads / f"{scan.sha256}.whl"
    if not kept.exists():
        downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=downloads) as scratch:
            Path(scratch, "pin.txt").write_text(f"{scan.wheel} --hash=sha256:{scan.sha256}\n")
            options = "--quiet --no-deps --only-binary :all: --ignore-requires-python -r pin.txt"
            command = [sys.executable, "-m", "pip", "download", *options.split()]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if done.returncode:
                raise QuietscanError(f"pip could not download {scan.wheel}:\n{done.stderr.strip()}")
            next(Path(scratch).glob("*.whl")).replace(kept)
    with zipfile.ZipFile(kept) as wheel:
        for member in [scan.member] if isinstance(scan.member, str) else scan.member:
            if member not in wheel.namelist():
                raise QuietscanError(f"{scan.wheel} holds no {member}")
            target.mkdir(parents=True, exist_ok=True)
            (target / Path(member).name).write_bytes(wheel.read(member))
