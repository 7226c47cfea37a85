import copy
import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from quietscan.data.layout import Layout
from quietscan.data.photos import generated
from quietscan.errors import QuietscanError
from quietscan.pipeline import data_sets, params
from quietscan.pipeline.studies import open_study
from quietscan.report.formats import latex, markdown, tidy
from quietscan.studies.ossmdnet.confusion import maps_folder
from tests.report.constructed import PARAMS
from tests.report.ossmdnet_results import ROOT, edit_params, score_runs, stage

MODELS = ("dncnn", "drunet", "restormer", "ossmdnet")
SCENES = {
    "a": ("div2k", "train"),
    "b": ("div2k", "val"),
    "cat": ("cbsd68", "test"),
    "tower": ("urban100", "test"),
    "c": ("dota", "train"),
    "d": ("dota", "val"),
    "field": ("dota", "test"),
}


def write_params():
    own = {"study": "ossmdnet"}

    def run(model, data, sigma=50, **more):
        return own | {"model": model, "data": data, "sigma": sigma, "score": f"test/{data}", **more}

    runs = {f"{m}-{d}-50": run(m, d) for d in ("natural", "remote") for m in MODELS}
    runs["ossmdnet-v2"] = run("ossmdnet", "natural", network={"channel_attention": False})
    runs["my_net-natural-25"] = run("mine", "natural", 25)
    trained = {"shares": {"train": 9, "val": 1}}
    split = {"shares": {"train": 2, "val": 1, "test": 1}}
    stand_ins = {n: {"replaces": r, "split": s, "generated": 48} for n, (r, s) in SCENES.items()}
    inputs = {"input-25": ("natural", 25), "input-50": ("natural", 50)}
    inputs["input-remote-50"] = "remote", 50
    natural = {"div2k": trained, "cbsd68": {}, "kodak24": {}, "urban100": {}}
    document = copy.deepcopy(PARAMS) | {
        "filters": {name: run("input", *where) for name, where in inputs.items()},
        "runs": runs,
        "photos": {"natural": own | {"sets": natural}, "remote": own | {"sets": {"dota": split}}},
    }
    document["scales"]["demo"]["ossmdnet"]["photos"] = {"stand_ins": stand_ins}
    document["scales"]["demo"]["threads"] = 1
    Path("params.yaml").write_text(json.dumps(document))
    Path("kept-edits.json").write_text("{}")
    for name in ("classes", *document["datasets"]):
        Path("data/sets", name).mkdir(parents=True)
    shutil.copytree(ROOT / "data/published/ossmdnet", "data/published/ossmdnet")


def run_study(**options):
    for domain in ("natural", "remote"):
        stage("photos", domain)
    return open_study(score_runs(**options), "ossmdnet")


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("ossmdnet"))
        write_params()
        run_study()
    return folder


@pytest.fixture
def study(scored, tmp_path):
    shutil.copytree(scored, tmp_path, dirs_exist_ok=True)
    return open_study(params.layout(), "ossmdnet")


def cells(study, number, sigma="50"):
    lines = csv.DictReader(io.StringIO(tidy.render(study.table(number))))
    return {(line["run"], line["quantity"]): line for line in lines if line["sigma"] == sigma}


def records(study, run, name):
    with study.layout.records(run).open() as file:
        return [float(r["psnr"]) for r in csv.DictReader(file) if r["set"] == name]


def test_cells_ranks_and_marks_follow_from_the_records(study):
    table = cells(study, 1)
    rows = {m: table[f"{m}-natural-50", "psnr_cat"] for m in MODELS}
    assert [row["flag"] for row in rows.values()] == ["", "best", "", "second"]
    for model, row in rows.items():
        assert row["value"] == f"{records(study, f'{model}-natural-50', 'cat')[0]:.2f}"
        assert ("under-trained" in row["marks"]) == (model == "restormer")
        assert ("our reading" in row["marks"]) == (model == "ossmdnet")
        assert "reduced network" in row["marks"] and row["data"] == "synthetic stand-in"
    assert ("input-50", "psnr_cat") in table and ("ossmdnet-v2", "psnr_cat") not in table
    assert cells(study, 1, "25")["my_net-natural-25", "ssim_tower"]["method"] == "my_net"


def test_stand_ins_never_share_a_name_or_a_grid_with_the_papers_sets(study):
    for number in (1, 2, 4, 5):
        for block in (b for part in study.table(number).sections for b in part.blocks):
            assert len({column.published for column in block.columns}) == 1
            for column in block.columns:
                named = any(n in column.name for n in ("CBSD", "Kodak", "McM", "Urban", "DOTA"))
                assert column.published or not named
    text = markdown.render(study.table(1))
    assert "a stand-in for CBSD68" in text and "No images for Kodak24" in text
    assert cells(study, 1)["drunet", "published_psnr_cbsd68"]["value"] == "27.63"


def test_ablations(study):
    ours = {key for key in cells(study, 4) if key[1].startswith("psnr")}
    assert ours == {(r, "psnr_tower") for r in ("input-50", "ossmdnet-natural-50", "ossmdnet-v2")}
    assert "OSSMDNet-v2: no channel attention." in study.table(5).notes
    assert cells(study, 4)["ossmdnet-v1", "published_ssim_urban100"]["value"] == "0.8287"


def test_classification_is_relative_to_the_clean_image_on_other_pixels(study):
    task, table = study.classification(), cells(study, 3)
    assert np.sum(task.clean) + task.training_pixels == 48 * 48
    for run, counts in task.confusion.items():
        relative = 100 * np.trace(counts) / np.trace(task.clean)
        assert table[run, "accuracy"]["value"] == f"{relative:.2f}"
    assert float(table["input-remote-50", "kappa"]["value"]) < 80
    assert table["drunet-remote-50", "kappa"]["flag"] == "best"
    assert (table["clean", "kappa"]["value"], table["clean", "kappa"]["flag"]) == ("100.00", "")
    assert table["input-remote-50", "published_kappa"]["value"] == "47.60"
    assert table["clean", "kappa"]["labels"] == "machine-derived"


def test_tables_need_only_tracked_files_and_cope_without_runs(study):
    before = [latex.render(study.table(number)) for number in study.TABLES]
    assert not any("(U+" in text for text in before)
    shutil.rmtree(study.layout.data)
    fresh = open_study(Layout("demo", archived=True), "ossmdnet")
    assert [latex.render(fresh.table(number)) for number in study.TABLES] == before
    edit_params(lambda p: p.update(runs={}))
    for number in study.TABLES:
        assert "Noisy input" in markdown.render(open_study(study.layout, "ossmdnet").table(number))


def test_the_papers_own_set_has_its_numbers_beside_ours_over_several_seeds(study, monkeypatch):
    downloads = {"kodak24": Path("kodak")}
    monkeypatch.setattr(data_sets, "locate", lambda _, name: downloads.get(name))
    Path("kodak").mkdir()
    for n in range(2):
        Image.fromarray(generated(40, n)).save(f"kodak/kodim0{n}.png")
    study = run_study(seeds=(0, 1))
    table, scores = cells(study, 1), records(study, "dncnn-natural-50", "kodak24")
    cell = table["dncnn-natural-50", "psnr_kodak24"]
    by_seed = np.reshape(scores, (2, 2)).mean(1)
    assert (cell["value"], cell["sd"]) == (f"{by_seed.mean():.2f}", f"{by_seed.std(ddof=1):.2f}")
    assert table["dncnn-natural-50", "published_psnr_kodak24"]["value"] == "27.99"
    assert "not comparable: a run at demo scale" in markdown.render(study.table(1))


def test_own_images_and_mask_stay_private(study):
    Image.fromarray(generated(40, 1)).save("data/sets/cbsd68/secret.png")
    Image.fromarray(generated(40, 2)).save("data/sets/classes/Image.TIF")
    mask = np.uint8(np.arange(1600).reshape(40, 40) // 400)
    Image.fromarray(mask).save("data/sets/classes/mask.png")
    for domain in ("natural", "remote"):
        with pytest.raises(QuietscanError, match="results: private"):
            stage("photos", domain)
    edit_params(lambda p: p.update(results="private"))
    shutil.rmtree("data/demo")
    study = run_study()
    task = study.classification()
    assert (task.set, task.labels, np.sum(task.clean)) == ("own-scene", "own mask", 600)
    np.testing.assert_array_equal(np.load(maps_folder(study.layout) / "labels.npy") + 1, mask)
    assert "yours for CBSD68 PSNR" in markdown.render(study.table(1))
    assert "machine-derived" not in markdown.render(study.table(3))
    assert not any("secret" in f.read_text() for f in Path("private").rglob("*.*"))


def test_a_figure_keeps_each_methods_colours_and_repeats(study):
    for name in ("a", "b"):
        canvas = study.figure(4)
        canvas.save(Path(name))
    for suffix in (".png", ".pdf"):
        assert Path("a" + suffix).read_bytes() == Path("b" + suffix).read_bytes()
    with Image.open("a.png") as image:
        shown = {colour for _, colour in image.getcolors(1 << 20)}
    for panel, run in zip(canvas.axes.images[2:], study.compared("natural", 50), strict=True):
        sample = np.load(study.layout.samples(run) / "test.cat.synthetic.npy")
        np.testing.assert_array_equal(panel.get_array(), sample)
        assert {*map(tuple, sample[2:-2, 2:-2].reshape(-1, 3).tolist())} <= shown


@pytest.mark.parametrize(
    ("number", "panels", "words"),
    [
        (3, 0, "No images for Kodak24"),
        (7, 7, "a stand-in for DOTA"),
        (8, 7, "machine-derived"),
        (9, 5, "no channel attention"),
    ],
)
def test_figures_say_what_they_show(study, number, panels, words):
    canvas = study.figure(number)
    assert len(canvas.axes.images) == panels
    assert words in canvas.caption
    drawn = " ".join(text.get_text() for text in canvas.axes.texts)
    assert ("demo scale, on stand-in data" if panels else words) in drawn
