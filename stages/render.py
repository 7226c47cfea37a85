"""Write a study's tables and figures: all of them, or those named, as in `table1 figure3`."""

from quietscan.arguments import require_known
from quietscan.files import digest, write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.studies import open_study
from quietscan.report.parts import parts_of, write_part
from quietscan.report.references import write_bibtex


def main(name: str, *chosen: str) -> None:
    study = open_study(params.layout(), name)
    parts = parts_of(study)
    require_known(chosen, parts, "table or figure")
    for part in chosen or parts:
        write_part(study, part, parts[part]())
    if not chosen:
        write_bibtex(study.layout)
        write_json(study.layout.data / "rendered" / f"{name}.json", digest(study.layout.report))


if __name__ == "__main__":
    stage.run(main)
