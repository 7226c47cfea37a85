"""A plan as `quietscan plan` prints it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need
from quietscan.pipeline.plan import amounts
from quietscan.pipeline.plan.claims import ClaimPlan
from quietscan.pipeline.plan.costs import RunCost
from quietscan.pipeline.plan.disk import in_units
from quietscan.pipeline.plan.plan import Plan

CLAIM_COLUMNS = ("Claim", "Runs", "Hours", "Download", "Disk", "Seeds", "Claimed", "Resolves")
CLAIM_KEY = (
    "A claim's costs are those of running it alone. Seeds are those set, of those that it needs;",
    "+ marks an effect that is too small for even so many, unless training varies little.",
    "Resolves is the smallest true effect that would be supported four times in five: the first",
    "figure if the paper's other claims are decided, and the second if none is. It assumes a",
    "spread between patients and between trainings; * marks one of trainings that is measured.",
)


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


def _run(cost: RunCost) -> tuple[str, ...]:
    run = cost.run
    steps = run.steps and cost.seeds * run.steps - run.left.steps_done
    hours = f"{cost.training_hours:,.2f} h, and {cost.scoring_hours:,.2f} h of scoring"
    return (
        run.name,
        f"{steps:,} steps" if steps else "steps not known yet",
        hours if cost.is_known else "not measured",
        cost.why,
    )


def _runs(scale: str, study: str, every: list[RunCost]) -> Iterator[str]:
    waiting = [cost for cost in every if cost.seeds]
    line = f"{study}: {len(waiting)} of {len(every)} trainings to do"
    if known := [cost for cost in waiting if cost.is_known]:
        line += f"; {sum(cost.training_hours for cost in known):,.2f} hours for {len(known)}"
    if unknown := len(waiting) - len(known):
        line += f"; {unknown} not measured"
        line += f" (run `quietscan plan --scale {scale} --measure` on a compute node)"
    yield line
    yield from _columns([*map(_run, waiting)])
    if any("quietscan/" in cost.why or "stages/" in cost.why for cost in waiting):
        yield "  If the edits to the code change no number, `quietscan keep` keeps these runs."


def _claim(claim: ClaimPlan) -> Iterator[tuple[str, ...]]:
    name, blank = f"{claim.study}/{claim.id}", [""] * (len(CLAIM_COLUMNS) - 1)
    if not claim.reachable:
        yield name, *blank, f"{'not reachable' if claim.testable else 'not testable'}: {claim.why}"
        return
    first = (
        *(
            name,
            str(len(claim.runs)),
            "?" if claim.gpu_hours is None else f"{claim.gpu_hours:,.1f}",
        ),
        *(f"{claim.download_gb:,.1f} GB", f"{claim.disk_gb:,.0f} GB"),
        f"{claim.seeds} of {claim.seeds_needed}" + "+" * (not claim.seeds_suffice),
        "" if claim.claimed is None else f"{claim.claimed:.4g} {claim.unit}".strip(),
    )
    for number, verdict in enumerate(claim.verdicts):
        effect = "nothing" if verdict.units == 1 else "?"
        if verdict.resolves is not None:
            effect = f"{verdict.resolves_at_best:.3g}–{verdict.resolves:.3g}"
            effect += "*" * (claim.spread == "measured")
        units = f", n = {verdict.units}" if verdict.units else ""
        yield *(blank if number else first), effect, f"{verdict.kind} on {verdict.on}{units}"


def _claims(plan: Plan, named: bool) -> Iterator[str]:
    """Unless they were `named`, the claims that no run can test are only counted."""
    counts = plan.counts
    if named or "paper" in params.lineage(plan.scale):
        rows = [row for claim in plan.claims if claim.testable or named for row in _claim(claim)]
        yield from ("", *_columns([(*CLAIM_COLUMNS, "Verdict"), *rows]), *CLAIM_KEY)
    else:
        yield from ("", f"A run at {plan.scale} scale passes no judgement: see `--scale paper`.")
    yield (
        f"A run could test {counts['testable']} of these {counts['claims']} claims. Of those, "
        f"{counts['reachable']} are reachable, and {counts['need_gated_data']} need data that are "
        "given out only on request."
    )


def text(plan: Plan, named: bool) -> str:
    cost, needs = plan.cost, [*{need.key: need for _, need in plan.cost.needs}.values()]
    lines = [f"Data sets at {plan.scale} scale (sizes are estimates)"]
    lines += _columns([("Set", "Unpacked", "State", "Terms"), *map(_data_set, needs)])
    gated = (n.entry for n in needs if n.source and not (n.parts or n.given))
    lines += [entry.missing for entry in gated if entry]
    for study, runs in groupby(cost.runs, lambda each: each.run.layout.study):
        lines += ["", *_runs(plan.scale, study, [*runs])]
    lines += _claims(plan, named) if plan.claims else []
    for disk in plan.disks:
        room = f"{in_units(disk.needed)} needed, {in_units(disk.free)} free"
        lines += ["", f"Disk of {disk.place}: {room}"]
        lines += _columns([(what, in_units(size)) for what, size in disk.needs.items() if size])
    lines += ["", f"To download: {in_units(cost.download)}."]
    if plan.hours_from:
        unknown = sum(not each.is_known for each in cost.runs)
        lines += [
            f"On one device: {cost.training_hours:,.1f} hours of training with validation, and "
            f"{cost.scoring_hours:,.1f} of scoring"
            + f", without {unknown} runs" * bool(unknown)
            + ".",
            f"Hours are estimated from {', and from '.join(plan.hours_from)}.",
            "Downloads, preparing the data, tasks and queues come on top.",
        ]
    lines += ["", *(f"Hopeless: {fault}" for fault in plan.faults)] if plan.faults else []
    return "\n".join(lines)
