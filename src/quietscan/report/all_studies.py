"""Each study's class, by its name in paths."""

from typing import Any

from quietscan.layout import Layout
from quietscan.report.denomamba.study import Study as DenoMamba
from quietscan.report.ossmdnet.study import Study as OSSMDNet
from quietscan.report.ps3t.study import Study as PS3T
from quietscan.report.study import BaseStudy

CLASSES: dict[str, type[BaseStudy]] = {"denomamba": DenoMamba, "ps3t": PS3T, "ossmdnet": OSSMDNet}


def open_study(layout: Layout) -> Any:
    return CLASSES[layout.study](layout)
