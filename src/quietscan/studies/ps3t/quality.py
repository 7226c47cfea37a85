"""The table of task-based image quality, for the main methods of both CT studies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from quietscan.errors import QuietscanError
from quietscan.evaluation.quality import phantom
from quietscan.evaluation.quality.detection import detectability
from quietscan.evaluation.quality.schema import Measured, QualityFile, Scanned
from quietscan.report.blocks import interval_cell, steps_note
from quietscan.report.conventions import D_PRIME, INPUT
from quietscan.report.results import read_stored
from quietscan.report.table import Block, Cell, Column, Row, Section, with_best
from quietscan.studies.ps3t.compared import TASK, main_methods, main_pairs
from quietscan.studies.ps3t.runs import Runs

PerScan = Callable[[Measured], object]
PHANTOM = (
    f"Simulated scans of a {2 * phantom.WATER.radius} mm water cylinder. d' is a channelised "
    f"Hotelling observer's, for discs of {2 * phantom.LESION.radius} mm and "
    f"{phantom.LESION.contrast} HU. The two studies' scans differ, so compare only within a study."
)
NOTES = [
    "A method that lowers the noise and f50 together without raising d' has only blurred.",
    "The networks were trained on anatomy, not on this phantom, and are nonlinear: the numbers "
    "hold for these contrasts and this noise.",
]
GAIN = replace(D_PRIME, key="d_prime_gain", name="d' minus the input's", better=0, digits=3)
NOISE = Column("noise_sd", "Noise", "HU")
PEAK = Column("nps_peak", "NPS peak", "1/mm", digits=3)


def _frequency(key: str, name: str) -> Column:
    return Column(key, name, "1/mm", digits=3)


def _deviation(found: Measured) -> np.ndarray:
    """The root of the mean variance, plus each scan's first-order pull on it."""
    mean = np.mean(found.variance)
    return (np.array(found.variance) + mean) / (2 * np.sqrt(mean) or 1)


def _d_prime(found: Measured) -> np.ndarray:
    return detectability(np.array(found.signal), np.array(found.signal_variance))


def _of(field: str, material: str) -> PerScan:
    return lambda found: getattr(found, field)[material]


_INSERTS = {name: f"{disc.contrast} HU" for name, disc in phantom.INSERTS.items()}
TEXTURE: dict[Column, PerScan] = {
    NOISE: _deviation,
    _frequency("nps_mean", "NPS mean"): lambda found: found.mean_frequency,
    **{_frequency(f"f50_{k}", f"f50 at {hu}"): _of("f50", k) for k, hu in _INSERTS.items()},
}
BIAS: dict[Column, PerScan] = {
    Column(f"bias_{k}", f"Bias at {hu}", "HU", digits=1): _of("bias_hu", k)
    for k, hu in ({"water": "0 HU"} | _INSERTS).items()
}


@dataclass(frozen=True)
class Group:
    """One study's methods. Without `scanned`, `text` says why."""

    study: str
    heading: str
    text: str
    scanned: Scanned | None = None
    rows: tuple[Row, ...] = ()
    steps: tuple[str, ...] = ()
    proposed: str = ""  # the run of the study's own network

    def values(self, run: str, measure: PerScan) -> np.ndarray:
        """(seeds, scans), or (seeds, frequencies) for a curve."""
        assert self.scanned
        return np.array([measure(found) for found in self.scanned.runs[run].values()])

    def d_prime(self, run: str) -> np.ndarray:
        return self.values(run, _d_prime)


def groups(study: Runs) -> list[Group]:
    path = study.task_file(TASK)
    stored = read_stored(QualityFile, path)
    found = []
    for name in main_pairs(study.setup):
        own = study if name == study.layout.study else study.setup.open_study(name)
        heading = f"Methods of the {own.NAME} study"
        if name in stored.skipped:
            found.append(Group(name, heading, f"Not measured: {stored.skipped[name]}."))
            continue
        scanned, runs = stored.studies[name], main_methods(study.setup, name)
        if absent := [run for run in runs if run not in scanned.runs]:
            raise QuietscanError(f"{path} has no measurements of {absent[0]}: run `make repro`")
        rows = [own.overall_row(run) for run in runs]
        trained = [(r.label, own.result(r.run).method.steps) for r in rows if r.run in own.runs]
        notes = study.steps_note(runs) if own is study else steps_note(trained)
        text = (
            f"{scanned.scans} scans with the geometry and noise of the study's training pairs at "
            f"{100 * scanned.dose:g}% dose: {scanned.views} views of {scanned.detectors} cells, "
            f"pixels of {scanned.pixel_mm:.2f} mm. Sinograms: computed from the phantom's shapes."
        )
        proposed = next((run for run in runs if own.result(run).method.model == name), "")
        found.append(Group(name, heading, text, scanned, (*rows,), (*notes,), proposed))
    return found


def _section(group: Group, pairs: str) -> Section:
    if not group.scanned:
        return Section(group.heading, group.text, [])
    rows = []
    for row in group.rows:
        measures: Mapping[Column, PerScan] = {D_PRIME: _d_prime, **TEXTURE, **BIAS}
        cells = {c.key: interval_cell(c, group.values(row.run, m)) for c, m in measures.items()}
        nps = group.values(row.run, lambda found: found.nps).mean(axis=0)
        cells[PEAK.key] = Cell(PEAK.number(group.scanned.frequencies[nps.argmax()]))
        if row.run != INPUT:
            cells[GAIN.key] = interval_cell(GAIN, group.d_prime(row.run) - group.d_prime(INPUT))
        rows.append(replace(row, cells=cells))
    noise, *others = TEXTURE
    blocks = [
        Block(
            "Low-contrast detectability. Every method sees the same scans, so the difference from "
            "the input has an interval of its own.",
            [D_PRIME, GAIN],
            with_best([D_PRIME], rows),
        ),
        Block(
            "The noise's deviation, the peak and mean frequency of its power spectrum (NPS), and "
            "the frequency at which the task transfer function of an edge falls to a half (f50).",
            [noise, PEAK, *others],
            rows,
        ),
        Block("Measured minus true CT number.", [*BIAS], rows),
    ]
    facts = {"study": group.study, "scans": str(group.scanned.scans)}
    text = " ".join([group.text, *group.steps])
    return Section(group.heading, text, blocks, facts, [f"train/{pairs}"], TASK)


def quality_sections(study: Runs) -> list[Section]:
    return [_section(group, main_pairs(study.setup)[group.study]) for group in groups(study)]
