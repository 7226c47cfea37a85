"""Tables 1–5 of the OSSMDNet paper."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from quietscan.data.photo_sets import CLASSIFIED
from quietscan.errors import QuietscanError
from quietscan.report.blocks import costs, steps_note
from quietscan.report.published import beside, published_column, read_published
from quietscan.report.table import Block, Cell, Column, Row, Section, Table, with_best
from quietscan.studies.ossmdnet.confusion import SIGMA, TASK, Classification, agreement
from quietscan.studies.ossmdnet.runs import ABLATION_SIGMA, FULL, PAPER_SETS, Runs
from quietscan.studies.ossmdnet.sections import section

DOMAINS = {1: "natural", 2: "remote"}
PROTOCOL = (
    "Gaussian noise of σ grey levels is added without clipping. Every row's image, the noisy "
    "input's too, is clipped and rounded to 8 bits before it is scored. PSNR is over all RGB "
    "values with a range of 255; SSIM has an 11×11 Gaussian window and is averaged over channels."
)
REMOVED = {
    "oss": "no OSSMamba",
    "channel_attention": "no channel attention",
    "local": "no local block",
    "stacked": "one block in each group",
}
RELATIVE = [
    Column("accuracy", "Relative accuracy", "%", 1, factor=100, convention="clean image = 100"),
    Column("kappa", "Relative kappa", "%", 1, factor=100, convention="clean image = 100"),
]
ABSOLUTE = [
    Column("accuracy_absolute", "Absolute accuracy", "%", factor=100),
    Column("kappa_absolute", "Absolute kappa", "%", factor=100),
]


def change(study: Runs, run: str) -> str:
    """What an ablation's entry in params.yaml does to the network."""
    network = study.runs.get(run, {}).get("network", {})
    return ", ".join(
        REMOVED[key] if key in REMOVED and value is False else f"{key} = {value}"
        for key, value in network.items()
    )


def labels_text(task: Classification) -> str:
    shares = np.sum(task.clean, 1) / np.sum(task.clean)
    classes = "; ".join(f"{c}, {share:.0%}" for c, share in zip(task.classes, shares, strict=True))
    if task.labels == "own mask":
        return f"The labels are your mask's: {classes}."
    return (
        "The labels are machine-derived from the clean image, by Otsu's thresholds on brightness "
        f"and then on any greenness, and are not land cover: {classes}."
    )


def _classification(study: Runs) -> tuple[list[Section], list[str]]:
    task, scored, runs = study.classification(), study.classified(), study.compared("remote", SIGMA)
    if not task.confusion.keys() >= set(runs):
        raise QuietscanError(f"{study.layout.task(TASK)} is of other runs: run `make repro`")

    def filled(row: Row, run: str | None) -> Row:
        values = (*task.relative(run), *agreement(task.confusion[run] if run else task.clean))
        pairs = zip([*RELATIVE, *ABSOLUTE], values, strict=True)
        return replace(row, cells={column.key: Cell(column.number(v)) for column, v in pairs})

    rows = with_best(RELATIVE, [filled(study.row(run, [scored]), run) for run in runs], second=True)
    rows.append(filled(Row("clean", "Clean image", {}, group="clean"), None))
    caption = (
        f"An SVM learns the classes from the colours of {task.training_pixels:,} pixels of the "
        f"clean image, and is scored on {np.sum(task.clean):,} other pixels of each row's image. "
        "A relative score is a share of the clean image's, which is all that the paper gives."
    )
    heads = [
        published_column(replace(c, name=c.name.lower()), f"as published, {c.convention}")
        for c in RELATIVE
    ]
    block = beside(
        Block(caption, [*RELATIVE, *ABSOLUTE], rows),
        heads,
        read_published("ossmdnet", 3, heads),
        "Published numbers are as the paper prints them, and not comparable: its scene and its "
        "labels (buildings, trees, roads) are not public.",
        lambda row: study.key(row.run) if row.run in runs else row.run,
    )
    one = "The set's first scene is classified. " if scored.images > 1 else ""
    text = f"{study.data('remote', [scored])} {one}{labels_text(task)}"
    facts = {"sigma": str(SIGMA), "source": scored.text, "labels": task.labels}
    splits = ["train/remote", f"test/remote/{scored.name}"]
    return [Section(f"σ = {SIGMA}", text, [block], facts, splits, TASK)], runs


def _main(study: Runs, number: int) -> tuple[list[Section], list[str]]:
    domain = DOMAINS[number]
    levels = {sigma: study.compared(domain, sigma) for sigma in study.sigmas(domain)}
    roles = [*PAPER_SETS[domain], CLASSIFIED]
    parts = [section(study, number, domain, sigma, runs, roles) for sigma, runs in levels.items()]
    return parts, [run for runs in levels.values() for run in runs]


def _ablation(study: Runs, number: int) -> tuple[list[Section], list[str]]:
    runs, roles = study.variants(), ["urban100"] if number == 4 else PAPER_SETS["natural"]
    part = section(study, number, "natural", ABLATION_SIGMA, runs, roles)
    if number == 4 and (networks := [study.row(run, []) for run in runs if run in study.runs]):
        part = replace(part, blocks=[*part.blocks, costs(study, networks, timed=False)])
    return [part], runs


def _notes(study: Runs, number: int, runs: Sequence[str]) -> list[str]:
    networks = [run for run in runs if run in study.runs]
    notes = steps_note((study.label(run), study.result(run).method.steps) for run in networks)
    if number == 3:
        return [
            *notes,
            "Of several seeds, the first is classified. One scene allows no test, and a class map "
            "can survive much blurring: small differences here rank nothing.",
        ]
    notes += [f"{study.label(r)}: {change(study, r)}." for r in networks if change(study, r)]
    if number > 3 and any(study.key(run) == FULL for run in networks):
        notes.append("The whole network is Table 1's. The variants follow the paper's Table 4.")
    return [PROTOCOL, *notes]


def build_table(study: Runs, number: int) -> Table:
    if number == 3:
        (parts, runs), summary = _classification(study), "Overall accuracy and Cohen's kappa"
    else:
        parts, runs = (_main if number in DOMAINS else _ablation)(study, number)
        summary = "Mean over images, ± standard deviation over seeds if there are several"
    text = f"{summary}. The best of ours is in bold, the second best underlined."
    return study.titled(number, text, parts, _notes(study, number, runs))
