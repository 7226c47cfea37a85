"""The audit of a study's splits, from the manifests that are kept with its reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from quietscan.data.folds import fold_of
from quietscan.data.layout import Layout
from quietscan.data.sources.catalogue import title
from quietscan.pipeline.audit.stored import Line, read_lines

Manifests = dict[tuple[str, ...], list[Line]]  # by their path below the folder: (split, ..., set)


def _set_of(parts: tuple[str, ...]) -> str:
    """A later fold's manifest lies in a folder that has the set's name."""
    return parts[-2] if fold_of(parts[-1]) > 1 else parts[-1]


def read_manifests(layout: Layout) -> Manifests:
    files = sorted(layout.splits.rglob("*.csv"))
    return {f.relative_to(layout.splits).with_suffix("").parts: read_lines(f) for f in files}


def leak_faults(layout: Layout, manifests: Manifests) -> Iterator[str]:
    """A patient or an identical image on two sides of a fold, and a row under the wrong side."""
    seen: dict[tuple[object, ...], tuple[str, str]] = {}
    for parts, lines in manifests.items():
        for number, line in enumerate(lines, 2):
            place, patient = f"{layout.splits.joinpath(*parts)}.csv:{number}", line["patient"]
            if line["split"] != parts[0]:
                yield f"{place}: {patient} is marked {line['split']} in a {parts[0]} set"
            keys = {
                f"an image of {patient}": (line["sha256"],),
                patient: (title(line["source"]), patient),
            }
            for what, key in keys.items():
                side, first = seen.setdefault((fold_of(parts[-1]), *key), (parts[0], place))
                if side != parts[0]:
                    yield f"{place}: {what} is in {parts[0]}, and also in {side} at {first}"


def _images(lines: Iterable[Line]) -> Counter[tuple[str, ...]]:
    return Counter((n["patient"], n["slice"], n["origin"], n["source"]) for n in lines)


def coverage_faults(layout: Layout, run: str, manifests: Manifests) -> Iterator[str]:
    """Each seed of a run must have scored each image of a set exactly once, and no other."""
    listed: dict[tuple[str, str], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for parts, lines in manifests.items():
        listed[parts[0], _set_of(parts)] += _images(lines)
    groups = defaultdict(list)
    for line in read_lines(layout.records(run)):
        groups[line["seed"], line["split"], line["set"]].append(line)
    for (_, split, name), lines in groups.items():
        scored, expected = _images(lines), listed[split, name]
        for extra, problem in ((scored - expected, "is not in"), (expected - scored, "is only in")):
            for patient in dict.fromkeys(image[0] for image in extra):
                yield f"{layout.records(run)}: {patient} {problem} the manifest of {split}/{name}"
