"""docs/method-author.md, followed word for word, and one network through all three ways in."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest
import tifffile
import torch

from quietscan import load_model
from quietscan.evaluation.networks import run_network
from quietscan.files import digest
from quietscan.models.context import Context
from quietscan.models.outside.exporting import export_onnx
from tests.graph.running import kinds, stages_in
from tests.graph.test_experiments import write_scans
from tests.workspace import ROOT, add_lines, run

pytestmark = pytest.mark.slow
BLOCKS = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
TABLE = "private/smoke/comparisons/mine"
# The command is the installed one, which does not know the user's network.
INSTALLED = {"PYTHONPATH": str(ROOT / "src")}


def write_their_onnx(path):
    """A blur, as a file that Quietscan did not write."""
    kernel = onnx.numpy_helper.from_array(np.full((1, 1, 3, 3), 1 / 9, np.float32), "kernel")
    x, y = (onnx.helper.make_tensor_value_info(n, 1, [1, 1, "h", "w"]) for n in "xy")
    blur = onnx.helper.make_node("Conv", ["x", "kernel"], ["y"], pads=[1] * 4)
    graph = onnx.helper.make_graph([blur], "blur", [x], [y], [kernel])
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The project, and what each of the page's blocks of commands printed."""
    home = tmp_path_factory.mktemp("an author")
    write_scans(home / "scans", patients=20)
    write_their_onnx(home / "theirs.onnx")
    here, said = home, {}
    for kind, file, text in BLOCKS.findall((ROOT / "docs/method-author.md").read_text("utf-8")):
        if kind == "sh":
            if "quietscan sweep" in text:
                early = run(here, "dvc", "repro", "train@my-edcnn", check=False, **INSTALLED)
                said["before the sweep"] = early.stdout
            said[text] = run(here, "bash", "-ec", text, HOME=str(home), **INSTALLED).stdout
            if "quietscan sweep" in text:
                said["scored by the sweep"] = [*here.rglob("private/smoke/metrics/*/*.csv")]
            here = home / "my-study"
        elif file == "params.yaml":
            add_lines(here, text)
        else:
            with (here / file).open("x", encoding="utf-8") as new:
                new.write(text)
    return here, said


def output_of(said, command):
    [found] = (output for text, output in said.items() if command in text)
    return found


def cells(project, stem=TABLE):
    with (project / f"{stem}.csv").open(encoding="utf-8") as file:
        return {(line["run"], line["quantity"]): line for line in csv.DictReader(file)}


def test_the_page_leads_to_a_compiled_table_and_edits_no_line(followed):
    project, _ = followed
    added, removed, _ = run(project, "git", "diff", "--numstat", "params.yaml").stdout.split()
    assert (int(added) > 0, removed) == (True, "0")
    text = subprocess.check_output(["pdftotext", "-layout", project / "mine.pdf", "-"], text=True)
    for shown in ("Ours minus each row", "RED-CNN", "EDCNN", "their-onnx", "their-outputs"):
        assert shown in text
    assert "training data is unknown" in " ".join(text.split())
    for figure in ("images", "quality-against-time", "training-curves"):
        assert (project / TABLE / f"{figure}.pdf").stat().st_size
    history = run(project, "git", "log", "--all", "--patch", "--text").stdout
    names = [file.name for file in (project / "data/outside").rglob("*")]
    assert "Zyxwv" not in history + text + repr(names)


def test_the_table_has_seeds_tests_costs_and_equal_budgets(followed):
    project, _ = followed
    found = cells(project)
    ours = found["tiny", "psnr_bench"]
    assert float(ours["low"]) < float(ours["value"]) < float(ours["high"]) and float(ours["sd"]) > 0
    assert ours["origin"] == "real" and not found["my-redcnn", "psnr_bench"]["sd"]
    for other in ("my-redcnn", "my-edcnn", "their-onnx", "their-outputs"):
        assert 0 < float(found[other, "psnr_bench_p"]["value"]) <= 1
        assert float(found[other, "d_prime"]["value"]) > 0
    for quantity, value in (("steps", "60"), ("batch", "2"), ("patch", "32"), ("tries", "2")):
        assert {found[r, quantity]["value"] for r in ("tiny", "my-redcnn", "my-edcnn")} == {value}
    width = json.loads((project / "tuned.json").read_text())["smoke"]["tiny"]["chosen"][
        "network.width"
    ]
    assert found["tiny", "parameters"]["value"] == str(19 * width + 1)
    assert float(found["their-onnx", "operations"]["value"]) == pytest.approx(
        9e-9 * 48**2, rel=0.01
    )
    assert ("their-outputs", "milliseconds") not in found and ("their-onnx", "steps") not in found
    facts = json.loads((project / TABLE / "provenance/their-onnx.json").read_text())["evaluation"]
    assert facts["outside"]["files"] == {"theirs.onnx": digest(project.parent / "theirs.onnx")}


def test_the_sweep_sees_only_validation_scores_and_takes_the_best(followed):
    project, said = followed
    assert "run `quietscan sweep mine` first" in said["before the sweep"]
    assert said["scored by the sweep"] == []
    shown = json.loads(run(project, "dvc", "exp", "show", "--json").stdout)
    scores = {}
    for experiment in (rev["data"] for own in shown[1]["experiments"] for rev in own["revs"]):
        made = {
            f: m["data"]
            for f, m in experiment["metrics"].items()
            if "data/smoke" in f and m.get("data")
        }
        [(file, numbers)] = made.items()
        assert "/val/" in file
        runs = experiment["params"]["params.yaml"]["data"]["runs"]
        scores[file, numbers["psnr_real"]] = runs["tiny"].get("network")
    assert len(scores) == 6
    best = max(key for key in scores if key[0].endswith("tiny.json"))
    chosen = json.loads((project / "tuned.json").read_text())["smoke"]["tiny"]["chosen"]
    assert chosen == {"network.width": scores[best]["width"]}


def test_the_target_runs_only_its_own_rows_and_repeats_no_training(followed):
    output = output_of(followed[1], "compare@mine")
    ran = stages_in(output)
    assert kinds(ran) <= {"validate", "trace", "train", "evaluate", "outside", "measure", "compare"}
    trained = {folder.name for folder in followed[0].glob("runs/smoke/*/*")}
    assert trained == {"tiny", "my-redcnn", "my-edcnn"}
    # The sweep has trained each winner's first seed.
    assert {stage for stage in ran if "train@" in stage} == {"train@tiny"}
    assert "tiny, seed 0: this recipe is trained already" in output


def test_one_network_scores_the_same_as_a_run_as_onnx_and_as_outputs(followed, tmp_path):
    project = shutil.copytree(followed[0], tmp_path / "project", symlinks=True)
    model = load_model(project / "runs/smoke/denomamba/my-redcnn/weights.safetensors")
    (file := project / "data/outside/redcnn.onnx").unlink(missing_ok=True)
    export_onnx(model, file)
    bare = onnx.load(file)
    del bare.metadata_props[:]  # so that it is a stranger's file, known only by its range
    onnx.save(bare, file)
    outputs = project / "data/outside/outputs"
    for noisy in (project / "data/outside/inputs").glob("*.tif"):
        image = run_network(model, tifffile.imread(noisy), Context(), torch.device("cpu"))
        tifffile.imwrite(outputs / noisy.name, image)
    add_lines(
        project,
        f"outside:\n  exported: {{study: denomamba, data: main-25, score: test/main-25, "
        f"path: {file.relative_to(project)}, range: [0, 500]}}\n"
        "filters:\n  noisy: {study: denomamba, name: noisy, model: input, data: main-25, "
        "score: test/main-25, comparison: mine}\n"
        "rows:\n  exported: {comparison: mine, run: exported}\n"
        "  noisy: {comparison: mine, run: noisy}\n",
    )
    run(project, "dvc", "repro", "compare@mine")

    def psnr(name):
        with (project / f"private/smoke/metrics/denomamba/{name}.csv").open() as records:
            lines = [line for line in csv.DictReader(records) if line["split"] == "test"]
        return np.array([[float(v) for k, v in line.items() if "psnr" in k] for line in lines])

    assert np.abs(psnr("my-redcnn") - psnr("noisy")).max() > 0.1  # the network does something
    found = cells(project)
    for way in ("exported", "their-outputs"):
        np.testing.assert_allclose(psnr(way), psnr("my-redcnn"), atol=0.01, rtol=0)
        d_primes = (float(found[own, "d_prime"]["value"]) for own in (way, "my-redcnn"))
        assert abs(np.subtract(*d_primes)) <= 0.002
    for quantity in ("parameters", "operations"):
        assert found["exported", quantity]["value"] == found["my-redcnn", quantity]["value"]

    lost = min(outputs.glob("main-25_*"))
    lost.rename(lost.with_stem("stray"))
    refused = run(project, "dvc", "repro", "compare@mine", check=False)
    assert (
        refused.returncode and f"lacks {lost.stem}; no input is called stray.tif" in refused.stdout
    )
