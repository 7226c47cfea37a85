"""Reading claims.yaml, so that a slip is named with its line."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from pathlib import Path
from string import Template
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.errors import QuietscanError, nearest
from quietscan.report.claims.paper import HEADLINE, Panel, Paper
from quietscan.report.published_files import FOLDER, read_text

Slip = tuple[Sequence[Any], str]  # the keys that lead to it, and what is wrong


def _entries(node: Any) -> Iterator[tuple[Any, Any]]:
    """A mapping's own keys and values, then those that `<<` merges in."""
    if isinstance(node, MappingNode):
        yield from node.value
        for key, value in node.value:
            yield from _entries(value) if key.value == "<<" else ()


def _repeated(node: Any) -> Iterator[Any]:
    """The keys that a mapping has twice. ruamel lets them pass in one that uses `<<`."""
    if isinstance(node, SequenceNode):
        for item in node.value:
            yield from _repeated(item)
    elif isinstance(node, MappingNode):
        for n, (key, value) in enumerate(node.value):
            yield from [key] * any(key.value == earlier.value for earlier, _ in node.value[:n])
            yield from _repeated(value)


def _line(node: Any, keys: Sequence[Any]) -> int:
    """Of the last of `keys` that is written out. A panel's name may have come from `each`."""
    line = 0
    for key in keys:
        if isinstance(node, SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line = node.start_mark.line
            continue
        for name, value in _entries(node):
            if matching([str(key)], Template.pattern.sub("*", str(name.value))):
                node, line = value, name.start_mark.line
                break
    return line + 1


def _unknown(keys: Sequence[Any], what: str, names: Any, known: Any) -> Iterator[Slip]:
    for name in names:
        if not (matching(known, name) if what == "panel" else name in known):
            yield (*keys, name), f"unknown {what} {name!r}: {nearest(name, known)}"


def _table(paper: Paper, panel: Panel) -> Path:
    return FOLDER / paper.study / f"table{panel.table}.csv"


def _slips(paper: Paper) -> Iterator[Slip]:
    """Names that lead nowhere. Only the first slip is asked for, so each may rely on the last."""
    for name, panel in paper.panels.items():
        yield from _unknown(("panels", name, "data"), "data set", [panel.data], CATALOGUE)
        yield from _unknown(("panels", name, "trained_on"), "data set", panel.trained_on, CATALOGUE)
        if not paper.lines(panel):
            yield ("panels", name, "where"), f"no line of {_table(paper, panel)} has {panel.where}"
    yield from _unknown(("headline",), "claim", paper.headline, [c.id for c in paper.claims])
    for n, claim in enumerate(paper.claims):
        if claim.id == HEADLINE or not re.fullmatch(r"[A-Za-z0-9][\w-]*", claim.id, re.ASCII):
            advice = f"give it letters, digits, - and _ only, and not {HEADLINE!r}"
            yield ("claims", n, "id"), f"{claim.id!r} cannot be a claim's id: {advice}"
        if claim.id in [earlier.id for earlier in paper.claims[:n]]:
            yield ("claims", n, "id"), f"an earlier claim is called {claim.id!r} too: rename one"
        for field in ("panels", "minus"):
            yield from _unknown(("claims", n, field), "panel", getattr(claim, field), paper.panels)
        for field in ("metrics", "stated"):
            names = getattr(claim, field)
            yield from _unknown(("claims", n, field), "metric", names, paper.metrics)
        for panel in paper.matching([*claim.panels, *claim.minus]):
            keys, what = (
                [line["key"] for line in paper.lines(panel)],
                f"key of {_table(paper, panel)},",
            )
            yield from _unknown(("claims", n, "of"), what, [claim.of], keys)
            yield from _unknown(("claims", n, "over"), what, claim.over, keys)


def _invalid(error: ValidationError) -> Slip:
    fault = error.errors()[0]
    message = fault["msg"].removeprefix("Value error, ")
    unknown = re.findall(r"^unknown key '(.*?)'", message)
    return (*fault["loc"], *unknown), f"{'.'.join(map(str, fault['loc']))}: {message}".lstrip(": ")


def read_paper(study: str) -> Paper:
    path = FOLDER / study / "claims.yaml"
    text = read_text(path)
    try:
        document, tree = YAML(typ="safe", pure=True).load(text), YAML(pure=True).compose(text)
    except MarkedYAMLError as error:
        mark, context = error.problem_mark, error.context_mark
        since = f", in what starts at line {context.line + 1}" if context else ""
        raise QuietscanError(
            f"{path}:{mark.line + 1}: is not valid YAML: {error.problem}{since}"
        ) from None
    except ReaderError as error:
        line = text[: error.position].count("\n") + 1
        raise QuietscanError(f"{path}:{line}: has a control character: save it as UTF-8") from None
    for key in _repeated(tree):
        raise QuietscanError(f"{path}:{key.start_mark.line + 1}: duplicate key {key.value!r}")
    try:
        paper = Paper.model_validate(
            document | {"study": study} if isinstance(document, dict) else document
        )
        slip = next(_slips(paper), None)
    except ValidationError as error:
        slip = _invalid(error)
    if slip:
        raise QuietscanError(f"{path}:{_line(tree, slip[0])}: {slip[1]}")
    return paper
