"""The work that chosen claims need: which runs are trained and scored, and by which stages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from quietscan.arguments import require_known
from quietscan.data.layout import EXTERNAL
from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.comparisons import rows_of
from quietscan.pipeline.external import read_external
from quietscan.report.claims.paper import HEADLINE
from quietscan.report.claims.reading import read_paper
from quietscan.report.claims.statements import Statement, statements


@dataclass(frozen=True)
class Work:
    """Keys of `runs` and `filters`. The `external` runs are scored on that test set too."""

    runs: Sequence[str]
    filters: Sequence[str]
    external: Sequence[str]

    @property
    def stages(self) -> list[str]:
        """Those that the rest lead up to."""
        kinds = {"filter": self.filters, "evaluate": self.runs, "evaluate-external": self.external}
        return [f"{kind}@{key}" for kind, keys in kinds.items() for key in keys]


def all_statements(studies: Iterable[str]) -> list[Statement]:
    return [each for study in studies for each in statements(read_paper(study))]


def _names(statement: Statement) -> set[str]:
    ids = {statement.claim.id, statement.id, *[HEADLINE] * statement.is_headline}
    return {*ids, *(f"{statement.paper.study}/{name}" for name in ids)}


def chosen(names: Iterable[str], studies: Iterable[str] = ()) -> list[Statement]:
    """`names` are claims' ids or `headline`, perhaps after `<study>/`, and perhaps with commas."""
    known = all_statements(studies or params.read("studies", list[str]))
    choices = sorted({name for each in known for name in _names(each)})
    words = {w.removesuffix(f".{EXTERNAL}") for w in re.findall(r"[^,\s]+", " ".join(names))}
    for word in sorted(words.difference(choices)) if words else [""]:
        close = "".join(f"did you mean {name!r}? " for name in get_close_matches(word, choices, 1))
        raise QuietscanError(
            f"no claim is called {word!r}: {close}Give `{HEADLINE}`, or ids that "
            "`quietscan plan --scale paper` lists"
        )
    return [each for each in known if _names(each) & words]


def on_external(statement: Statement) -> Statement | None:
    settings = read_external()
    return statement.on_external(vars(settings) if settings.study == statement.paper.study else {})


def work_for(claims: Iterable[Statement]) -> Work:
    """With the noisy input of each run, which the tables start from."""
    runs, filters = params.document()["runs"], params.document()["filters"]
    named, external = set(), set()
    for statement in (each for each in claims if not each.untestable):
        named |= {(statement.paper.study, run) for run in statement.runs()}
        external |= {*statement.runs()} if on_external(statement) else set()
    wanted = {key: run for key, run in runs.items() if (run["study"], key) in named}

    def serves(entry: dict, run: dict) -> bool:
        same_noise = (entry["study"], entry.get("sigma")) == (run["study"], run.get("sigma"))
        return entry["model"] == "input" and same_noise and entry["score"] in (run["score"], "test")

    inputs = [
        key
        for key, entry in filters.items()
        if (entry["study"], entry["name"]) in named
        or any(serves(entry, r) for r in wanted.values())
    ]
    return Work([*wanted], inputs, [key for key in wanted if key in external])


def all_work(studies: Sequence[str]) -> Work:
    runs, filters = (
        [key for key, entry in params.document()[section].items() if entry["study"] in studies]
        for section in ("runs", "filters")
    )
    return Work(runs, filters, [key for key in runs if key in read_external().runs])


def comparison_work(name: str) -> Work:
    require_known([name], params.read("comparisons", dict), "comparison")
    keys = [row.run for row in rows_of(name)]
    runs, filters = ([k for k in keys if k in params.read(s, dict)] for s in ("runs", "filters"))
    return Work(runs, filters, [])


def unlisted(statement: Statement) -> list[str]:
    """The runs that it compares, and that params.yaml lacks."""
    study = statement.paper.study
    listed = params.entries("runs", study) | params.entries("filters", study)
    return [run for run in statement.runs() if run not in listed]


def stages_for(names: list[str]) -> list[str]:
    """The stages to ask DVC or Snakemake for."""
    claims = chosen(names)
    if all(each.untestable for each in claims):
        raise QuietscanError(f"no run can test {claims[0].claim.id}: {claims[0].untestable}")
    for each in (each for each in claims if not each.untestable):
        for run in unlisted(each):
            raise QuietscanError(f"{each.claim.id} needs the run {run}, which {params.FILE} lacks")
    return work_for(claims).stages
