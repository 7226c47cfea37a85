"""The reasons for one claim's verdicts, with each clause said once."""

from collections import defaultdict
from collections.abc import Sequence

from quietscan.report.claims.findings import Finding, sentence

IN_ITS_ROW = "it is provisional"


def rows(found: Sequence[Finding]) -> str:
    """Names for some rows of a claim: their metrics, and the test set if all share the external."""
    metrics = dict.fromkeys(each.quantity.rpartition(" in ")[2] for each in found)
    return ", ".join(metrics) + " on the external test set" * all(
        each.is_external for each in found
    )


def reasons(claim: Sequence[Finding]) -> list[str]:
    """Sentences. One that holds for only some of the claim's rows names them."""
    holders: dict[str, list[Finding]] = defaultdict(list)
    for finding in claim:
        first, *rest = finding.reason.split("; ")
        for clause in (first[:1].lower() + first[1:], *rest):
            if clause and not clause.startswith(IN_ITS_ROW):
                holders[clause].append(finding)
    clauses: dict[str, list[str]] = defaultdict(list)
    for clause, own in holders.items():
        apart = any(each.is_external for each in claim) and not any(f.is_external for f in own)
        named = rows(own) + " on the paper's test set" * apart
        clauses["" if len(own) == len(claim) else f"{named}: "].append(clause)
    return [sentence(named + "; ".join(own)) + "." for named, own in clauses.items()]
