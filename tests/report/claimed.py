"""Results at paper scale, on the papers' data, in which every run scores as published."""

import re
import shutil
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.files import write_csv, write_json
from quietscan.pipeline import params
from quietscan.pipeline.studies import open_study
from quietscan.report.claims.findings import findings
from quietscan.report.claims.reading import read_paper

ROOT = Path(__file__).parents[2]
UNITS = 15


def lay_out():
    """The project's own listing of runs, and the published numbers."""
    shutil.copy(ROOT / "params.yaml", "params.yaml")
    shutil.copytree(ROOT / "data/published", "data/published", dirs_exist_ok=True)
    # So that a constructed set of photographs need not have hundreds.
    claims = Path("data/published/ossmdnet/claims.yaml")
    claims.write_text(re.sub("(?m)^fewest_units.*", "", claims.read_text("utf-8")), "utf-8")


def edit_params(change):
    document = YAML(typ="safe").load(params.FILE)
    change(document)
    YAML(typ="safe").dump(document, params.FILE)


def edit_records(layout, run, change):
    lines = pd.read_csv(layout.records(run), dtype={"patient": str})
    change(lines).to_csv(layout.records(run), index=False)


def _curve(paper, run):
    """The published losses, the nearest one for each of 50 epochs."""
    panels = [p for p in paper.panels.values() if p.epoch and run in paper.cells(p, "loss")]
    losses = {p.epoch: float(paper.cells(p, "loss")[run]) for p in reversed(panels)}
    nearest = [min(losses, key=lambda e: abs(e - epoch)) for epoch in range(1, 51) if losses]
    return [losses[epoch] for epoch in nearest]


def as_published(study, seeds=(0,), scale="paper", only=""):
    """Units differ much, and two runs on one unit by a hundredth of the paper's last digit."""
    layout, paper = Layout(scale, study=study), read_paper(study)
    listed, lines, panels = open_study(layout, study).runs, defaultdict(dict), {}
    names = [name for name in ("psnr", "ssim", "rmse") if name in paper.metrics]
    for panel in (p for p in paper.matching([f"{only}*"]) if "psnr" in paper.lines(p)[0]):
        cells = {name: paper.cells(panel, name) for name in names}
        for key in cells["psnr"]:
            if (run := panel.run_of(key)) not in listed:
                continue
            panels.setdefault(run, panel)
            random = np.random.default_rng(zlib.crc32(f"{run} {panel.set}".encode()))
            source = f"{CATALOGUE[panel.data].title} {panel.remark}".strip()
            for seed, unit in np.ndindex(len(seeds), UNITS):
                line = {"seed": seeds[seed], "split": panel.split, "set": panel.set}
                line |= {"origin": "real", "source": source, "patient": f"{unit:03}", "slice": 0}
                for name in names:
                    metric = paper.metrics[name]
                    off = (10 * (unit - UNITS // 2) + random.normal(0, 0.01)) / 10**metric.digits
                    line[name] = (float(cells[name][key]) + off) / metric.factor
                lines[run].setdefault((panel.split, panel.set, seed, unit), line)
    for run, panel in panels.items():
        own, data = [*lines[run].values()], listed[run]["data"]
        write_csv(layout.records(run), [*own[0]], own)
        method = {"run": run, "model": listed[run]["model"], "trained_on": data, "seeds": {}}
        write_json(layout.metrics(run), method | {"parameters": 4_000_000, "steps": 9})
        schedule = {key[9:]: v for key, v in panel.recipe.items() if key.startswith("schedule.")}
        losses = _curve(paper, run) if study == "ps3t" else []
        curves = {s: [{"validation_l1_hu": v * (1 + s / 1e4)} for v in losses] for s in seeds}
        training = {"parameters": {"schedule": schedule, "sigma": listed[run].get("sigma")}}
        training["parameters"]["data"] = data
        training["seeds"] = {s: {"curve": curve, "seconds": 7200} for s, curve in curves.items()}
        write_json(layout.facts(run), {"training": training})
        sets = [f"ldct-{a}" for a in ("abdomen", "head", "chest")] * (study == "ps3t")
        titles = [CATALOGUE[name].title for name in sets or panel.trained_on]
        rows = [{"source": t, "origin": "real", "patient": n} for t in titles for n in range(7)]
        write_csv(layout.splits / "train" / f"{data}.csv", [*rows[0]], rows)
    return layout


def judged(layout):
    return {finding.id: finding for finding in findings(open_study(layout, layout.study))}
