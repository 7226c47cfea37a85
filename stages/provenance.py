"""Put a study's provenance and split manifests beside its reports."""

import json
import shutil

from quietscan.data.layout import Layout
from quietscan.data.stack import MANIFEST
from quietscan.files import write_json
from quietscan.pipeline import params, stage, studies


def main(study: str) -> None:
    layout = Layout.from_params(study)
    for kind in ("filters", "runs"):
        for run in params.read(studies.key(study, kind), dict):
            write_json(layout.provenance(run), json.loads(layout.facts(run).read_bytes()))
    for manifest in layout.pairs().rglob(MANIFEST):
        copy = layout.splits / f"{manifest.parent.relative_to(layout.pairs())}.csv"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(manifest, copy)


if __name__ == "__main__":
    stage.run(main)
