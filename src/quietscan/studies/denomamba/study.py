"""DenoMamba: a fused state-space model for low-dose CT, against nine baselines."""

from collections.abc import Iterable

from quietscan.report.canvas import Canvas
from quietscan.report.claims.cross_checks import CrossCheck
from quietscan.report.study import Name, Scene
from quietscan.report.table import Table
from quietscan.studies.denomamba import checks, diagrams, figures, tables
from quietscan.studies.denomamba.runs import Runs

TABLES: dict[Name, str] = {
    1: "Denoising at the higher dose",
    2: "Denoising at the lower dose",
    3: "Generalisation to another cohort",
    4: "Generalisation to another dose",
    5: "Transformers in place of the state-space modules",
    6: "Ablation of the FuseSSM block's modules",
    7: "Stages, widths and depths",
}
FIGURES: dict[Name, str] = {
    1: "The hourglass network",
    2: "The FuseSSM block",
    3: "Denoised slices at the higher dose",
    4: "Denoised slices at the lower dose",
    5: "Denoised slices of another cohort and of another dose",
}


class Study(Runs):
    NAME, TABLES, FIGURES = "DenoMamba", TABLES, FIGURES

    def table(self, name: Name) -> Table:
        return tables.build_table(self, int(name))

    def figure(self, name: Name) -> Canvas:
        if isinstance(name, int) and name in diagrams.DIAGRAMS:
            return diagrams.DIAGRAMS[name](self.network("denomamba"), self.layout.scale)
        return figures.build_figure(self, int(name))

    def cross_checks(self) -> Iterable[CrossCheck]:
        return checks.cross_checks(self.paper)

    def scenes(self) -> Iterable[Scene]:
        return figures.scenes(self)
