"""Put a study's provenance, headline numbers, curves and split manifests beside its reports."""

import json
import shutil

from quietscan.data.stack import MANIFEST
from quietscan.files import write_csv, write_json
from quietscan.pipeline import kept_edits, params, stage
from quietscan.pipeline.headlines import headline

STAGES = {"training": "train", "evaluation": "evaluate"}
CURVE = ("run", "seed", "step", "loss", "validation_l1")


def main(study: str) -> None:
    layout, curves = params.layout(study), []
    kept = kept_edits.read(layout.scale)
    for run, entry in (params.entries("filters", study) | params.entries("runs", study)).items():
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
    for manifest in layout.pairs().rglob(MANIFEST):
        copy = layout.splits / f"{manifest.parent.relative_to(layout.pairs())}.csv"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(manifest, copy)


if __name__ == "__main__":
    stage.run(main)
