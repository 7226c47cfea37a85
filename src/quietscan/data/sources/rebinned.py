"""The sinograms of all slices of a published series, which are kept in place of its raw files."""

import json
import threading
from pathlib import Path

import numpy as np

from quietscan.data.sources.parts import Lowering, Part
from quietscan.errors import QuietscanError
from quietscan.files import write_json
from quietscan.io.ctpd import ProjectionSeries, read_ctpd
from quietscan.physics.geometry import Geometry
from quietscan.progress import progress
from quietscan.seeds import derive_seed

INDEX, VALUES = "slices.json", "sinograms.f32"
_ONE_CORE = threading.Lock()  # this runs on a cluster's login node


def lowered(
    scan: ProjectionSeries,
    patient: str,
    where: tuple[int, float, Geometry],
    how: Lowering,
) -> np.ndarray:
    """The (low, full) sinograms at a level, thickness and geometry, with the slice's own noise."""
    seed = derive_seed(how.seed, "projection noise", patient, where[0])
    return scan.lowered(*where, how.dose, how.electronic_variance, seed)


def write_rebinned(raw: Path, part: Part, folder: Path) -> None:
    assert part.pin and part.rebinning
    pin, how = part.pin, part.rebinning
    with _ONE_CORE:
        scan = read_ctpd(raw)
        if scan.common.series[0] != pin.uid:
            raise QuietscanError(f"the files in {raw} are not those of series {pin.uid}")
        # The raw files go once this has passed, and `slices` may be half again too many.
        if len(levels := scan.levels(how.thickness_mm)) < max(part.slices / 2, 1):
            raise QuietscanError(
                f"whole turns in {raw} see {len(levels)} slices, where about {part.slices:.0f} "
                "are expected; the files are kept"
            )
        shape = 2 if how.lowering else 1, how.geometry.views, how.geometry.detectors
        write_json(folder / INDEX, {"levels": levels, "shape": shape})
        with (folder / VALUES).open("wb") as file:
            for level in progress(levels, f"rebinning {part.label}", len(levels)):
                where = level, how.thickness_mm, how.geometry
                if how.lowering:
                    values = lowered(scan, pin.patient, where, how.lowering)
                else:
                    values = scan.sinogram(*where)
                file.write(np.ascontiguousarray(values, "<f4").data)


def read_rebinned(folder: Path) -> dict[int, np.ndarray]:
    """By level, the series' own sinogram, after that of a simulated low dose if there is one."""
    index = json.loads((folder / INDEX).read_bytes())
    values = np.memmap(folder / VALUES, "<f4", "r", shape=(len(index["levels"]), *index["shape"]))
    return dict(zip(index["levels"], values, strict=True))
