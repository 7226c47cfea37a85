"""What each method of a comparison cost, and where the methods were not treated alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from quietscan.report.comparisons.compared import Compared, Entrant
from quietscan.report.conventions import PARAMETERS
from quietscan.report.table import Block, Cell, Column, Section
from quietscan.training.settings import Schedule

OPERATIONS = Column("operations", "Operations", "10⁹", convention="multiply-accumulates an image")
TIME = Column("milliseconds", "Time", "ms")
STEPS = Column("steps", "Steps")
BATCH = Column("batch", "Batch")
PATCH = Column("patch", "Patch", "pixels")
SEEDS = Column("seeds", "Seeds")
TRIES = Column("tries", "Tries")


def _three_digits(value: float | None, factor: float) -> str | None:
    return (
        None
        if value is None
        else np.format_float_positional(value * factor, 3, fractional=False, trim="-")
    )


def _values(entrant: Entrant) -> dict[Column, object]:
    measures, training = entrant.measures, entrant.training
    schedule = training.get("parameters", {}).get("schedule", {})
    return {
        PARAMETERS: entrant.method.parameters,
        OPERATIONS: _three_digits(measures.operations, 1e-9),
        TIME: _three_digits(measures.seconds, 1e3),
        STEPS: schedule and Schedule(**schedule).total_steps(training["images"]),
        BATCH: schedule.get("batch"),
        PATCH: schedule.get("patch"),
        SEEDS: len(training.get("seeds", ())),
        TRIES: len(entrant.facts.get("tuning", {}).get("tried", ())),
    }


def devices(compared: Compared) -> str:
    """On which the methods were timed, and if there are several, which method on which."""
    labels = defaultdict(list)
    for entrant in (e for e in compared.entrants if e.measures.seconds):
        labels[entrant.measures.device].append(entrant.row.label)
    if len(labels) < 2:
        return "".join(labels)
    return " and ".join(f"{device} ({', '.join(own)})" for device, own in labels.items())


def costs_section(compared: Compared) -> Section:
    rows = [
        replace(e.row, cells={c.key: Cell(str(value)) for c, value in _values(e).items() if value})
        for e in compared.entrants
        if e.method.model != "input"
    ]
    columns = [
        replace(c, convention=f"timed on {devices(compared)}") if c == TIME else c
        for c in _values(compared.against)
        if any(c.key in row.cells for row in rows)
    ]
    size = compared.against.measures
    text = (
        f"Operations are multiply-accumulates for one image of {size.height}×{size.width} pixels, "
        f"and time is the median for that image on {devices(compared) or 'no device'}. A dash "
        "stands for what is unknown or does not apply."
    )
    caption = ["Steps are those that were allowed. Without a patch, images were whole."]
    caption += ["Tries are the settings that sweeps compared."] * (TRIES in columns)
    caption += [
        f"{e.row.label} stops early, and its first seed kept step {e.method.steps:,}."
        for e in compared.entrants
        if e.training and e.training["parameters"]["schedule"]["patience"]
    ]
    block = Block(" ".join(caption), columns, rows)
    alike = ["All networks that were trained here had the same budget, training set and tuning."]
    several = sum(bool(e.training) for e in compared.entrants) > 1
    treatment = [*differences(compared)] or alike * several
    return Section("Size, speed and training", " ".join([text, *treatment]), [block])


def _budget(entrant: Entrant) -> str:
    values = _values(entrant)
    seen = f"patches of {values[PATCH]} pixels" if values[PATCH] else "whole images"
    patience = entrant.training["parameters"]["schedule"]["patience"]
    early = f", with a patience of {patience}" * bool(patience)
    return f"{values[STEPS]:,} steps of {values[BATCH]} {seen}{early}"


def _tries(entrant: Entrant) -> str:
    return f"{tries} tries" if (tries := _values(entrant)[TRIES]) else "no sweep"


ALIKE: dict[str, Callable[[Entrant], str]] = {
    "budget": _budget,
    "training set": lambda entrant: str(entrant.method.trained_on),
    "tuning": _tries,
}


def differences(compared: Compared) -> Iterator[str]:
    """A sentence for each way in which the networks that were trained here were treated unalike."""
    for what, describe in ALIKE.items():
        groups = defaultdict(list)
        for entrant in (e for e in compared.entrants if e.training):
            groups[describe(entrant)].append(entrant.row.label)
        if len(groups) > 1:
            listed = "; ".join(f"{', '.join(labels)}: {own}" for own, labels in groups.items())
            yield f"The networks did not have the same {what} ({listed})."
