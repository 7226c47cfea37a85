"""Set up .venv for `make`, with the pinned PyTorch, a chosen one or a site's own.

Usage: install.py PYTHON TORCH INDEX, of which the last two may be empty. See docs/install.md.
It runs before anything is installed, so it uses the standard library alone.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

VENV = Path(".venv").absolute()
OWN_PYTHON = VENV / "bin" / "python"
STAMP, CHOICE = VENV / "installed", VENV / "torch.json"
PROJECT, PINS = Path("pyproject.toml"), Path("constraints.txt")
# Builds for different CUDA releases put their libraries in the same folders, under other names.
PART_OF_TORCH = r"torch|(pytorch-)?triton|nvidia-.+|cuda-(bindings|pathfinder|toolkit)"
DESCRIBE = """
import importlib.metadata as metadata, json, os, sys, sysconfig
found = [(d.metadata["Name"] or "", d.version, os.path.abspath(d.locate_file("")))
         for d in metadata.distributions(path=[folder for folder in sys.path if folder])]
print(json.dumps({
    "python": os.path.realpath(sys.executable),
    "release": sys.version_info[:2],
    "own": sysconfig.get_path("purelib"),
    "folders": list(dict.fromkeys(folder for _, _, folder in found)),
    "packages": {name.lower().replace("_", "-"): rest for name, *rest in reversed(found)},
}))
"""


def describe(python: str | Path) -> dict[str, Any]:
    """An interpreter, and the version and folder of each package that it would import."""
    return json.loads(subprocess.check_output([python, "-c", DESCRIBE]))


def pip(*arguments: str | Path) -> None:
    if subprocess.call([OWN_PYTHON, "-m", "pip", "--quiet", *arguments]):
        sys.exit("pip failed, and says why above. docs/install.md has the choices of PyTorch.")


def require_torch(version: str) -> None:
    (oldest,) = re.findall(r'"torch>=([\d.]+)"', PROJECT.read_text("utf-8"))
    have, need = ([*map(int, re.findall(r"\d+", text)[:2])] for text in (version, oldest))
    if have < need:
        sys.exit(f"PyTorch {version} is too old: choose {oldest} or later (docs/install.md)")


def site_choice(python: str) -> dict[str, Any]:
    """The PyTorch that `python` imports outside .venv, which `make` puts first on the PATH."""
    path = [
        folder for folder in os.get_exec_path() if Path(folder).resolve() != VENV.resolve() / "bin"
    ]
    outside = shutil.which(python, path=os.pathsep.join(path))
    if not outside or "torch" not in (site := describe(outside))["packages"]:
        sys.exit(
            f"TORCH=site, but {outside or python} has no PyTorch: load the site's module first, "
            "or name its Python with PYTHON=/path/to/python"
        )
    if site["release"] < [3, 11]:
        sys.exit(f"{outside} is older than Python 3.11: load a newer module, or choose a version")
    require_torch(version := site["packages"]["torch"][0])
    return {"version": version, "python": site["python"], "folders": site["folders"]}


def choose(wanted: str, python: str, index: str) -> dict[str, Any]:
    if wanted == "site":
        return site_choice(python)
    for other in distributions(name="torch", path=os.getenv("PYTHONPATH", "").split(os.pathsep)):
        sys.exit(
            f"PYTHONPATH would put PyTorch {other.version} before the chosen one: unload its "
            "module, or use it with TORCH=site"
        )
    if wanted == "pinned":
        return {}
    if not (parts := re.fullmatch(r"(\d+\.\d+\.\d+)?(?:(?:^|\+)(cpu|cu\d+))?", wanted)):
        sys.exit(f"TORCH={wanted} is none of pinned, site, 2.7.1, cu126 or 2.7.1+cu126")
    version = parts[1] or re.findall(r"(?m)^torch==(\S+)", PINS.read_text("utf-8"))[0]
    require_torch(version)
    if parts[2]:
        version += f"+{parts[2]}"
        index = index or f"https://download.pytorch.org/whl/{parts[2]}"
    return {"download": [f"torch=={version}", *(["--index-url", index] if index else [])]}


def make_venv(python: str, choice: dict[str, Any]) -> None:
    """A site's PyTorch is compiled for the site's Python, so .venv must be made from that."""
    if OWN_PYTHON.exists() and choice.get("python") in (None, str(OWN_PYTHON.resolve())):
        return
    python = choice.get("python", python)
    print(f"Making .venv with {python}", flush=True)
    subprocess.run([python, "-m", "venv", "--clear", VENV], check=True)


def switch(choice: dict[str, Any]) -> None:
    """Remove the earlier PyTorch, once the new one is known to exist."""
    os.environ.pop("PYTHONPATH", None)  # where a site's PyTorch would hide the one to remove
    own = describe(OWN_PYTHON)
    parts = [
        name
        for name, (_, folder) in own["packages"].items()
        if re.fullmatch(PART_OF_TORCH, name) and Path(folder).samefile(own["own"])
    ]
    if "download" in choice and STAMP.exists():
        pip("install", "--dry-run", "--no-deps", "--ignore-installed", *choice["download"])
    STAMP.unlink(missing_ok=True)
    if parts:
        pip("uninstall", "--yes", *parts)
    link = Path(own["own"], "site-torch.pth")
    link.unlink(missing_ok=True)
    if folders := choice.get("folders"):
        # Last, even if a module puts them on PYTHONPATH: the site's NumPy must not hide ours.
        others = f"[folder for folder in sys.path if folder not in {folders!a}]"
        link.write_text(f"import sys; sys.path[:] = {others} + {folders!a}\n")
    CHOICE.write_text(json.dumps(choice))


def pins_around_torch() -> Path:
    """constraints.txt, with the chosen PyTorch and its Triton in place of the pinned ones."""
    text, packages = PINS.read_text("utf-8"), describe(OWN_PYTHON)["packages"]
    if "torch" not in packages:
        sys.exit("The site's PyTorch is gone: load its module, then run make setup TORCH=site")
    for name in packages.keys() & {"torch", "triton"}:
        text = re.sub(rf"(?m)^{name}==.*", f"{name}=={packages[name][0]}", text)
    (VENV / PINS).write_text(text, "utf-8")
    return VENV / PINS


def main(python: str, wanted: str, index: str) -> None:
    earlier = json.loads(CHOICE.read_text()) if CHOICE.exists() else {}
    choice = choose(wanted, python, index) if wanted else earlier
    edited = max(file.stat().st_mtime for file in (PROJECT, PINS))
    if choice == earlier and STAMP.exists() and STAMP.stat().st_mtime >= edited:
        return
    make_venv(python, choice)
    if choice != earlier or (choice and not CHOICE.exists()):
        switch(choice)
    if "download" in choice:
        pip("install", *choice["download"])
    pins = pins_around_torch() if choice else PINS
    pip("install", "--constraint", pins, "--editable", ".[cluster,tcia,dev]")
    packages = describe(OWN_PYTHON)["packages"]
    # pip skips a package that the site has at the pinned version, and with it the command.
    for name in packages.keys() & {"dvc", "pytest", "snakemake"}:
        if not OWN_PYTHON.with_name(name).exists():
            pip("install", "--constraint", pins, "--ignore-installed", "--no-deps", name)
    print("PyTorch {} is in {}".format(*packages["torch"]))
    STAMP.touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
