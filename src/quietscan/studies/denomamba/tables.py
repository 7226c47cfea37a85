"""Tables 1–7 of the DenoMamba paper."""

from collections.abc import Sequence

from quietscan.report.blocks import steps_note
from quietscan.report.conventions import PARAMETERS, SECONDS
from quietscan.report.table import Table
from quietscan.studies.denomamba.runs import (
    INPUT,
    MIXED,
    Runs,
    Trial,
    papers_dose,
)
from quietscan.studies.denomamba.sections import Line, Panel, sections

TRIALS = {
    1: [Trial("main-25", "main-25")],
    2: [Trial("main-10", "main-10")],
    3: [Trial("main-25", "piglet-10"), Trial("main-10", "piglet-10")],
    4: [Trial("main-25", "main-10"), Trial("main-10", "main-25")],
}
VALIDATION = Trial("main-25", "main-25", "val")
FULL = "ablation-full"
TRANSFORMERS = ["vit-down", "vit-patch", "vit-efficient"]
MODULES = ["no-spatial", "no-channel", "no-cfm", "no-gcn", "no-identity", "released"]
# A run's prefix, the paper's symbol, and its values, of which the full model has the middle one.
SIZES = [("stages", "K", (3, 4, 5)), ("width", "C", (32, 48, 56)), ("depth", "E–D", (1, 2, 3))]

_BUDGET = (
    "Every network here has the ablations' training budget, which may be shorter than Table 1's."
)
NOTES = {
    3: ["The models are those of Tables 1 and 2, without further training."],
    4: [
        "The models are those of Tables 1 and 2, without further training.",
        "A dose-conditioned model goes beyond the paper. It is trained across doses and told each "
        "image's dose, so for it neither dose is a shift.",
    ],
    5: [
        _BUDGET,
        "w ViT+down denoises at half the resolution, which costs it fine detail.",
    ],
    6: [_BUDGET, "The released network is the authors' public architecture, trained here."],
    7: [
        _BUDGET,
        "K counts stages, C the first stage's channels and E–D the paper's three depth settings. "
        "A reduced network scales its own width and depths in these proportions and rounds them, "
        "so see its parameter count. "
        "Best is judged within each of the three.",
    ],
}


def _sizes(listed: Sequence[str]) -> list[Line]:
    lines = []
    for prefix, symbol, values in SIZES:
        for value in values:
            key = f"{prefix}-{value}"
            run = FULL if value == values[1] else key
            if run in listed:
                lines.append(Line(run, f"{symbol} = {value}", prefix, key))
    return lines


def _ablation(study: Runs, number: int) -> Panel:
    listed = study.listed("val", VALIDATION.trained_on)
    lines = _sizes(listed)
    if number != 7:
        known = {FULL, *TRANSFORMERS, *MODULES, *(line.run for line in lines)}
        runs = TRANSFORMERS if number == 5 else [*MODULES, *(r for r in listed if r not in known)]
        lines = [Line(run) for run in runs if run in listed]
        lines += [Line(FULL, key="denomamba")] if FULL in listed else []
    costs = [PARAMETERS, SECONDS] if number == 5 else [PARAMETERS]
    noisy = Line(INPUT, group=lines[0].group if lines else "")
    return Panel(number, VALIDATION, [noisy, *lines], FULL, costs)


def _panels(study: Runs, number: int) -> list[Panel]:
    if number not in TRIALS:
        return [_ablation(study, number)]
    extra = study.listed("test", MIXED) if number == 4 else []
    return [
        Panel(
            number,
            trial,
            [Line(run) for run in (*study.compared(trial.trained_on), *extra)],
            f"denomamba-{papers_dose(trial.trained_on)}",
        )
        for trial in TRIALS[number]
    ]


def _training(study: Runs, panels: Sequence[Panel]) -> list[str]:
    runs = [line.run for each in panels for line in each.lines if line.run in study.runs]
    return steps_note((study.label(r), study.result(r).method.steps) for r in runs)


def build_table(study: Runs, number: int) -> Table:
    panels = _panels(study, number)
    return study.titled(
        number,
        "Mean ± standard deviation, over slices unless a caption says otherwise; the best of "
        "ours is in bold.",
        [part for each in panels for part in sections(study, each)],
        [
            "The paper does not state its data range, and its RMSE does not follow from its PSNR, "
            "so its RMSE column is on another scale than ours.",
            *_training(study, panels),
            *NOTES.get(number, []),
        ],
    )
