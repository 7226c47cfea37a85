"""A comparison of results, in lines for people."""

from collections.abc import Sequence

from quietscan.pipeline.audit.changes import Change, Changes
from quietscan.pipeline.audit.score_changes import NETWORK_DB, Move, in_decibels

SHOWN = 20  # lines of each part; --json has all


def _part(heading: str, lines: Sequence[str]) -> list[str]:
    rest = [f"and {len(lines) - SHOWN} more"] if len(lines) > SHOWN else []
    return [f"{heading} ({len(lines)})", *(f"  {line}" for line in [*lines[:SHOWN], *rest])] * bool(
        lines
    )


def _size(move: Move) -> float:
    if move.before is None or move.after is None:
        return float("inf")
    return in_decibels(move.metric, move.before, move.after)


def _line(move: Move) -> str:
    return f"{move.run} {move.set} {move.origin} {move.metric}: {move.before} → {move.after}"


def _changes(changes: Sequence[Change]) -> list[str]:
    return [f"{c.key}: {c.before} → {c.after}" for c in changes]


def _touching(causes: dict[str, list[str]]) -> list[str]:
    return [
        f"{what} ({runs[0] if len(runs) == 1 else f'{len(runs)} runs'})"
        for what, runs in causes.items()
    ]


def describe(found: Changes) -> str:
    largest = sorted(found.numbers, key=_size, reverse=True)
    parts = {
        "Moved by more than noise": [_line(m) for m in largest if m.size == "beyond noise"],
        "Scored on other images": [_line(m) for m in largest if m.size == "other images"],
        "Moved within noise": [_line(m) for m in largest if m.size == "noise"],
        "Verdicts that flipped": _changes(found.verdicts),
        "Rankings by PSNR that flipped": [
            f"{f.set} {f.origin}: {f.ahead} passed {f.behind}" for f in found.rankings
        ],
        "Runs added": found.added,
        "Runs removed": found.removed,
        "Task measurements that changed": found.tasks,
        "Changed or gone, though no record changed": found.unexplained,
        "Parameters that changed": _changes(found.parameters),
        "Data that changed": _touching(found.data),
        "Code that changed": _touching(found.code),
        "Hardware and packages that changed": _touching(found.environment),
    }
    lines = [line for heading, part in parts.items() for line in _part(heading, part)]
    if found.identical:
        return "\n".join([*lines, "No number moved."])
    return "\n".join([*lines, f"{'Results' if found.matters else 'No result'} moved beyond noise."])


def set_aside(changes: Sequence[Change], runs: int, committed: int, revision: str) -> str:
    lines = [
        f"Not compared: {runs} of the {committed} committed runs, the tasks and the verdicts, "
        f"which your parameters can change. `quietscan diff {revision}` shows what they did.",
        *_part("Parameters that you changed", _changes(changes)),
    ]
    return "\n".join(lines)


def reproduction(found: Changes, runs: int, revision: str = "HEAD") -> str:
    """Whether a reviewer's run, the later snapshot, gave the `runs` committed metric files."""
    if not found.tolerated:
        worst = sorted((m for m in found.numbers if not m.tolerated), key=_size, reverse=True)
        lines = [
            "NOT REPRODUCED: your results differ from the committed ones by more than other "
            f"hardware accounts for. `quietscan diff {revision}` has the details.",
            *_part("Outside the tolerance", [*map(_line, worst)]),
            *_part("Missing runs", found.removed),
            *_part("Changed or gone, though no record changed", found.unexplained),
            *_part("Verdicts that flipped", [c.key for c in found.verdicts]),
            *_part("Changed parameters that do not explain it", _changes(found.parameters)),
        ]
        return "\n".join(lines)
    if not found.repeated:
        return f"Nothing was reproduced: none of the {runs} committed runs was made again."
    again = f"{len(found.repeated)} of the {runs} committed runs"
    again += " was made again" if len(found.repeated) == 1 else " were made again"
    if not (found.other_records or found.tasks):
        return f"Reproduced exactly: {again}, and every number is the same."
    most = max(map(_size, found.numbers), default=0.0)
    return (
        f"Reproduced within tolerance: {again}, and {len(found.other_records)} differ, by at most "
        f"{most:.3f} dB, where other hardware is allowed {NETWORK_DB} dB."
    )
