"""A series of DICOM-CT-PD files, a scanner's own projections, read as the sinograms of slices."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from quietscan.errors import QuietscanError
from quietscan.io.ct import list_files
from quietscan.io.ctpd_header import Common, Header, Unhandled, read_header
from quietscan.io.series import LeftOut, ScanFile
from quietscan.physics.geometry import Geometry
from quietscan.physics.helical import rebin
from quietscan.physics.photons import missing_noise
from quietscan.physics.trajectory import VIEW, Trajectory, turned
from quietscan.progress import progress

log = logging.getLogger(__name__)
STEEPEST_PITCH = 1.5  # above it, neither a ray nor its opposite meets the detector
STILL_MM = 0.01
JITTER_MM = 0.5
FAULTS_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Stretch:
    """Views without a gap, and their files."""

    path: Trajectory
    files: Sequence[ScanFile]
    headers: Sequence[Header]

    def integrals(self, views: slice, rows: slice) -> np.ndarray:
        """(views, channels, rows) in float32."""
        common, headers = self.headers[0].common, self.headers[views]
        shape = common.detector.channels, common.detector.rows
        stored: np.ndarray = np.empty((len(headers), shape[0] * shape[1]), common.pixel)
        self._fill(stored, views, [header.pixels_at for header in headers])
        if common.channels_first:
            stored = stored.reshape(-1, *shape)
        else:
            stored = stored.reshape(-1, *shape[::-1]).swapaxes(1, 2)
        slope, intercept = np.array([h.rescale for h in headers], np.float32).T[..., None, None]
        return np.ascontiguousarray(stored[..., rows]) * slope + intercept

    def photons(self, views: slice) -> np.ndarray:
        """(views, channels): sent towards each element of a channel."""
        starts = [header.photons_at for header in self.headers[views]]
        counts = np.empty((len(starts), self.path.detector.channels), "<f4")
        self._fill(counts, views, starts)
        for file, start, own in zip(self.files[views], starts, counts, strict=True):
            if not (start and 0 < own.sum() < np.inf):
                raise QuietscanError(
                    f"{file.label} has no PhotonStatistics for each channel, from which to "
                    "simulate a lower dose; add the scan's low-dose projections, or use its images"
                )
        return counts

    def _fill(self, table: np.ndarray, views: slice, starts: list[int]) -> None:
        for file, start, row in zip(self.files[views], starts, table, strict=True):
            try:
                with file.path.open("rb", buffering=0) as stream:
                    stream.seek(start)
                    whole = stream.readinto(row) == row.nbytes
            except OSError as fault:
                raise file.error(f"cannot be read ({fault.strerror})") from None
            if not whole:
                raise file.error("is truncated")


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionSeries:
    """One series. Only its headers are in memory."""

    stretches: Sequence[Stretch]
    common: Common

    def levels(self, thickness_mm: float) -> list[int]:
        """Each n, rising, for which there is a slice at z = n * `thickness_mm`."""
        return sorted({n for s in self.stretches for n in s.path.levels(thickness_mm)})

    def sinogram(self, level: int, thickness_mm: float, geometry: Geometry) -> np.ndarray:
        """(views, detectors), scaled from the scan's attenuation of water to the geometry's."""
        stretch = self._stretch(level, thickness_mm)

        def read(views: slice, rows: slice) -> np.ndarray:
            return stretch.integrals(views, rows)[None]

        rebinned = rebin(stretch.path, read, level * thickness_mm, thickness_mm, geometry)
        return rebinned[0] * (geometry.water_per_mm / self.common.water_per_mm)

    def lowered(
        self,
        level: int,
        thickness_mm: float,
        geometry: Geometry,
        dose: float,
        electronic_variance: float,
        seed: int,
    ) -> np.ndarray:
        """The (low, full) sinograms. Each detector element gets its noise before the rebinning."""
        stretch, rng = self._stretch(level, thickness_mm), np.random.default_rng(seed)

        def read(views: slice, rows: slice) -> np.ndarray:
            full = stretch.integrals(views, rows)
            counts = stretch.photons(views)[..., None] * np.exp(-full)
            return np.stack([full + missing_noise(counts, dose, electronic_variance, rng), full])

        rebinned = rebin(stretch.path, read, level * thickness_mm, thickness_mm, geometry)
        return rebinned * (geometry.water_per_mm / self.common.water_per_mm)

    def _stretch(self, level: int, thickness_mm: float) -> Stretch:
        """Of those that cover the slice, the one that has it nearest to its middle."""
        covering = [s for s in self.stretches if level in s.path.levels(thickness_mm)]
        if not covering:
            raise QuietscanError(
                f"no whole turn sees z = {level * thickness_mm:g} mm; see `levels`"
            )
        return min(covering, key=lambda s: abs(s.path.views["z"].mean() - level * thickness_mm))


def read_ctpd(folder: str | os.PathLike[str]) -> ProjectionSeries:
    """The series in a folder, whatever its files are called."""
    return read_series(list_files(Path(folder), private=False), str(folder))


def read_series(files: Sequence[ScanFile], name: str) -> ProjectionSeries:
    """Views that are broken or missing are logged, and no slice that needs them is offered."""
    found: list[tuple[ScanFile, Header]] = []
    faults = []
    for file in progress(files, f"headers of {name}", len(files)):
        try:
            header = read_header(file)
        except LeftOut:
            continue
        except Unhandled:
            raise
        except QuietscanError as fault:
            faults.append(str(fault))
            continue
        common = found[0][1].common if found else header.common
        if header.common != common:
            raise QuietscanError(
                f"{found[0][0].label} and {file.label} differ in their series, spectrum or "
                "detector; give each series a folder of its own"
            )
        found.append((file, header._replace(common=common)))
    if len(found) < 2:
        raise QuietscanError(faults[0] if faults else f"no DICOM-CT-PD series in {name}")
    # Without numbers, z still orders a helix.
    found.sort(key=lambda pair: (pair[1].number, pair[1].view[1], pair[1].view[0]))
    found[1:] = [new for old, new in pairwise(found) if new[1].view != old[1].view]  # copies
    kept, headers = zip(*found, strict=True)
    stretches, gaps = _stretches(kept, headers, name)
    faults += [f"views are missing between {kept[i - 1].label} and {kept[i].label}" for i in gaps]
    for line in faults[:FAULTS_SHOWN]:
        log.warning("Slices are left out: %s", line)
    if len(faults) > FAULTS_SHOWN:
        log.warning("%s has %d more such faults", name, len(faults) - FAULTS_SHOWN)
    return ProjectionSeries(stretches, headers[0].common)


def _stretches(
    files: Sequence[ScanFile], headers: Sequence[Header], name: str
) -> tuple[list[Stretch], np.ndarray]:
    """The series cut at its gaps and where the table of an axial scan moved, and the gaps."""
    common, views = headers[0].common, np.array([header.view for header in headers], VIEW)
    steps, rises = turned(views["angle"]), np.diff(views["z"])
    step = float(np.median(steps)) if len(steps) else 0.0
    if not step or (common.helical and np.ptp(views["z"]) < STILL_MM):
        raise Unhandled(
            f"in {name} the gantry or the table stands still, as in a localizer; remove it"
        )
    skips = np.abs(steps / step - 1) > 0.5
    if common.helical:
        if min((np.maximum.accumulate(z) - z).max() for z in (views["z"], -views["z"])) > JITTER_MM:
            raise Unhandled(f"{name} is a shuttle scan, whose table turns back; use its images")
        # The angle cannot tell that whole turns are missing.
        cuts = gaps = skips | (np.abs(rises) > np.abs(rises.mean()) * np.pi / 2 / abs(step))
    else:
        moves = np.abs(rises) > STILL_MM
        cuts, gaps = skips | moves, skips & ~moves
    stretches = []
    for start, stop in pairwise([0, *np.flatnonzero(cuts) + 1, len(views)]):
        if stop - start > 1:
            path = Trajectory(common.detector, views[start:stop], common.helical)
            if stop - start > path.turn and path.pitch > STEEPEST_PITCH + 0.01:
                raise Unhandled(
                    f"{name} has a pitch of {path.pitch:.2f}, and only up to {STEEPEST_PITCH} is "
                    "handled; use its images"
                )
            stretches.append(Stretch(path, files[start:stop], headers[start:stop]))
    return stretches, np.flatnonzero(gaps) + 1
