"""Each study's class, by its name in paths."""

from typing import Any

from quietscan.data.layout import Layout
from quietscan.report.study import BaseStudy
from quietscan.studies.denomamba.study import Study as DenoMamba
from quietscan.studies.ossmdnet.study import Study as OSSMDNet
from quietscan.studies.ps3t.study import Study as PS3T

CLASSES: dict[str, type[BaseStudy]] = {"denomamba": DenoMamba, "ps3t": PS3T, "ossmdnet": OSSMDNet}


def open_study(layout: Layout) -> Any:
    return CLASSES[layout.study](layout)
