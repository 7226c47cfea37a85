"""Comparisons in params.yaml: their checks, their budgets and their tries."""

from itertools import islice
from pathlib import Path

import pytest

from quietscan.errors import QuietscanError
from quietscan.pipeline import params, studies, tuned
from quietscan.pipeline.claim_targets import comparison_work
from quietscan.pipeline.recipes import current_tuning, read_recipe, sweep_key
from quietscan.pipeline.tries import plan_tries, rate_factors, require_swept
from quietscan.pipeline.validation import validate
from tests.workspace import add_lines, set_params

ON = "study: denomamba, data: main-25, score: test/main-25"
MINE = f"""
runs:
  a: {{comparison: mine, model: denomamba, {ON},
    tries: {{network.width: [8, 12], network.state: [4, 8]}}}}
  b: {{comparison: mine, model: redcnn, {ON}}}
  c: {{comparison: mine, model: edcnn, {ON}, tries: {{network.width: [4, 8, 8]}}}}
comparisons:
  mine: {{study: denomamba, sets: [main-25], against: a}}
rows:
  a: {{comparison: mine, run: a}}
  b: {{comparison: mine, run: b}}
  paper: {{comparison: mine, run: redcnn-25}}
  noisy: {{comparison: mine, run: input}}
"""


@pytest.fixture(autouse=True)
def project(settings_folder):
    add_lines(settings_folder, MINE)


def edit(**changes):
    set_params(Path(), **changes)


def swept():
    """As if the last try of each run had won."""
    before, runs = tuned.read("demo"), {}
    for run, tries in plan_tries("mine", "demo").items():
        runs[run] = tuned.Tuned(
            swept=sweep_key(run, "demo"),
            data="",
            tried=sorted({*tries, *(before[run].tried if before else ())}),
            chosen=[*tries.values()][-1],
            after_test_scores=False,
        )
    tuned.record("demo", runs)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("rows.b.run", "redcn-25", "rows.b.run: .*did you mean 'redcnn-25'"),
        ("rows.b.run", "a", "two of its rows name a"),
        ("rows.b.run", "drl", "rows.b: drl is not scored on denomamba's data"),
        ("rows.b.run", "no-cfm", "no-cfm is not scored on 'main-25', but on validation images"),
        ("rows.b.comparison", "mien", "did you mean 'mine'"),
        ("runs.b.comparison", "mien", "runs.b.comparison: .*did you mean 'mine'"),
        ("comparisons.mine.against", "c", "against: must be the run of a row"),
        ("comparisons.mine.sets", ["main-10"], "is not scored on 'main-10', but on main-25"),
        ("comparisons.mine.sets", ["main-25", "main-25"], "sets: a set is listed twice"),
        ("outside.built-in.path", "~/theirs.onnx", "path starts with ~: write the whole path"),
        ("comparisons.mine.training", {"stpes": 3}, "comparisons.mine.training: .*mean 'steps'"),
        ("runs.b.tries", {"width": [1]}, "'width' is not one of network.X"),
        ("runs.b.tries", {"network.widht": [1]}, "runs.b.tries.network: .*mean 'width'"),
        ("runs.b.tries", {"training.batch": [2, 0]}, "batch: .*greater than 0"),
        ("runs.redcnn-25.tries", {"network.width": [1]}, "only a run with a `comparison`"),
        ("runs.redcnn-25.score", "test/main-25", "runs.redcnn-25.score"),
        ("outside.built-in.path", "theirs.onnx", "where git could pick its files up"),
        ("outside.built-in.range", [1, 0], "range must go from the lower"),
        (
            "filters.a",
            {"study": "ps3t", "name": "x", "model": "input", "data": "all", "score": "test"},
            "'a' is in two of",
        ),
    ],
)
def test_a_mistake_is_named(key, value, message):
    edit(scale="smoke", **{key: value})
    with pytest.raises(QuietscanError, match=message):
        validate()


def test_deleting_a_run_of_the_shipped_comparison_is_still_enough():
    listed = params.read("runs", dict)
    edit(
        scale="smoke",
        runs={k: v for k, v in listed.items() if k not in ("edcnn-25", "denomamba-25")},
    )
    validate()
    assert comparison_work("ct").runs == ["redcnn-25"]


def test_a_comparisons_runs_share_one_budget_and_keep_their_learning_rates():
    def budget(run):
        schedule = read_recipe(run, "demo").schedule
        return schedule.steps, schedule.batch, schedule.patch

    assert {*map(budget, "abc")} == {(300, 4, 32)} and budget("redcnn-25") == (1800, 4, 40)
    assert read_recipe("b", "demo").schedule.learning_rate == 0.0015
    edit(**{"comparisons.mine.training": {"steps": 50}, "runs.c.training": {"batch": 9}})
    assert [*map(budget, "abc")] == [(50, 4, 32), (50, 4, 32), (50, 9, 32)]
    assert read_recipe("a", "paper").schedule.epochs is None


def test_they_stay_out_of_the_paper_and_need_no_other_run():
    assert not {*"abc"} & studies.setup_of(params.layout(), "denomamba").runs.keys()
    work = comparison_work("mine")
    assert (work.runs, work.filters) == (["a", "b", "redcnn-25"], ["input"])


def test_every_run_gets_equally_many_distinct_tries():
    planned = plan_tries("mine", "demo")
    assert [len(planned[run]) for run in "abc"] == [4, 4, 4]
    rates = [one.get("training.learning_rate") for one in planned["b"].values()]
    assert rates == [None, 0.00474, 0.000474, 0.015]
    assert len({round(f, 6) for f in islice(rate_factors(), 60)}) == 60


@pytest.mark.parametrize(
    ("change", "number"),
    [
        ({"runs.a.repeats": 3}, 4),
        ({"runs.a.tries": {"network.width": [16]}}, 5),
        ({"runs.a.training": {"learning_rate": 0.1}}, 8),
        ({"comparisons.mine.training": {"steps": 9}}, 8),
    ],
)
def test_whatever_the_author_tries_later_the_baselines_get_as_many_tries(change, number):
    swept()
    edit(**change)
    assert (current_tuning("a", "demo") is None) == (number > 4)
    swept()
    assert [len(own.tried) for own in tuned.read("demo").values()] == [number] * 3


def test_an_edit_to_the_model_needs_a_new_sweep_but_a_comment_does_not():
    swept()
    for line, current in (("# why\n", True), ("NEW = 1\n", False)):
        with Path("src/quietscan/models/redcnn.py").open("a") as file:
            file.write(line)
        assert bool(current_tuning("b", "demo")) == current


def test_test_scores_come_last(monkeypatch):
    with pytest.raises(QuietscanError, match="run `quietscan sweep mine` first"):
        require_swept("b", "demo")
    require_swept("redcnn-25", "demo")
    swept()
    require_swept("b", "demo")
    assert read_recipe("a", "demo").network["width"] == 12
    assert "width" not in read_recipe("a", "paper").network
    with pytest.raises(QuietscanError, match="has not been tuned"):
        require_swept("b", "paper")
    with (
        monkeypatch.context() as inside,
        pytest.raises(QuietscanError, match="must not see the test"),
    ):
        inside.setenv("DVC_EXP_BASELINE_REV", "abc")
        require_swept("b", "demo")
    edit(**{"runs.a.network": {"width": 20}, "runs.b.repeats": 3})
    assert read_recipe("a", "demo").network["width"] == 20
    with pytest.raises(QuietscanError, match="a has not been tuned as it now stands"):
        require_swept("b", "demo")
