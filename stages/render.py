"""Write a study's tables and figures: all of them, or those named, as in `table1 figure3`."""

from quietscan.arguments import require_known
from quietscan.files import digest, write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.studies import open_study
from quietscan.report.formats.files import write_table
from quietscan.report.study import stem


def main(name: str, *parts: str) -> None:
    study = open_study(params.layout(), name)
    folder = study.layout.report
    tables = {stem("table", table): table for table in study.TABLES}
    figures = {stem("figure", figure): figure for figure in study.FIGURES}
    require_known(parts, tables | figures, "table or figure")
    for part in parts or tables | figures:
        if part in tables:
            write_table(study.table(tables[part]), folder / part)
        else:
            study.figure(figures[part]).save(folder / part)
    if not parts:
        write_json(study.layout.data / "rendered" / f"{name}.json", digest(folder))


if __name__ == "__main__":
    stage.run(main)
