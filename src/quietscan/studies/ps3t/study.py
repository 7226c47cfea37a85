"""PS³T: a photon-aware state-space transformer on sinograms, against three baselines."""

from collections.abc import Iterable

from quietscan.report.canvas import Canvas
from quietscan.report.claims.cross_checks import CrossCheck
from quietscan.report.study import Name, Scene
from quietscan.report.table import Table
from quietscan.studies.ps3t import checks, diagrams, figures, tables
from quietscan.studies.ps3t.compared import TASK
from quietscan.studies.ps3t.runs import ANATOMIES, Runs

TABLES: dict[Name, str] = {
    1: "Patients in each split",
    **{2 + i: f"Denoising of the {anatomy}" for i, anatomy in enumerate(ANATOMIES)},
    **{5 + i: f"Wilcoxon tests on the {anatomy}" for i, anatomy in enumerate(ANATOMIES)},
    8: "Ablations",
    9: "Reconstruction loss of the methods during training",
    10: "Reconstruction loss of the ablations during training",
    TASK: "Task-based image quality",
}
FIGURES: dict[Name, str] = {
    1: "The PS³T network",
    2: "Photon-aware attention",
    3: "The image transformer",
    4: "Denoised slices of the methods",
    5: "Intensity profiles of the methods",
    6: "Denoised slices of the ablations",
    7: "Intensity profiles of the ablations",
    8: "Reconstruction loss during training",
    TASK: "Task-based image quality",
}


class Study(Runs):
    NAME, TABLES, FIGURES = "PS³T", TABLES, FIGURES

    def table(self, name: Name) -> Table:
        return tables.build_table(self, name)

    def figure(self, name: Name) -> Canvas:
        if isinstance(name, int) and name in diagrams.DIAGRAMS:
            return diagrams.DIAGRAMS[name](self.network("ps3t"), self.layout.scale)
        return figures.build_figure(self, name)

    def cross_checks(self) -> Iterable[CrossCheck]:
        return checks.cross_checks(self.paper)

    def scenes(self) -> Iterable[Scene]:
        return figures.scenes(self)
