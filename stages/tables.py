"""Write a study's tables, all or by number, as CSV, Markdown and LaTeX."""

from quietscan.data.layout import Layout
from quietscan.pipeline import stage
from quietscan.report.all_tables import build_tables
from quietscan.report.formats.files import write_table


def main(study: str, *numbers: str) -> None:
    layout = Layout.from_params(study)
    for stem, table in build_tables(layout, numbers).items():
        write_table(table, layout.report / stem)


if __name__ == "__main__":
    stage.run(main)
