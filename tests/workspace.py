"""Throwaway copies of the project, for tests that run the graph."""

import re
import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from quietscan.pipeline.workspace import parts
from tests.cluster.toy import isolated_environment

ROOT = Path(__file__).parents[1]
PARTS = ("src/quietscan", *parts())


def set_params(dest, **overrides):
    """Keys are dotted paths, such as `**{"scales.smoke.denomamba.training.steps": 9}`."""
    yaml = YAML(typ="safe")
    yaml.representer.sort_base_mapping_type_on_output = False
    document = yaml.load(dest / "params.yaml")
    for key, value in overrides.items():
        *parents, last = key.split(".")
        node = document
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    yaml.dump(document, dest / "params.yaml")


def add_lines(dest, text):
    """Put each section's indented lines of `text` under that section, as a user would."""
    document = (dest / "params.yaml").read_text("utf-8")
    for section, lines in re.findall(r"^(\w+:\n)((?: .*\n)+)", text, re.MULTILINE):
        assert document.count(f"\n{section}") == 1
        document = document.replace(f"\n{section}", f"\n{section}{lines}")
    (dest / "params.yaml").write_text(document, "utf-8")


def copy_project(dest, **overrides):
    """The project as a ZIP would give it, without results, at smoke scale unless overridden."""
    for part in PARTS:
        (dest / part).parent.mkdir(parents=True, exist_ok=True)
        # Times are kept, so that Numba's compiled kernels stay valid in the copy.
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy2)(ROOT / part, dest / part)
    (dest / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
    drops = {
        f"scans.{d.parent.name}": f"data/scans/{d.parent.name}"
        for d in dest.glob("data/scans/*/.gitkeep")
    }
    set_params(dest, **{"scale": "smoke", "results": "reports", **drops, **overrides})
    return dest


def environment(dest):
    """With this, `python` is the tests' own, and any command imports the copy's source."""
    (dest / ".work").mkdir(exist_ok=True)
    return isolated_environment(dest / ".work") | {"PYTHONPATH": str(dest / "src")}


def run(dest, *command, check=True, **variables):
    """Run a command in the copy. Its two output streams come back together, as `stdout`."""
    done = subprocess.run(
        command,
        cwd=dest,
        env=environment(dest) | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",  # git may print a file of weights
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout[-4000:]
    return done
