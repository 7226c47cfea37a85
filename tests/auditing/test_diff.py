import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.errors import QuietscanError
from quietscan.files import write_csv, write_json
from quietscan.pipeline.audit.changes import compare
from quietscan.pipeline.audit.changes_text import describe, reproduction
from quietscan.pipeline.audit.score_changes import in_decibels
from quietscan.pipeline.audit.snapshots import Snapshot

PATIENTS = 8
CLOCK = itertools.count()


def records(psnr, seeds=(0,)):
    """`psnr` is added to scores that differ by patient; it may be (seeds, patients)."""
    values = 30 + np.arange(PATIENTS) + np.broadcast_to(psnr, (len(seeds), PATIENTS))
    about = {"split": "test", "set": "s", "origin": "real", "source": "x", "slice": "0"}
    return [
        {"seed": str(seed), **about, "patient": f"p{n}", "psnr": f"{value:.6f}"}
        for seed, line in zip(seeds, values, strict=True)
        for n, value in enumerate(line)
    ]


def results(claims=(), **runs):
    named = {f"ps3t/{run}": lines for run, lines in runs.items()}
    methods = {run: {"steps": 0 if "input" in run else 9, "trained_on": "all"} for run in named}
    made = {
        run: {"training": {"seconds": next(CLOCK), "parameters": {"data": "all"}, "data": ""}}
        for run in named
    }
    return Snapshot({}, methods, named, made, {}, list(claims))


def test_the_same_records_reproduce_exactly():
    found = compare(results(a=records(0)), results(a=records(0)))
    assert found.identical and not found.matters
    assert reproduction(found, 1).startswith("Reproduced exactly")
    assert describe(found) == "No number moved."


def test_a_mean_or_a_task_that_changes_without_its_records_matters():
    before, edited, lost = (results(a=records(0)) for _ in range(3))
    before.tasks["ps3t/quality"] = edited.tasks["ps3t/quality"] = {"d": 1}
    edited.methods["ps3t/a"]["seeds"] = {"0": "forged"}
    for after, name in ((edited, "ps3t/a"), (lost, "ps3t/quality")):
        found = compare(before, after)
        assert found.unexplained == [name] and found.matters and not found.tolerated


def test_records_that_differ_under_equal_means_are_not_exact():
    found = compare(results(a=records(0)), results(a=records([0.1, -0.1] * 4)))
    assert not found.numbers and not found.identical
    assert reproduction(found, 1).startswith("Reproduced within tolerance")


@pytest.mark.parametrize(
    ("run", "shift", "size", "verdict"),
    [
        ("a", 0.0001, "noise", "Reproduced within"),
        ("a", [0.3, -0.2] * 4, "noise", "Reproduced within"),
        ("a", [0.10, 0.11] * 4, "beyond noise", "Reproduced within"),
        ("a", -0.8, "beyond noise", "NOT REPRODUCED"),
        ("input", 0.1, "beyond noise", "NOT REPRODUCED"),
    ],
)
def test_a_move_is_judged_against_noise_and_against_the_tolerance(run, shift, size, verdict):
    found = compare(results(**{run: records(0)}), results(**{run: records(shift)}))
    (move,) = found.numbers
    assert (move.size, move.before) == (size, 33.5)
    assert move.after == pytest.approx(33.5 + np.mean(shift))
    assert found.matters == (size != "noise")
    assert reproduction(found, 1).startswith(verdict)


def test_with_several_seeds_their_spread_counts_as_noise():
    before, shifts = results(a=records(0, (0, 1, 2))), np.array([[0.4], [-0.1], [0.0]])
    assert not compare(before, results(a=records(shifts, (0, 1, 2)))).matters
    assert compare(before, results(a=records(shifts / 100 + 0.1, (0, 1, 2)))).matters


def test_noise_alone_seldom_fails_however_many_numbers_there_are():
    rng, runs = np.random.default_rng(0), "abcdefghij"
    before = results(**{run: records(0) for run in runs})
    noisy = (results(**{r: records(rng.normal(0, 0.1, 8)) for r in runs}) for _ in range(60))
    assert sum(compare(before, after).matters for after in noisy) <= 6


def test_other_images_a_lost_run_and_a_flipped_verdict_each_matter():
    claim = {"study": "ps3t", "id": "best", "verdict": "supported"}
    before = results([claim], a=records(0), b=records(1))
    for after, said in (
        (results([claim], a=records(0)[1:], b=records(1)), "Scored on other images"),
        (results([claim], a=records(0)), "Runs removed (1)\n  ps3t/b"),
        (
            results([claim | {"verdict": "inconclusive"}], a=records(0), b=records(1)),
            "ps3t/best: supported → inconclusive",
        ),
    ):
        found = compare(before, after)
        assert found.matters and not found.tolerated
        assert said in describe(found)
    assert not compare(results(a=records(0)), results(a=records(0), b=records(1))).matters


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.floats(1e-3, 0.5), st.floats(0.1, 3))
def test_every_metric_moves_by_the_same_decibels(error, decibels):
    worse = error * 10 ** (decibels / 20)
    assert in_decibels("rmse_hu", error, worse) == pytest.approx(decibels)
    assert in_decibels("ssim", 1 - 100 * error**2, 1 - 100 * worse**2) == pytest.approx(decibels)


def write_params(width=8, **more):
    section = {"models": {"a": {"width": width}}}
    document = {"scale": "demo", "seed": 0, "results": "reports", "studies": ["ps3t"]}
    document["runs"] = {run: {"study": "ps3t", "model": run} for run in "ab"}
    scales = {"base": {"threads": more.pop("threads", 2), "ps3t": section}, "paper": width}
    document["scales"] = scales | {"demo": {"extends": "base"}}
    Path("params.yaml").write_text(json.dumps(document | more))


def store(width, **runs):
    write_params(width)
    for run, lines in runs.items():
        write_csv(Path(f"reports/demo/metrics/ps3t/{run}.csv"), list(lines[0]), lines)
        write_json(Path(f"reports/demo/metrics/ps3t/{run}.json"), {"steps": 9, "trained_on": "all"})
        code = {"same.py": "0", f"{run}.py": str(width if run == "a" else 0)}
        facts = {
            "code": code,
            "data": {"test/s": str(width)},
            "device": "CPU",
            "seconds": next(CLOCK),
        }
        write_json(Path(f"reports/demo/provenance/ps3t/{run}.json"), {"evaluation": facts})


def commit():
    subprocess.run(["git", "add", "-A"], check=True)
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *identity, "commit", "-qm", "a"], check=True)


def call(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)


def test_with_nothing_to_compare_reproduced_succeeds(repository):
    def said():
        done = call("reproduced")
        return done.exit_code, done.stdout.partition(":")[0]

    write_params()
    assert said() == (0, "Nothing to compare with")  # no commit
    commit()
    store(8, a=records(0))
    assert said() == (0, "Nothing to compare with")  # a new project
    commit()
    assert said() == (0, "Nothing was reproduced")
    for change in ({"results": "private"}, {"scale": "paper"}):
        write_params(**change)
        assert said() == (0, "Nothing to compare with")


@pytest.mark.parametrize(
    ("moved", "change", "status", "said"),
    [
        ("a", {}, 1, "NOT REPRODUCED"),
        ("a", {"threads": 8}, 1, "NOT REPRODUCED"),
        ("a", {"papers_data": ["aapm"]}, 1, "NOT REPRODUCED"),
        ("a", {"width": 16}, 0, "Reproduced exactly: 1 of the 1"),
        ("b", {"width": 16}, 1, "NOT REPRODUCED"),
        ("b", {"seed": 1}, 0, "Not compared: 2 of the 2"),
    ],
)
def test_a_changed_parameter_excuses_only_the_runs_it_bears_on(
    repository, moved, change, status, said
):
    store(8, a=records(0), b=records(0))
    commit()
    store(8, **{run: records(2 * (run == moved)) for run in "ab"})
    write_params(**change)
    done = call("reproduced")
    assert done.exit_code == status and said in done.stdout


def test_parameters_that_only_moved_since_an_earlier_release_excuse_nothing(repository):
    store(8, a=records(0))
    old = {
        "scale": "demo",
        "seed": 0,
        "results": "reports",
        "ps3t": {"runs": {"a": {"model": "a"}}},
    }
    Path("params.yaml").write_text(
        json.dumps(old | {"scales": {"demo": {"training": {"steps": 9}}}})
    )
    commit()
    store(8, a=records(2))
    assert "NOT REPRODUCED" in call("reproduced").stdout
    write_params(seed=1)
    changes = json.loads(call("diff", "HEAD", "--json").stdout)["parameters"]
    assert changes == [{"key": "seed", "before": 0, "after": 1}]
    assert call("reproduced").exit_code == 0


def test_the_command_compares_commits_and_the_working_tree(repository):
    store(8, a=records(0), b=records(1))
    commit()

    assert call("diff", "HEAD", "--exact").exit_code == 0
    untouched = call("reproduced")
    assert untouched.exit_code == 0 and "none of the 2 committed runs" in untouched.stdout
    store(8, a=records(0))
    assert "Reproduced exactly: 1 of the 2 committed runs" in call("reproduced").stdout
    store(16, a=records(2), b=records(1))
    said = call("reproduced")
    assert said.exit_code == 0 and "scales.demo.ps3t.models.a.width: 8 → 16" in said.stdout
    uncommitted = call("diff", "HEAD", "--json")
    commit()
    committed = call("diff", "HEAD~", "HEAD", "--json")
    assert (committed.exit_code, committed.stdout) == (1, uncommitted.stdout)
    found = json.loads(committed.stdout)
    assert [(m["run"], m["before"], m["after"]) for m in found["numbers"]] == [
        ("ps3t/a", 33.5, 35.5)
    ]
    assert [(f["ahead"], f["behind"]) for f in found["rankings"]] == [("ps3t/a", "ps3t/b")]
    assert found["parameters"] == [
        {"key": "scales.demo.ps3t.models.a.width", "before": 8, "after": 16}
    ]
    assert (found["code"], list(found["data"])) == ({"a.py": ["ps3t/a"]}, ["test/s"])
    for words, message in (
        (["--", "--output=x"], "neither a git"),
        (["HEAD", "--scale", "paper"], "has results"),
    ):
        with pytest.raises(QuietscanError, match=message):
            call("diff", *words)
