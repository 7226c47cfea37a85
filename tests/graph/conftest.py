import fcntl
import os
import shutil
from pathlib import Path

import pytest

from tests.workspace import copy_project, run


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """The whole graph at smoke scale, without git, the headline first. Test processes share one."""
    base = tmp_path_factory.getbasetemp()
    project = (base if worker_id == "master" else base.parent) / "a reviewer's copy"
    with project.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not project.exists():
            copy_project(project)
            path = os.pathsep.join([str(project / "src"), str(Path(__file__).parent / "spy")])
            spied = {"PYTHONPATH": path, "SPY_LOG": str(project / "spy.log")}
            for name, targets in (("headline", ["headline"]), ("rest", [])):
                done = run(project, "dvc", "repro", *targets, **spied)
                (project / f"{name}.log").write_text(done.stdout)
    assert (project / "reports/smoke/index.html").exists()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")
