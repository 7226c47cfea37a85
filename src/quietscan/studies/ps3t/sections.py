"""Tables 2–8: one anatomy's test set as sections, one for each origin of its patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from quietscan.evaluation.statistics import pairs_needed
from quietscan.report.blocks import Scored, costs, interval_cell, paired_tests, per_unit
from quietscan.report.claims.comparability import caveat
from quietscan.report.conventions import (
    BENCHMARK,
    INPUT,
    OWN_RANGE,
    OWN_RANGE_TEXT,
    SOFT_PSNR,
    WINDOWED,
)
from quietscan.report.published import beside, published_column, read_published
from quietscan.report.results import count, per_patient, sources
from quietscan.report.table import Block, Cell, Column, Row, Section, with_best
from quietscan.studies.ps3t.runs import PROPOSED, Runs, label

PAPER = [
    Column("ssim", "SSIM", better=1, digits=4, convention=OWN_RANGE),
    Column("psnr", "PSNR", "dB", 1, convention=OWN_RANGE),
    Column("rmse", "RMSE", better=-1, digits=5, convention=OWN_RANGE),
]
P_VALUES = [
    Column(f"{column.key}_p", f"{column.name} p", metric=f"{column.key}_raw_p") for column in PAPER
]
WINDOWS = [*BENCHMARK, SOFT_PSNR]


def _published(number: int, anatomy: str) -> tuple[list[Column], dict[str, dict[str, Cell]]]:
    heads = [published_column(c, "as published") for c in (P_VALUES if 5 <= number <= 7 else PAPER)]
    return heads, read_published("ps3t", number, heads, scored_on=anatomy)


@dataclass(frozen=True)
class Panel:
    """The patients of one anatomy and origin in table `number`."""

    study: Runs
    number: int
    anatomy: str
    origin: str

    @property
    def is_of_tests(self) -> bool:
        return 5 <= self.number <= 7

    @property
    def first(self) -> bool:
        """The published numbers stand beside the first origin with numbers, real if any is."""
        origins, fewest = self.study.origins(self.anatomy), pairs_needed(1) * self.is_of_tests
        inputs = {origin: self.study.scores(INPUT, self.anatomy, origin) for origin in origins}
        filled = [origin for origin in origins if len(per_patient(inputs[origin])) >= fewest]
        return self.origin == (filled or origins)[0]

    @property
    def rows(self) -> list[Row]:
        runs = self.study.compared(self.anatomy, ablations=self.number == 8)
        return [self.study.row(run, [(self.anatomy, self.origin)]) for run in runs]

    @property
    def doses(self) -> list[float]:
        slices = self.study.manifest
        own = slices[(slices["anatomy"] == self.anatomy) & (slices["split"] == "test")]
        return sorted(set(map(float, own["dose"])))

    def means(self, caption: str, columns: Sequence[Column], unit: str) -> Block:
        """Over slices a column keeps its key; over patients the key says so."""
        heads = [c if unit == "slice" else per_unit(c, unit) for c in columns]

        def cell(run: str, column: Column) -> Cell:
            values = self.study.by_seed(run, self.anatomy, self.origin, column.key, unit)
            return interval_cell(column, values)

        rows = [
            replace(
                row, cells={h.key: cell(row.run, c) for h, c in zip(heads, columns, strict=True)}
            )
            for row in self.rows
        ]
        alone = not any(each.interval for each in rows[0].cells.values())
        over = f"Over {unit}s" + (f" (one {unit} has no interval)" if alone else "")
        return Block(f"{over}. {caption}", heads, with_best(heads, rows))

    def with_published(self, block: Block) -> Block:
        if not self.first:
            return block
        # Tables 5-7 test the scores of Tables 2-4.
        scores = self.number - 3 if self.is_of_tests else self.number
        text = caveat(self.study, scores, scored_on=self.anatomy)
        return beside(block, *_published(self.number, self.anatomy), text)


def published_alone(number: int, anatomy: str) -> Block:
    heads, published = _published(number, anatomy)
    rows = [Row(run, label(run), cells) for run, cells in published.items()]
    return Block("Published numbers alone, as the paper prints them.", heads, rows)


def scores(panel: Panel) -> list[Block]:
    """Tables 2–4. The paper's means and intervals are over slices."""
    networks = [row for row in panel.rows if row.run != INPUT]
    return [
        panel.means(OWN_RANGE_TEXT, PAPER, "patient"),
        panel.with_published(panel.means(OWN_RANGE_TEXT, PAPER, "slice")),
        *(panel.means(WINDOWED, WINDOWS, unit) for unit in ("patient", "slice")),
        *([costs(panel.study, networks, timed=True)] if panel.first and networks else []),
    ]


def tests(panel: Panel) -> list[Block]:
    """Tables 5–7: the paper's uncorrected tests, then the same with Holm's correction."""
    entries = {
        row.run: Scored(row, per_patient(panel.study.scores(row.run, panel.anatomy, panel.origin)))
        for row in panel.rows
        if row.run != INPUT
    }
    reference, others = entries.pop(PROPOSED, None), [*entries.values()]
    if reference is None or not others:
        return [Block(f"No tests: they need {PROPOSED} and a run to test it against.")]
    raw, holm = (
        paired_tests(PAPER, reference, others, "patient", star=True, corrected=corrected)
        for corrected in (False, True)
    )
    if not raw.rows:
        return [raw, *[published_alone(panel.number, panel.anatomy)] * panel.first]
    if not holm.rows:
        return [panel.with_published(raw), Block(f"With Holm's correction. {holm.caption}")]
    heads = [
        replace(p, name=name.name) for p, name in zip(holm.columns[1::2], P_VALUES, strict=True)
    ]
    caption = "The same tests, with Holm's correction over the rows."
    return [panel.with_published(raw), Block(caption, heads, holm.rows)]


def ablations(panel: Panel) -> list[Block]:
    """Table 8."""
    return [
        panel.with_published(panel.means(OWN_RANGE_TEXT, PAPER, "patient")),
        panel.means(WINDOWED, WINDOWS, "patient"),
    ]


def _section(panel: Panel, blocks: Sequence[Block]) -> Section:
    anatomy, origin = panel.anatomy, panel.origin
    noisy = panel.study.scores(INPUT, anatomy, origin)
    images, patients = len(noisy), len(per_patient(noisy))
    dose = " and ".join(f"{100 * dose:g}%" for dose in panel.doses)
    return Section(
        f"{anatomy.capitalize()} at {dose} dose, test set: {origin} patients",
        f"{panel.study.data(anatomy, origin)} "
        f"{count(images, 'slice')} of {count(patients, 'patient')}.",
        blocks,
        {
            "scored_on": anatomy,
            "split": "test",
            "origin": origin,
            "source": "; ".join(sources(noisy)),
            "images": str(images),
            "patients": str(patients),
        },
        ["train/all", f"test/{anatomy}"],
    )


def sections(
    study: Runs, number: int, anatomy: str, blocks: Callable[[Panel], list[Block]]
) -> list[Section]:
    if panels := [Panel(study, number, anatomy, origin) for origin in study.origins(anatomy)]:
        return [_section(panel, blocks(panel)) for panel in panels]
    alone, facts = published_alone(number, anatomy), {"scored_on": anatomy, "split": "test"}
    return [Section(anatomy.capitalize(), study.missing(anatomy), [alone], facts)]
