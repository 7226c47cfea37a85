"""Write the verdicts on the papers' claims, the papers' checks against themselves, and the page."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.studies import open_studies
from quietscan.report.claims.checks import Check, checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import Finding, findings
from quietscan.report.page.index import write_page


def main() -> None:
    layout = params.layout()
    studies = open_studies(layout)
    found, checked = findings(*studies), checks(*studies)
    write_page(studies, found, checked)
    texts = {"claims.csv": as_csv(Finding, found), "checks.csv": as_csv(Check, checked)}
    for name, text in texts.items():
        (layout.reports / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    stage.run(main)
