"""The text of `quietscan plan`. Nothing here touches the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.disk import disks, faults, in_units
from quietscan.pipeline.plan.runs import Training, measurements, trainings


@dataclass(frozen=True)
class Plan:
    """With any `faults`, the run is hopeless."""

    text: str
    faults: list[str]


def layouts_of(scale: str = "", study: str = "") -> list[Layout]:
    """By default, every study at the scale that params.yaml names."""
    scale = scale or params.read("scale", str)
    require_known([scale], params.read("scales", dict), "scale")
    studies = params.read("studies", list[str])
    require_known([study] if study else [], studies, "study")
    return [Layout(scale, study=name) for name in ([study] if study else studies)]


def _columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _data_set(need: Need) -> tuple[str, str, str, str]:
    title = need.entry.title if need.entry and (need.source or not need.given) else need.key
    size, terms = in_units(amounts.unpacked_bytes(need)), need.entry.terms if need.entry else ""
    if need.given:
        return title, size, f"given in {need.section}.{need.key}", terms if need.source else ""
    if not need.source:
        return title, "-", "not used at this scale", terms
    if not need.parts:
        return title, "-", "missing (gated)", terms
    if not need.missing:
        return title, size, "downloaded", terms
    left = f"{len(need.missing)} of {len(need.parts)} parts"
    return title, size, f"to download: {in_units(sum(amounts.download_bytes(need)))}, {left}", terms


def _runs(layout: Layout, every: list[Training]) -> Iterator[str]:
    measured = measurements()
    waiting = [training for training in every if not training.done]
    hours = {
        t.name: t.steps * measured[t.key]["seconds"] / 3600
        for t in waiting
        if t.steps and t.key in measured
    }
    line = f"{layout.study}: {len(waiting)} of {len(every)} trainings to do"
    if hours:
        devices = sorted({measured[t.key]["device"] for t in waiting if t.name in hours})
        line += f"; {sum(hours.values()):,.2f} hours for {len(hours)}, on {', '.join(devices)}"
    if unknown := len(waiting) - len(hours):
        line += f"; {unknown} not measured (run `quietscan plan --measure` on a compute node)"
    yield line
    yield from _columns(
        [
            (
                t.name,
                f"{t.steps:,} steps" if t.steps else "steps not known yet",
                f"{hours[t.name]:,.2f} h" if t.name in hours else "not measured",
                t.why,
            )
            for t in waiting
        ]
    )
    if any("quietscan/" in t.why or "stages/" in t.why for t in waiting):
        yield "  If the edits to the code change no number, `quietscan keep` keeps these runs."


def plan(layouts: list[Layout]) -> Plan:
    needs = [*{n.key: n for layout in layouts for n in amounts.needs_of(layout)}.values()]
    lines = [f"Data sets at {layouts[0].scale} scale (sizes are estimates)"]
    lines += _columns([("Set", "Unpacked", "State", "Terms"), *map(_data_set, needs)])
    gated = (n.entry for n in needs if n.source and not (n.parts or n.given))
    lines += [entry.missing for entry in gated if entry]
    studies = trainings(layouts)
    for layout, runs in studies.items():
        lines += ["", *_runs(layout, runs)]
    lines += ["Hours are of training steps on one device, without validation, scoring or queues."]
    for disk in (needed := disks(studies)):
        room = f"{in_units(disk.needed)} needed, {in_units(disk.free)} free"
        lines += ["", f"Disk of {disk.place}: {room}"]
        lines += _columns([(what, in_units(size)) for what, size in disk.needs.items() if size])
    found = faults(layouts, needed)
    lines += ["", *(f"Hopeless: {fault}" for fault in found)] if found else []
    return Plan("\n".join(lines), found)
