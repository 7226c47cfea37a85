"""Write the verdicts on the papers' claims, the papers' checks against themselves, and the page."""

from quietscan.data.layout import Layout
from quietscan.pipeline import stage
from quietscan.report.claims.checks import checks
from quietscan.report.claims.files import as_csv
from quietscan.report.claims.findings import findings
from quietscan.report.page.index import write_page


def main() -> None:
    layout = Layout.from_params()
    found, checked = findings(layout), checks()
    write_page(layout, found, checked)
    for name, text in (("claims.csv", as_csv(found)), ("checks.csv", as_csv(checked))):
        (layout.reports / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    stage.run(main)
