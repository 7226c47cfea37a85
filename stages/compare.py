"""Write a comparison's table and figures, with the provenance of its rows."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.comparing import archive_rows, open_comparison
from quietscan.report.comparisons.figures import figures
from quietscan.report.comparisons.table import build_table
from quietscan.report.formats.files import write_table


def main(name: str) -> None:
    archive_rows(params.layout(), name)
    compared = open_comparison(params.layout(), name)
    write_table(build_table(compared), compared.layout.report)
    for figure, canvas in figures(compared):
        canvas.save(compared.layout.report / figure)
    print(f"Wrote {compared.layout.report}.csv, .md and .tex, and the figures beside them.")


if __name__ == "__main__":
    stage.run(main)
