"""OSSMDNet: an omni-selective scan for remote-sensing images, against five baselines."""

from collections.abc import Iterable

from quietscan.report.canvas import Canvas
from quietscan.report.claims.cross_checks import CrossCheck
from quietscan.report.study import Name, Scene
from quietscan.report.table import Table
from quietscan.studies.ossmdnet import checks, figures, tables
from quietscan.studies.ossmdnet.runs import Runs

TABLES: dict[Name, str] = {
    1: "Denoising natural images",
    2: "Denoising remote-sensing images",
    3: "Pixel classification after denoising",
    4: "Ablation of the network's parts",
    5: "The ablations on every natural test set",
}
FIGURES: dict[Name, str] = {
    1: "The network",
    2: "The omni-selective scan",
    3: "A natural image at σ = 25",
    4: "A natural image at σ = 50",
    5: "A remote-sensing image at σ = 25",
    6: "A remote-sensing image at σ = 50",
    7: "The classified scene at σ = 50",
    8: "Class maps at σ = 50",
    9: "The ablations at σ = 50",
}


class Study(Runs):
    NAME, TABLES, FIGURES = "OSSMDNet", TABLES, FIGURES

    def table(self, name: Name) -> Table:
        return tables.build_table(self, int(name))

    def figure(self, name: Name) -> Canvas:
        from quietscan.studies.ossmdnet import diagrams  # tables need not wait for its torch

        if isinstance(name, int) and name in diagrams.DIAGRAMS:
            return diagrams.DIAGRAMS[name](self.network("ossmdnet"), self.layout.scale)
        return figures.build_figure(self, int(name))

    def cross_checks(self) -> Iterable[CrossCheck]:
        return checks.cross_checks(self.paper)

    def scenes(self) -> Iterable[Scene]:
        return figures.scenes(self)
