"""Comparisons of photographs and of sinograms, and the shipped one without its runs."""

import csv
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from quietscan.pipeline.params import parse
from tests.graph.running import kinds, repro
from tests.workspace import add_lines, run, set_params

pytestmark = pytest.mark.slow
OTHERS = """
outside:
  clipped: {study: ossmdnet, data: natural, sigma: 25, score: test/natural, path: data/outside/out}
comparisons:
  colour: {study: ossmdnet, sets: [kodak24, cbsd68], against: drunet-natural-25}
  raw: {study: ps3t, sets: [abdomen, head], against: ps3t}
rows:
  colour-input: {comparison: colour, run: input-25}
  colour-drunet: {comparison: colour, run: drunet-natural-25}
  colour-clipped: {comparison: colour, run: clipped, label: "=50% of_{them}"}
  raw-ps3t: {comparison: raw, run: ps3t}
  raw-sadiff: {comparison: raw, run: sadiff}
"""


def lines(project, name):
    with (project / f"reports/smoke/comparisons/{name}.csv").open(encoding="utf-8") as file:
        return {(n["set"], n["run"], n["quantity"]): n for n in csv.DictReader(file)}


def test_photographs_and_sinograms_are_compared_from_finished_runs(project):
    add_lines(project, OTHERS)
    run(project, "quietscan", "export", "clipped", "data/outside/in")
    (outputs := project / "data/outside/out").mkdir()
    for file in (project / "data/outside/in").glob("*.tif"):
        image = np.rint(tifffile.imread(file).clip(0, 255)).astype(np.uint8)
        Image.fromarray(image).save(outputs / f"{file.stem}.png")
    ran = repro(project, "compare@colour", "compare@raw")
    assert kinds(ran) <= {"validate", "trace", "outside", "measure", "compare"}

    colour, raw = lines(project, "colour"), lines(project, "raw")
    for name in ("kodak24", "cbsd68"):  # scores are taken at 8 bits, so this is the input again
        assert colour[name, "clipped", "psnr"]["value"] == colour[name, "input-25", "psnr"]["value"]
    assert colour["kodak24", "clipped", "psnr"]["method"].startswith("'=")
    assert float(raw["abdomen", "sadiff", "psnr_bench_p"]["value"]) > 0
    assert "our reading" in raw["head", "ps3t", "psnr"]["marks"]
    assert float(raw["", "sadiff", "operations"]["value"]) > 0
    run(project, "pdflatex", "-halt-on-error", "reports/smoke/comparisons/colour.tex")

    assert "passed" in run(project, "quietscan", "audit", "--comparison", "colour").stdout
    table = project / "reports/smoke/comparisons/raw.md"
    table.write_text(table.read_text("utf-8").replace("| SADiff", "| Best", 1), "utf-8")
    found = run(project, "quietscan", "audit", "--comparison", "raw", check=False)
    assert found.returncode == 1 and "raw.md:" in found.stdout


def test_the_shipped_comparison_survives_a_deleted_run(project):
    runs = parse((project / "params.yaml").read_bytes())["runs"]
    shutil.rmtree(project / "data/smoke/rows")
    for gone, left in (("edcnn-25", True), ("denomamba-25", False)):
        (project / f"data/smoke/methods/{gone}.json").unlink()
        set_params(project, runs=(runs := {k: v for k, v in runs.items() if k != gone}))
        repro(project, "compare@ct")
        shown = {name for _, name, _ in lines(project, "ct")}
        assert gone not in shown and ("redcnn-25" in shown) == left
