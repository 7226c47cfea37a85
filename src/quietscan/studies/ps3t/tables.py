"""Tables 1–10 of the PS³T paper, and the table of task-based quality."""

from collections.abc import Sequence

from quietscan.report.blocks import costs
from quietscan.report.study import Name
from quietscan.report.table import Section, Table
from quietscan.studies.ps3t import quality, sections
from quietscan.studies.ps3t.curves import losses
from quietscan.studies.ps3t.partition import absences, partition
from quietscan.studies.ps3t.runs import ANATOMIES, PROPOSED, Runs

Content = tuple[str, Sequence[Section], Sequence[str]]  # a table's text, sections and notes

MEANS = "Means with 95% intervals; the best of ours is in bold, which is no test."
REFERENCE = "Every method is scored against the reconstruction of the full-dose sinogram."
RANGE = "The paper does not state its data range, which alone can move PSNR by 20 dB."
SLICES = (
    "The paper's means and intervals are over slices. One patient's slices are not independent, "
    "so such intervals are too narrow: those over patients are the ones to rely on."
)
PAPERS_TIME = "The paper reports 22.8 ms a slice for PS³T on an RTX 5070, which is not comparable."


def _seeds(study: Runs, runs: Sequence[str], several: str) -> str:
    seeds = max((study.result(run).records["seed"].nunique() for run in runs), default=1)
    one = "Each network was trained once, so nothing here shows how much another seed would differ."
    return f"Networks were trained with {seeds} seeds; {several}." if seeds > 1 else one


def _scores(study: Runs, number: int) -> Content:
    anatomy = ANATOMIES[(number - 2) % 3]
    runs = study.compared(anatomy)
    if number <= 4:
        seeds = _seeds(study, runs, "intervals include the variance between them")
        notes = [REFERENCE, RANGE, SLICES, seeds, *study.steps_note(runs), PAPERS_TIME]
        return MEANS, sections.sections(study, number, anatomy, sections.scores), notes
    notes = [
        "A star can mean that PS³T is worse: read it with the sign of Δ.",
        _seeds(study, runs, "the tests take each patient's mean over them, and not their variance"),
        *study.steps_note(runs),
    ]
    places = [(anatomy, origin) for origin in study.origins(anatomy)]
    if PROPOSED in runs and (marks := study.row(PROPOSED, places).marks):
        notes.append(f"PS³T itself is marked: {'; '.join(mark.name for mark in marks)}.")
    text = (
        "One pair is a patient's mean over their slices, in the paper's convention as we read it."
    )
    return text, sections.sections(study, number, anatomy, sections.tests), notes


def _ablations(study: Runs) -> Content:
    runs = study.networks(ablations=True)
    parts = [s for a in ANATOMIES for s in sections.sections(study, 8, a, sections.ablations)]
    if runs:
        sizes = costs(study, [study.row(run, []) for run in runs], timed=False)
        parts.append(
            Section("Networks", "One network serves every anatomy.", [sizes], splits=["train/all"])
        )
    seeds = _seeds(study, runs, "intervals include the variance between them")
    return MEANS, parts, [REFERENCE, RANGE, seeds, *study.steps_note(runs)]


def _content(study: Runs, name: Name) -> Content:
    if isinstance(name, str):
        text = f"Beyond the paper. Means with 95% intervals over scans and seeds. {quality.PHANTOM}"
        return text, quality.quality_sections(study), quality.NOTES
    if name == 1:
        text = "Each anatomy is split by patient, and no patient is in two splits."
        return text, partition(study), ["The paper splits 70/15/15.", *absences(study)]
    if name <= 7:
        return _scores(study, name)
    if name == 8:
        return _ablations(study)
    runs = study.networks(ablations=name == 10)
    notes = [
        _seeds(study, runs, "a cell is their mean ± standard deviation"),
        *study.steps_note(runs),
    ]
    return "Lower is better.", [losses(study, name)], notes


def build_table(study: Runs, name: Name) -> Table:
    return study.titled(name, *_content(study, name))
