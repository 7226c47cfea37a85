"""A comparison's own copy of its rows' provenance, and opening the comparison from that."""

import json
import shutil
from dataclasses import replace

from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.files import write_json
from quietscan.pipeline import params, studies
from quietscan.pipeline.archive import facts_to_show
from quietscan.pipeline.comparisons import find_method, is_listed, read_comparison, rows_of
from quietscan.pipeline.recipes import current_tuning
from quietscan.report.comparisons.compared import Compared


def archive_rows(layout: Layout, name: str) -> None:
    live = layout.of(read_comparison(name).study)
    kept = live.for_comparison(name)
    for row in rows_of(name):
        entry = find_method(row.run)[1]
        facts = facts_to_show(live, entry["name"])
        training = facts.get("training", {})
        for part in (facts["evaluation"], training, *training.get("folds", {}).values()):
            for pairs in part.get("manifests", ()):
                (copy := kept.splits / f"{pairs}.csv").parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(live.pairs(pairs, MANIFEST), copy)
        facts["measures"] = json.loads(live.row(name, row.run).read_bytes())["measures"]
        if entry.get("comparison") and training and (own := current_tuning(row.run, layout.scale)):
            facts["tuning"] = own.model_dump()
        write_json(kept.provenance(entry["name"]), facts)


def open_comparison(layout: Layout, name: str) -> Compared | None:
    """None if its methods are gone. Its study names the rows and knows their caveats."""
    comparison = read_comparison(name)
    if not is_listed(comparison.against) or len(rows_of(name)) < 2:
        return None
    setup = replace(
        studies.setup_of(layout, comparison.study),
        layout=layout.of(comparison.study).for_comparison(name),
        filters=params.entries("filters", comparison.study),
        runs=params.entries("runs", comparison.study),
        document=params.document() | {"external": {}},
        unfinished={},
    )
    labels = {find_method(row.run)[1]["name"]: row.label for row in rows_of(name)}
    against = find_method(comparison.against)[1]
    return Compared(name, studies.study_on(setup), labels, comparison.sets, against)
