import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from quietscan.errors import QuietscanError
from quietscan.pipeline.workspace import lay_out, parts
from tests.workspace import ROOT, run, set_params

GUIDE = (ROOT / "docs" / "method-author.md").read_text("utf-8")


def test_a_folder_with_anything_in_it_is_left_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    for target in (tmp_path, tmp_path / "params.yaml"):
        with pytest.raises(QuietscanError, match="not an empty folder"):
            lay_out(target)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_new_project_has_every_drop_folder_and_none_of_the_users_data(tmp_path):
    lay_out(tmp_path)
    for folder in re.findall(r"data/(?:scans|sets)/[\w/-]+", (ROOT / "params.yaml").read_text()):
        if "linked" not in folder:
            assert [file.name for file in (tmp_path / folder).iterdir()] == [".gitkeep"]
    assert (tmp_path / "src/quietscan/models/denomamba.py").is_file()


def pip(*words):
    command = [sys.executable, "-m", "pip", *map(str, words), "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*command, "--no-build-isolation"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(("route", "engine"), [("wheel", "dvc"), ("git", "snakemake")])
def test_an_installed_package_lays_out_a_project_that_runs_the_guides_model(
    tmp_path, route, engine
):
    checkout, site, project = tmp_path / "checkout", tmp_path / "site", tmp_path / "my project"
    lay_out(checkout)
    if route == "wheel":
        pip("wheel", checkout, "--wheel-dir", tmp_path)
        pip("install", *tmp_path.glob("*.whl"), "--target", site)
    else:
        pip("install", f"git+{checkout.as_uri()}", "--target", site)
    checkout.rename(tmp_path / "gone")
    installed = {"PYTHONPATH": str(site)}
    (site / "quietscan" / "witness.txt").touch()
    run(tmp_path, "python", "-m", "quietscan", "init", project.name, **installed)
    assert (project / "src/quietscan/witness.txt").exists()
    assert all((project / part).exists() for part in parts())

    # The model exists only in the project, so the stages must import the project's source.
    (project / "src/quietscan/models/tiny.py").write_text(
        re.search(r"```python.*?\n(.*?)```", GUIDE, re.S)[1]
    )
    text = (project / "params.yaml").read_text()
    line = f"  {re.search('`(tiny-25: .*?)`', GUIDE)[1]}\n"
    (project / "params.yaml").write_text(text.replace("\nruns:\n", f"\nruns:\n{line}"))
    kept = re.findall(
        r"(?m)^  ((?:tiny|denomamba)-25): (.*)$", (project / "params.yaml").read_text()
    )
    set_params(project, scale="smoke", runs={name: YAML(typ="safe").load(v) for name, v in kept})
    command = ["dvc", "repro"] if engine == "dvc" else ["snakemake", "-c2"]
    run(project, *command, "quick", **installed)
    run(project, "python", "stages/render.py", "denomamba", "table1", "figure3", **installed)
    table = (project / "reports/smoke/denomamba/table1.md").read_text("utf-8")
    assert re.search(r"\| tiny .*\d\d\.\d\d", table)
    assert (project / "reports/smoke/denomamba/figure3.png").exists()
