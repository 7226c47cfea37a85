"""Draw a study's figures of results, by number, as PNG and PDF."""

from collections.abc import Callable

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.pipeline import stage
from quietscan.report.all_studies import open_study
from quietscan.report.canvas import Canvas
from quietscan.report.study import stem
from quietscan.studies.denomamba import figures as denomamba
from quietscan.studies.ossmdnet import figures as ossmdnet
from quietscan.studies.ps3t import figures as ps3t

BUILDERS: dict[str, Callable[..., Canvas]] = {
    "denomamba": denomamba.build_figure,
    "ps3t": ps3t.build_figure,
    "ossmdnet": ossmdnet.build_figure,
}


def main(name: str, *numbers: str) -> None:
    study = open_study(Layout.from_params(name))
    known = {str(number): number for number in study.FIGURES}
    require_known(numbers, known, "figure")
    for number in map(known.__getitem__, numbers):
        BUILDERS[name](study, number).save(study.layout.report / stem("figure", number))


if __name__ == "__main__":
    stage.run(main)
