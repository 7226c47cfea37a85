"""Print the verdicts on each paper's main comparison."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.studies import open_studies
from quietscan.report.claims.files import headline_text
from quietscan.report.claims.findings import findings


def main() -> None:
    print(headline_text(findings(*open_studies(params.layout()), headline_only=True)))
    print("`quietscan report` writes the page and the tables from whatever is finished.")


if __name__ == "__main__":
    stage.run(main)
