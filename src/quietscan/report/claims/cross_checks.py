"""Ways to check published numbers against one another, and against arithmetic."""

from collections.abc import Sequence
from typing import NamedTuple

from quietscan.report.claims.paper import Paper
from quietscan.report.published_files import Line, read_table

AGREES, ROUNDING, DIFFERS = "agrees", "within rounding", "differs"
# What is amiss. Only a number has a size. REVERSED and TIE are of a lead that the text claims.
NUMBER, REVERSED, TIE, ORDER, WORDING = "number", "reversed", "tie", "order", "wording"
CrossCheck = tuple[str, ...]  # id, where, the rule that should hold, and a `Found`


class Found(NamedTuple):
    """The evidence, the outcome and, for one that does not agree, the finding in a sentence.

    `size` is how far `apart` two numbers are that should be equal.
    """

    found: str
    outcome: str
    finding: str = ""
    size: str = ""
    kind: str = ""


def concluded(found: str, outcome: str, finding: str, size: float | str = WORDING) -> Found:
    """A finding that has no `size` gives its kind instead."""
    if outcome == AGREES:
        return Found(found, outcome)
    if isinstance(size, str):
        return Found(found, outcome, finding, kind=size)
    return Found(found, outcome, finding, f"{size:.3g}", NUMBER)


def apart(one: float, other: float) -> float:
    """The difference as a share of the smaller: 9 for a tenfold error."""
    return abs(one - other) / (min(abs(one), abs(other)) or 1)


def last_digit(printed: str) -> float:
    return 10.0 ** -len(printed.partition(".")[2])


def lines_of(paper: Paper, *numbers: int) -> list[Line]:
    return [line for number in numbers for line in read_table(paper.study, number)]


def outcome(agrees: bool) -> str:
    return AGREES if agrees else DIFFERS


def span(values: Sequence[float], digits: int) -> str:
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def repeated(
    first: list[Line], second: list[Line], on: Sequence[str], fields: Sequence[str]
) -> Found:
    """The cells of lines that both lists hold, by the fields `on`."""
    cells = [
        (a, b, field)
        for a in first
        for b in second
        if all(a[key] == b[key] for key in on)
        for field in fields
    ]
    unlike = [
        (a, b, field)
        for a, b, field in cells
        if float(a[field]) != float(b[field])  # a spreadsheet drops final zeros
    ]
    if not unlike:
        return Found(f"All {len(cells)} repeated cells are the same.", AGREES)
    texts = [
        f"{on[0]} {a[on[0]]}, {field} {a[field]} in Table {a.table} and {b[field]} in "
        f"Table {b.table}"
        for a, b, field in unlike
    ]
    listed = "; ".join(texts[:3] + ["and so on"] * (len(unlike) > 3)).replace("scored_on ", "")
    sizes = [apart(float(a[field]), float(b[field])) for a, b, field in unlike]
    a, b, field = unlike[sizes.index(max(sizes))]
    return concluded(
        f"{len(unlike)} of {len(cells)} repeated cells differ. For {listed}.",
        DIFFERS,
        f"Tables {a.table} and {b.table} disagree in {len(unlike)} of the {len(cells)} cells that "
        f"they share: {a[field]} against {b[field]}{' at worst' * (len(unlike) > 1)}.",
        max(sizes),
    )


def rmse_against_psnr(lines: list[Line], percent: bool) -> Found:
    """A mean of RMSEs exceeds the RMSE of the mean PSNR: by 11% at a deviation of 4 dB."""
    scale = 100 if percent else 1
    ratios = [float(line["rmse"]) / scale * 10 ** (float(line["psnr"]) / 20) for line in lines]
    found = (
        f"In {len(lines)} rows, the RMSE is {span(ratios, 2)} times the one that the PSNR gives."
    )
    return concluded(
        found,
        outcome(all(0.8 < ratio < 1.25 for ratio in ratios)),
        f"The printed RMSEs are {span(ratios, 1)} times those that the PSNRs imply.",
        max(apart(ratio, 1) for ratio in ratios),
    )


RMSE_RULE = "On one range, RMSE is about 10^(−PSNR/20) of it."
