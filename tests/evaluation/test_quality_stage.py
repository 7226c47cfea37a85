import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack
from quietscan.data.sinogram_stack import write_sinograms
from quietscan.data.stack import Slice, Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.filters import Filter, build_filter
from quietscan.evaluation.quality import phantom
from quietscan.evaluation.quality.methods import assess
from quietscan.evaluation.quality.scanning import Scans, protocol_of, unfit
from quietscan.files import write_json
from quietscan.models.weights import Card, Denoiser, save_model
from quietscan.physics.geometry import Geometry
from quietscan.physics.scanner import Scanner

STAGE = Path(__file__).parents[2] / "stages" / "task.py"
SCANNER = {"views": 96, "detectors": 96}
GEOMETRY = Geometry(size=48, views=96, detectors=96, pitch_mm=10)


def pairs(folder, sinograms=False, pixel_mm=6.0, noise=30):
    """An abdomen with `noise` HU added at a quarter dose, and a head that must not count."""
    rng, items = np.random.default_rng(0), []
    for anatomy, added, pixel in (("head", 3, 2.0), ("abdomen", noise, pixel_mm)):
        about = {"split": "train", "origin": "synthetic", "source": "phantoms", "slice": 0}
        about |= {"height": 48, "width": 48, "pixel_mm": pixel, "dose": 0.25}
        images = [rng.normal(0, added, (48, 48)), np.zeros((48, 48))]
        items.append((Slice(anatomy=anatomy, patient=anatomy, **about), images))
    if sinograms:
        write_sinograms(folder, GEOMETRY, [(*item, np.zeros((2, 96, 96))) for item in items])
    else:
        Stack.write(folder, ["low", "full"], items)
    return open_stack(folder)


@pytest.mark.parametrize(("sinograms", "scanned_mm"), [(True, 3), (False, 6), (False, 3)])
def test_scans_have_the_training_pairs_noise_and_true_ct_numbers(tmp_path, sinograms, scanned_mm):
    protocol = protocol_of(pairs(tmp_path, sinograms), Scanner(**SCANNER), scanned_mm)
    assert (protocol.pixel_mm, protocol.binning) == (6, 1 if sinograms else 6 / scanned_mm)
    scans = Scans(protocol, 12, seed=0)
    found = assess("input", lambda image, _: image, scans, 0)
    assert np.mean(found.variance) ** 0.5 == pytest.approx(30 / 0.75**0.5, 0.08)
    assert abs(np.mean(found.bias_hu["water"])) < 2
    (water, _), (image, known) = scans.scan(3, False), scans.scan(3, True)
    at = [abs(phantom.positions(protocol.size, 6) - x).argmin() for x in (-36, 36)]
    assert (image - water)[at, at] == pytest.approx([50, 900], 0.1)
    if sinograms:
        again = known.projections.reconstruct(known.projections.sinograms)[0, 0].clamp(-1024)
        assert np.allclose(again, image, atol=0.05)
    with pytest.raises(QuietscanError, match="broken gives NaN"):
        assess("broken", lambda image, _: image * np.nan, scans, 0)


def test_pairs_that_the_phantom_cannot_follow_are_named(tmp_path):
    assert "144 mm wide" in unfit(protocol_of(pairs(tmp_path, True, 3.0), Scanner()))
    assert "no noise" in unfit(protocol_of(pairs(tmp_path, True, noise=0), Scanner()))


def test_the_stage_measures_each_main_run_with_each_seed_and_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = Layout("smoke", study="denomamba")
    second, run = first.of("ps3t"), {"model": "redcnn", "score": "test"}
    filters = {"input": {"model": "input", "data": "main-25"}}
    filters["nlm"] = {"model": "nlmeans", "data": "main-25"}
    scale = {"threads": torch.get_num_threads(), "device": "cpu", "backend": "auto"}
    scale["scanners"] = {"main": SCANNER, "abdomen": {}}
    scale["ps3t"] = {"tasks": {"quality": {"scans": 2}}}
    theirs, ours = {"study": "denomamba"}, {"study": "ps3t", "data": "all"}
    params = {
        "scale": "smoke",
        "results": "reports",
        "seed": 0,
        "studies": ["denomamba", "ps3t"],
        "sets": {"main-25": theirs | {"cohort": "main"}},
        "filters": {name: entry | theirs for name, entry in filters.items()}
        | {"sinograms": ours | {"name": "input", "model": "input"}},
        "runs": {
            "other-dose": run | theirs | {"data": "main-10"},
            "ablated": run | theirs | {"data": "main-25", "score": "val/main-25"},
            **dict.fromkeys(("mine", "vit"), run | ours),
        },
        "tasks": {"quality": {"study": "ps3t", "also": "scored/denomamba/test/main-25"}},
        "scales": {"smoke": scale},
    }
    also = first.scored("test", "main-25", "input.json")
    for scored in (also, second.scored("test", "all", "input.json")):
        write_json(scored, 0)
    YAML().dump(params, Path("params.yaml"))
    pairs(first.cohort("main"))
    pairs(second.pairs("train", "all"), sinograms=True)
    training = pairs(first.pairs("train", "main-25"))
    for layout, name in ((first, "input"), (first, "nlm"), (second, "input")):
        method, _ = build_filter(name, Filter(**filters[name], score="test"), [training], 1)
        write_json(layout.metrics(name), method.model_dump() | {"seeds": {"0": {}}})
    seeds = {"9": {}, "10": {}}
    write_json(second.metrics("mine"), {"run": "mine", "model": "redcnn", "seeds": seeds})
    for repeat, shift in enumerate((0.0, 20.0)):
        model = Denoiser(Card(model="redcnn", arguments={"width": 2}))
        for weight in model.parameters():
            weight.data.zero_()
        [*model.parameters()][-1].data.fill_(shift / model.card.scale)
        second.run("mine", repeat).mkdir(parents=True)
        save_model(model, second.weights("mine", repeat))

    main, written = runpy.run_path(str(STAGE))["main"], []
    digests = set()
    for n in range(2):
        write_json(also, n)
        main("quality")
        written.append(second.task("quality").read_bytes())
        digests.add((second.scored("tasks", "quality") / "digest.json").read_text())
    assert written[0] == written[1] and len(digests) == 2
    images, sinograms = (study["runs"] for study in json.loads(written[0])["studies"].values())
    assert (set(images), set(sinograms)) == ({"input", "nlm"}, {"input", "mine"})
    assert max(images["nlm"]["0"]["variance"]) < 0.5 * min(images["input"]["0"]["variance"])
    bias = {seed: found["bias_hu"]["water"][0] for seed, found in sinograms["mine"].items()}
    assert bias["10"] - bias["9"] == pytest.approx(20, abs=0.01)
