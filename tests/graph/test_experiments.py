"""DVC's experiments on a user's own scans, in a folder that `quietscan init` made."""

import json

import nibabel
import numpy as np
import pytest

from quietscan.data.cohort_settings import Phantoms
from quietscan.data.cohorts import phantom_slices
from quietscan.physics.scanner import Scanner
from quietscan.pipeline.workspace import lay_out
from tests.workspace import run, set_params

pytestmark = pytest.mark.slow
RUN = {"study": "denomamba", "model": "redcnn", "data": "main-25", "score": "test"}
HEADLINE = "data/smoke/scored/denomamba/test/main-25/first.json"
EXPERIMENT = "dvc", "exp", "run", "-S", "scales.smoke.denomamba.training.steps=3", "evaluate@first"


def write_scans(folder, patients=6):
    phantoms = Phantoms(
        anatomies=["abdomen"], size=48, splits={"train": {"patients": patients, "slices": 1}}
    )
    folder.mkdir(exist_ok=True)
    for number, (row, hu) in enumerate(
        phantom_slices(phantoms, Scanner(views=64, detectors=64), 5)
    ):
        affine = np.diag([row.pixel_mm, row.pixel_mm, 3, 1])
        volume = nibabel.Nifti1Image(hu.T[..., None].astype(np.int16), affine)
        nibabel.save(volume, folder / f"Zyxwv{number}.nii.gz")


@pytest.mark.parametrize(("place", "how"), [("dropped", "--temp"), ("linked", "--queue")])
def test_an_experiment_uses_the_users_scans_and_git_gets_nothing_of_them(tmp_path, place, how):
    project = tmp_path / "project"
    lay_out(project)
    set_params(project, scale="smoke", results="private", runs={"first": RUN})
    if place == "dropped":
        write_scans(project / "data/scans/main")
    else:
        write_scans(tmp_path / "Zyxwv family")
        run(project, "quietscan", "use", "--scans", str(tmp_path / "Zyxwv family"))
    output = run(project, *EXPERIMENT, how, "--name", "mine").stdout
    if how == "--queue":
        output = run(project, "dvc", "exp", "run", "--run-all").stdout

    shown = json.loads(run(project, "dvc", "exp", "show", "--json").stdout)
    [mine] = (rev for own in shown[1]["experiments"] for rev in own["revs"])
    numbers = mine["data"]["metrics"][HEADLINE]["data"]
    assert set(numbers) == {"psnr_real", "ssim_real"}, output  # phantoms would be synthetic
    moved = json.loads(
        run(project, "dvc", "metrics", "diff", "--json", "HEAD", "mine").stdout.splitlines()[-1]
    )
    assert moved[HEADLINE]["psnr_real"]["new"] == numbers["psnr_real"]

    history = run(project, "git", "log", "--all", "--patch", "--text").stdout
    assert "Zyxwv" not in history and str(numbers["psnr_real"]) not in history
    changed = run(project, "git", "diff", "--name-only", "HEAD", mine["rev"]).stdout.split()
    assert sorted(changed) == ["dvc.lock", "params.yaml"]
