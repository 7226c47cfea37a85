"""The table of `quietscan sources`: which addresses of a scale's data sets answer from here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from quietscan.arguments import require_known
from quietscan.data.layout import Layout
from quietscan.data.sources import hub
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import Part
from quietscan.data.sources.probing import TIMEOUT_S, ask_all, probe
from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import peek
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import need_of
from quietscan.training.objectives.perceptual_files import WEIGHTS

Question = tuple[str, str, str, Callable[[], None]]  # set, address, what is asked for there, how


@dataclass(frozen=True)
class Check:
    """`stuck` names the sets of which no address works."""

    text: str
    stuck: list[str]


def _sample(parts: list[Part]) -> list[Part]:
    """The first and the last stand for a set's many files, and show both images and projections."""
    return [*dict.fromkeys([parts[0], parts[-1]])]


def _perceptual(address: str) -> None:
    source = Source(timeout_s=TIMEOUT_S)
    peek(hub.find(address, WEIGHTS, source), source)


def _questions(layout: Layout, names: list[str]) -> Iterator[Question]:
    for name in names:
        need = need_of(layout, name)
        if not (need.source and need.parts):
            continue
        for part in _sample(need.parts):
            for copy in part.copies:
                what = copy.address.file or part.name
                yield name, copy.address.url, what, partial(probe, part, copy, need.source)
    if repository := params.read(f"scales.{layout.scale}.perceptual", str | None):
        yield (
            "perceptual",
            f"hf://{repository}",
            WEIGHTS,
            partial(_perceptual, f"hf://{repository}"),
        )


def _not_asked(layout: Layout, name: str) -> str:
    need = need_of(layout, name)
    if need.given:
        return f"given in {need.section}.{need.key}"
    entry = CATALOGUE[name]
    return f"on request, at {entry.addresses[0].url}" if entry.route == "gated" else "not needed"


def check(scale: str) -> Check:
    require_known([scale], params.read("scales", dict), "scale")
    layout, names = Layout(scale), [*params.read(f"scales.{scale}.sources", dict[str, Source])]
    require_known(names, CATALOGUE, "source")
    questions = [*_questions(layout, names)]
    faults: dict[str, dict[str, str]] = {name: {} for name in names}  # by set and address
    answers = ask_all([question for *_, question in questions])
    for (name, address, what, _), fault in zip(questions, answers, strict=True):
        own = faults.setdefault(name, {})
        own[address] = own.get(address) or (fault and f"{what}: {fault}")
    rows = [("Set", "State", "Address")]
    for name, own in faults.items():
        for address, fault in own.items():
            rows.append((name, "FAILS", address) if fault else (name, "works", address))
            rows += [("", "", fault)] if fault else []
        rows += [] if own else [(name, "-", _not_asked(layout, name))]
    width = max(len(row[0]) for row in rows)
    lines = [f"{name:{width}}  {state:5}  {rest}" for name, state, rest in rows]
    stuck = [name for name, own in faults.items() if own and all(own.values())]
    verdict = "Everything that this scale downloads has an address that works."
    if stuck:
        verdict = f"No address works for {', '.join(stuck)}. docs/data.md says what to do."
    return Check("\n".join([*lines, "", verdict]), stuck)
