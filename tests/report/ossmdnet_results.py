"""An OSSMDNet study whose networks leave a known share of the noise."""

import runpy
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from quietscan.data.opening import stacks_below
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method
from quietscan.pipeline import params
from quietscan.pipeline.headlines import announce

ROOT = Path(__file__).parents[2]
# How much of the noise each stand-in for a network leaves.
LEFT = {"dncnn": 0.4, "drunet": 0.2, "scunet": 0.3, "restormer": 1.5, "mambair": 0.35}


def stage(name, *words):
    runpy.run_path(str(ROOT / "stages" / f"{name}.py"))["main"](*words)


def edit_params(change):
    document = YAML(typ="safe").load(params.FILE)
    change(document)
    YAML(typ="safe").dump(document, params.FILE)


def shrinking(left):
    def denoise(noisy, pairs, indices):
        clean = np.stack([pairs.image("full", index) for index in indices])
        return clean + left * (noisy - clean)

    return denoise


def score_runs(seeds=(0,)):
    layout = params.layout("ossmdnet")
    filters, runs = (params.entries(section, "ossmdnet") for section in ("filters", "runs"))
    for run, entry in (filters | runs).items():
        if entry["model"] == "input":
            method, denoisers = Method(run=run, model="input"), {0: lambda noisy, *_: noisy}
        else:
            left = LEFT.get(entry["model"], 0.45 if entry.get("network") else 0.25)
            facts = {"trained_on": entry["data"], "parameters": 1234, "steps": 7}
            method = Method(run=run, model=entry["model"], paper_size=False, **facts)
            denoisers = {seed: shrinking(left * (1 + seed / 10)) for seed in seeds}
        sets = stacks_below(layout.pairs(entry["score"]), sigma=entry["sigma"])
        facts = evaluate(method, denoisers, sets, layout)
        announce(layout, run, run, entry["data"], f"test/{entry['data']}", {"evaluation": facts})
    stage("provenance", "ossmdnet")
    stage("task", "classification")
    return layout
