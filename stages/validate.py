"""Check params.yaml. The stamp never changes, so passing again repeats no other stage."""

from pathlib import Path

from quietscan.files import write_json
from quietscan.pipeline import params, stage, studies
from quietscan.pipeline.validation import validate


def main() -> None:
    validate()
    write_json(Path("data", "valid.json"), True)
    keys = [
        "sets",
        *(studies.key(s, kind) for s in studies.STUDIES for kind in ("filters", "runs")),
    ]
    listing = {key: list(params.read(key, dict).items()) for key in keys}
    write_json(Path("data", "listing.json"), listing)


if __name__ == "__main__":
    stage.run(main)
