"""Check params.yaml. The stamp never changes, so passing again repeats no other stage."""

from pathlib import Path

from quietscan.files import write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.experiments import link_users_data
from quietscan.pipeline.gathering import make_gathered_folders
from quietscan.pipeline.validation import validate


def main() -> None:
    validate()
    link_users_data()
    make_gathered_folders(params.layout())
    write_json(Path("data", "valid.json"), True)
    perceptual = params.read(f"scales.{params.layout().scale}.perceptual", str | None)
    write_json(Path("data", "perceptual.json"), perceptual)


if __name__ == "__main__":
    stage.run(main, traced=False)
