"""Where and with what a result was made. These facts stay out of the metric files."""

import platform
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGES = ("numba", "numpy", "quietscan", "scikit-image", "scipy", "torch")


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()


def _git(*arguments: str) -> str | None:
    if not (Path(".git").exists() and shutil.which("git")):
        return None
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else None


def environment() -> dict[str, Any]:
    # Without optional locks, jobs that run side by side never touch git's index.
    edits = _git("--no-optional-locks", "status", "--porcelain", "src", "stages")
    return {
        "commit": _git("rev-parse", "HEAD"),
        # Not the clock's, so that a run that is made again has the same date.
        "commit_date": _git("log", "-1", "--no-show-signature", "--format=%cs"),
        "code_edited_since_commit": None if edits is None else bool(edits),
        "device": processor(),
        "packages": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
    }
