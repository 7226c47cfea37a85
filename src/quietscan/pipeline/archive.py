"""A study's provenance, headline numbers, curves and split manifests, put beside its reports."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.files import write_csv, write_json
from quietscan.pipeline import kept_edits
from quietscan.pipeline.headlines import headline

STAGES = {"training": "train", "evaluation": "evaluate"}
CURVE = ("run", "seed", "step", "loss", "validation_l1")


def _copy_manifests(layout: Layout) -> None:
    shutil.rmtree(layout.splits, ignore_errors=True)
    for manifest in layout.pairs().rglob(MANIFEST):
        copy = layout.splits / f"{manifest.parent.relative_to(layout.pairs())}.csv"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(manifest, copy)


def _copy_external(layout: Layout, runs: Mapping[str, Any]) -> None:
    external, archived = layout.external, replace(layout.external, archived=True)
    shutil.rmtree(archived.scored(), ignore_errors=True)
    for run in runs:
        facts = external.facts(run)
        if facts.is_file() and json.loads(facts.read_bytes()):  # which are empty without images
            shutil.copytree(facts.parent, archived.scored(run), copy_function=shutil.copyfile)


def archive(layout: Layout, methods: Mapping[str, Mapping[str, Any]]) -> None:
    """Of these filters and runs, with their entries in params.yaml."""
    study, curves, kept = layout.study, [], kept_edits.read(layout.scale)
    for run, entry in methods.items():
        facts = json.loads(layout.facts(run).read_bytes())
        for part, own in facts.items():
            own |= kept_edits.kept_for(own.get("code", {}), kept.get(f"{STAGES[part]}@{run}"))
        write_json(layout.provenance(run), facts)
        numbers = headline(layout, run, entry["data"])
        write_json(layout.reports / "headline" / study / f"{run}.json", numbers)
        for seed, trained in facts.get("training", {}).get("seeds", {}).items():
            for point in trained["curve"]:
                [error] = (v for name, v in point.items() if name.startswith("validation_l1"))
                values = run, seed, point["step"], point["loss"], error
                curves.append(dict(zip(CURVE, values, strict=True)))
    write_csv(layout.reports / "curves" / f"{study}.csv", CURVE, curves)
    _copy_manifests(layout)
    _copy_external(layout, methods)
