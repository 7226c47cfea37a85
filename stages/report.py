"""Write the verdicts on the papers' claims, the papers' checks against themselves, and the page."""

from quietscan.pipeline import params, stage
from quietscan.pipeline.studies import open_studies
from quietscan.report.page.index import write_report


def main() -> None:
    write_report(open_studies(params.layout()))


if __name__ == "__main__":
    stage.run(main)
