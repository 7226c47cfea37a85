"""What a sweep records, with a table of validation scores in place of its experiments."""

from pathlib import Path

import pytest

from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.pipeline import params, sweep, tuned
from quietscan.pipeline.tries import require_swept
from tests.workspace import set_params

ON = {"comparison": "ct", "study": "denomamba", "data": "main-25", "score": "test/main-25"}
PSNR = {8: 41, 16: 40, 24: 39, 32: None}  # by width; the last diverges


@pytest.fixture(autouse=True)
def project(settings_folder, monkeypatch):
    def experiment(layout, run, settings):
        psnr = PSNR[settings.get("network.width", 8)]
        return psnr and sweep.Result(psnr, "images")

    monkeypatch.setattr(sweep, "_experiment", experiment)
    monkeypatch.setattr(sweep, "has_commit", lambda: True)
    monkeypatch.setattr(params, "pin", lambda: None)  # each sweep would be a process of its own


def start(*widths, name="ours", baseline=True):
    runs = {name: ON | {"model": "redcnn", "tries": {"network.width": [*widths]}}}
    set_params(Path(), runs=runs | ({"theirs": ON | {"model": "edcnn"}} if baseline else {}))
    return sweep.sweep("ct")


def finish(*widths, **how):
    assert "now holds the best" in " ".join(start(*widths, **how))
    return tuned.read("demo")


def see_test_scores():
    layout = params.layout("denomamba")
    write_json(layout.for_comparison("ct").provenance("ours"), {"training": {}})
    layout.records("ours").parent.mkdir(parents=True)
    layout.records("ours").write_text("seed,split,set\n0,test,main-25\n")


@pytest.mark.parametrize(("widths", "late"), [((8, 16), False), ((16,), True), ((8, 16, 24), True)])
def test_any_other_sweep_after_the_test_scores_is_marked(widths, late):
    assert finish(8, 16)["ours"].chosen == {"network.width": 8}
    see_test_scores()
    assert finish(*widths)["ours"].after_test_scores == late
    assert finish(8, 16)["ours"].after_test_scores == late


def test_a_new_name_does_not_hide_the_test_scores():
    finish(8, 16, baseline=False)
    see_test_scores()
    assert finish(16, 24, name="ours-v2", baseline=False)["ours-v2"].after_test_scores


def test_the_tries_of_an_interrupted_sweep_count():
    next(start(24, 16))
    with pytest.raises(QuietscanError, match="has not been tuned"):
        require_swept("ours", "demo")
    found = finish(8, 16)
    assert [len(own.tried) for own in found.values()] == [3, 3]
    assert not found["ours"].after_test_scores
    require_swept("ours", "demo")


def test_a_try_counts_when_all_of_them_diverged():
    finish(8, 16)
    with pytest.raises(QuietscanError, match="every try of ours diverged"):
        finish(32)
    assert [len(own.tried) for own in finish(8, 16).values()] == [3, 3]
