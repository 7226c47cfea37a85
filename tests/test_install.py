"""`make` with each choice of PyTorch, with the real pip and tiny packages in local folders."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
# "torch>=2.7"
"""
BACKEND = """
import shutil

def build_editable(folder, *_, **__):
    return shutil.copy("project-1-py3-none-any.whl", folder).rpartition("/")[2]

build_wheel = build_editable
"""
IMPORTED = "import numpy, torch, triton; print(torch.version, triton.version, numpy.version)"


def wheel(folder, name, version, *requires):
    folder.mkdir(parents=True, exist_ok=True)
    about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", f"version = {version!r}")
        archive.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *about, ""]))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(
            f"{info}/RECORD", "".join(f"{n},,\n" for n in archive.namelist()) + f"{info}/RECORD,,\n"
        )
    return path


def module(folder, version):
    """What `module load` gives: a PyTorch and an old NumPy on PYTHONPATH."""
    for package in (("torch", version, "numpy"), ("numpy", "1.26.0")):
        shutil.unpack_archive(wheel(folder, *package), folder, "zip")
    return {"PYTHONPATH": str(folder)}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    wheel(folder, "project", "1", "torch>=2.7", "numpy>=2", "triton")
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    shutil.copy(ROOT / "Makefile", folder)
    (folder / "pyproject.toml").write_text(PROJECT)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "constraints.txt").write_text("numpy==2.4.6\ntorch==2.13.0\ntriton==3.7.1\n")
    return folder


def make(project, *variables, **environment):
    clean = {"PATH": os.environ["PATH"], "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
    clean |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_FIND_LINKS": str(project.parent / "pypi")}
    clean |= {"PIP_INDEX_URL": (project.parent / "empty").as_uri()}
    command = ["make", ".venv/installed", f"PYTHON={os.path.realpath(sys.executable)}", *variables]
    return subprocess.run(
        command, cwd=project, env=clean | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("choice", "site", "message"),
    [
        ("latest", None, "none of pinned, site"),
        ("2.6.0+cu124", None, "2.6.0 is too old: choose 2.7 or later"),
        ("site", "2.5.1", "2.5.1 is too old"),
        ("cu126", "2.8.0", "PYTHONPATH would put PyTorch 2.8.0 before"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_work(project, tmp_path, choice, site, message):
    loaded = module(tmp_path / "site", site) if site else {}
    done = make(project, f"TORCH={choice}", **loaded)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr
    assert not (project / ".venv").exists()


@pytest.mark.slow
def test_each_choice_takes_effect_in_the_same_venv_and_is_kept(project, tmp_path):
    pypi, index = tmp_path / "pypi", tmp_path / "cu118"
    wheel(pypi, "torch", "2.13.0", "triton==3.7.1", "nvidia_cudnn_cu13")
    wheel(index / "torch", "torch", "2.7.1+cu118", "triton==3.3.1")
    (index / "torch" / "index.html").write_text('<a href="torch-2.7.1%2Bcu118-py3-none-any.whl">')
    for name, version in (("triton", "3.3.1"), ("triton", "3.7.1"), ("triton", "3.9.0")):
        wheel(pypi, name, version)
    wheel(pypi, "numpy", "2.4.6")
    for name in ("dvc", "pytest", "snakemake"):  # .venv gets its own, if this Python has them too
        wheel(pypi, name, "1")
    wheel(pypi, "nvidia_cudnn_cu13", "9")

    def imported(**environment):
        command = [project / ".venv/bin/python", "-c", IMPORTED]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def after(*variables, **environment):
        done = make(project, *variables, **environment)
        assert done.returncode == 0, done.stderr
        return imported(**environment)

    assert after() == "2.13.0 3.7.1 2.4.6"
    old = "TORCH=2.7.1+cu118", f"TORCH_INDEX={index.as_uri()}"
    assert after(*old) == "2.7.1+cu118 3.3.1 2.4.6"
    assert not list(project.glob(".venv/**/nvidia*"))
    assert not make(project, *old).stdout

    assert make(project, "TORCH=2.99.0").returncode
    (project / "constraints.txt").touch()
    assert after() == "2.7.1+cu118 3.3.1 2.4.6"

    assert (
        after("TORCH=site", **module(tmp_path / "a", "2.8.0a0+git1")) == "2.8.0a0+git1 3.7.1 2.4.6"
    )
    assert imported() == "2.8.0a0+git1 3.7.1 2.4.6"
    assert after("TORCH=site", **module(tmp_path / "b", "2.9.1")) == "2.9.1 3.7.1 2.4.6"
    assert after("TORCH=pinned") == "2.13.0 3.7.1 2.4.6"
    assert (tmp_path / "b" / "torch.py").exists()
