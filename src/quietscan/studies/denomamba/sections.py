"""One trial of the DenoMamba study as sections of a table, one for each origin of its images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from quietscan.data.layout import EXTERNAL
from quietscan.report.blocks import Scored, costs, means, paired_tests, per_unit
from quietscan.report.claims.comparability import caveat
from quietscan.report.conventions import (
    BENCHMARK,
    IN_OWN_RANGE,
    OWN_RANGE_TEXT,
    SECONDS,
    SOFT_PSNR,
    WINDOWED,
)
from quietscan.report.published import beside, published_column, read_published
from quietscan.report.results import count, is_uneven, per_patient, sources
from quietscan.report.table import Block, Cell, Column, Row, Section
from quietscan.studies.denomamba.runs import (
    INPUT,
    LABELS,
    Runs,
    Trial,
    missing_images,
)


@dataclass(frozen=True)
class Line:
    """A run's place in a table. `key` names its published row, if not as the run's method does."""

    run: str
    label: str = ""
    group: str = ""
    key: str = ""


@dataclass(frozen=True)
class Panel:
    """What one panel of table `number` shows. `costs` are among PARAMETERS and SECONDS."""

    number: int
    trial: Trial
    lines: Sequence[Line]
    reference: str
    costs: Sequence[Column] = ()

    def published(
        self, columns: Sequence[Column]
    ) -> tuple[list[Column], dict[str, dict[str, Cell]]]:
        heads = [published_column(column, "as published") for column in columns]
        where = {"trained_on": self.trial.trained_on, "scored_on": self.trial.scored_on}
        return heads, read_published("denomamba", self.number, heads, **where)


def _beside(study: Runs, block: Block, panel: Panel, columns: Sequence[Column], text: str) -> Block:
    heads, published = panel.published(columns)
    keys = {(line.run, line.group): line.key or study.key(line.run) for line in panel.lines}
    return beside(block, heads, published, text, lambda row: keys[row.run, row.group])


def _costs(study: Runs, panel: Panel, entries: Sequence[Scored]) -> Block:
    timed = SECONDS in panel.costs
    block = costs(study, [entry.row for entry in entries if entry.row.run != INPUT], timed)
    text = "Published times are from the paper's GPU, and not comparable."
    return _beside(study, block, panel, [SECONDS], text) if timed else block


def _tests(reference: str, entries: Sequence[Scored]) -> list[Block]:
    # Table 7 repeats the reference, which is one run all the same.
    others = {entry.row.run: entry for entry in entries}
    first = others.pop(reference, None)
    if first is None or not others:
        return [Block(f"No tests: they need {reference} and a run to compare it with.")]
    slices = [replace(first, row=replace(first.row, label=LABELS["denomamba"])), *others.values()]
    patients = [replace(entry, scores=per_patient(entry.scores)) for entry in slices]
    return [
        paired_tests(IN_OWN_RANGE, patients[0], patients[1:], "patient", star=True),
        paired_tests(IN_OWN_RANGE, slices[0], slices[1:], "slice", star=False),
    ]


def _over_patients(entries: Sequence[Scored]) -> Block:
    """The means that the claims are judged on, where they are not those over slices."""
    heads = {column.key: per_unit(column, "patient") for column in IN_OWN_RANGE}
    keys = {key: head.key for key, head in heads.items()}
    patients = [replace(e, scores=per_patient(e.scores).rename(columns=keys)) for e in entries]
    caption = f"Over patients, as in the verdicts; the paper's are over slices. {OWN_RANGE_TEXT}"
    return means(caption, [*heads.values()], patients)


def _facts(trial: Trial) -> Mapping[str, str]:
    return {"trained_on": trial.trained_on, "scored_on": trial.scored_on, "split": trial.split}


def _section(study: Runs, panel: Panel, origin: str, with_published: bool) -> Section:
    trial, entries = panel.trial, []
    for line in panel.lines:
        row = study.row(line.run, trial, origin)
        row = replace(row, label=line.label or row.label, group=line.group)
        entries.append(Scored(row, study.scores(line.run, trial, origin)))
    blocks = [
        means(OWN_RANGE_TEXT, IN_OWN_RANGE, entries),
        means(WINDOWED, [*BENCHMARK, SOFT_PSNR], entries),
    ]
    if with_published:
        text = caveat(study, panel.number, trained_on=trial.trained_on)
        blocks[0] = _beside(study, blocks[0], panel, IN_OWN_RANGE, text)
        if panel.costs and len(entries) > 1:
            blocks.append(_costs(study, panel, entries))
    scores = entries[0].scores
    images, patients = len(scores), len(per_patient(scores))
    if is_uneven(scores):
        blocks.append(_over_patients(entries))
    return Section(
        f"{study.heading(trial)}: {origin} patients",
        f"{study.data(trial, origin)} {count(images, 'slice')} of {count(patients, 'patient')}.",
        [*blocks, *_tests(panel.reference, entries)],
        {
            **_facts(trial),
            "origin": origin,
            "source": "; ".join(sources(scores)),
            "images": str(images),
            "patients": str(patients),
        },
        [f"train/{trial.trained_on}", f"{trial.split}/{trial.scored_on}"],
    )


def _external(study: Runs, panel: Panel) -> list[Section]:
    """The same methods on the external test set, as far as they are scored on it."""
    trial = panel.trial
    if not trial.trained_on == trial.scored_on == study.setup.external.get("beside"):
        return []
    lines = [line for line in panel.lines if study.external_facts(line.run)]
    moved = replace(panel, trial=Trial(trial.trained_on, EXTERNAL), lines=lines)
    return [_section(study, moved, "real", with_published=False)] if len(lines) > 1 else []


def sections(study: Runs, panel: Panel) -> list[Section]:
    """The published numbers stand beside the first origin: the real one, if there is one."""
    trial = panel.trial
    if origins := study.origins(trial):
        own = [_section(study, panel, origin, origin == origins[0]) for origin in origins]
        return [*own, *_external(study, panel)]
    heads, published = panel.published(IN_OWN_RANGE)
    rows = [
        Row(line.run, study.label(line.run), published[study.key(line.run)])
        for line in panel.lines
        if study.key(line.run) in published
    ]
    block = Block("Published numbers alone, as the paper prints them.", heads, rows)
    return [Section(study.heading(trial), missing_images(trial.scored_on), [block], _facts(trial))]
