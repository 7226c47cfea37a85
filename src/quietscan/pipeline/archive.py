"""A study's provenance, headline numbers, curves and split manifests, put beside its reports."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.files import digest, old_digest, write_csv, write_json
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


def _write_checksums(layout: Layout, runs: Iterable[str]) -> dict[Path, str]:
    external = replace(layout.external, archived=True)
    files = [file(run) for run in runs for file in (layout.metrics, layout.records)]
    files += layout.task("any").parent.glob("*.json")
    files += layout.splits.rglob("*.csv")
    files += external.scored().rglob("*.csv")
    files += external.scored().rglob(external.metrics("any").name)
    sums = {file: digest(file) for file in sorted(files)}
    layout.checksums.parent.mkdir(parents=True, exist_ok=True)
    lines = (f"{sha256}  {file.as_posix()}\n" for file, sha256 in sums.items())
    layout.checksums.write_text("".join(lines), encoding="utf-8")
    return sums


def _read_facts(file: Path, hashes: Iterable[str]) -> dict[str, Any]:
    """With each of `hashes`, and of the scored weights, in place of its `old_digest`.

    A training or filter that an earlier release finished is not repeated, and keeps its facts.
    """
    text = file.read_text("utf-8")
    weights = json.loads(text)["evaluation"].get("weights", {}).values()
    plain = {old_digest(sha256): sha256 for sha256 in (*hashes, *weights)}
    return json.loads(re.sub("[0-9a-f]{64}", lambda found: plain.get(found[0], found[0]), text))


def facts_to_show(layout: Layout, run: str, hashes: Iterable[str] = ()) -> dict[str, Any]:
    """The run's facts as provenance has them, with any edit that it was kept through."""
    facts, kept = _read_facts(layout.facts(run), hashes), kept_edits.read(layout.scale)
    for part, own in facts.items():
        own |= kept_edits.kept_for(own.get("code", {}), kept.get(f"{STAGES[part]}@{run}"))
    return facts


def archive(layout: Layout, methods: Mapping[str, Mapping[str, Any]]) -> None:
    """Of these methods, with their entries in params.yaml."""
    study, curves = layout.study, []
    _copy_manifests(layout)
    _copy_external(layout, methods)
    sums = _write_checksums(layout, methods)
    for file in filter(Path.is_file, map(replace(layout.external, archived=True).facts, methods)):
        write_json(file, _read_facts(file, sums.values()))
    for run, entry in methods.items():
        facts = facts_to_show(layout, run, sums.values())
        write_json(layout.provenance(run), facts)
        numbers = headline(layout, run, entry["data"])
        write_json(layout.reports / "headline" / study / f"{run}.json", numbers)
        for seed, trained in facts.get("training", {}).get("seeds", {}).items():
            for point in trained["curve"]:
                [error] = (v for name, v in point.items() if name.startswith("validation_l1"))
                values = run, seed, point["step"], point["loss"], error
                curves.append(dict(zip(CURVE, values, strict=True)))
    write_csv(layout.reports / "curves" / f"{study}.csv", CURVE, curves)
