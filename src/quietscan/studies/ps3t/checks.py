"""The paper's numbers against one another, and against arithmetic."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from quietscan.report.claims.cross_checks import (
    ORDER,
    RMSE_RULE,
    CrossCheck,
    Found,
    apart,
    concluded,
    last_digit,
    lines_of,
    outcome,
    repeated,
    rmse_against_psnr,
)
from quietscan.report.claims.paper import Paper


def signed_rank_levels(pairs: int) -> dict[str, np.ndarray]:
    """Every two-sided p that so many pairs can give without ties, by way of computing it."""
    counts = np.ones(1)
    for rank in range(1, pairs + 1):
        counts = np.convolve(counts, [1, *[0] * (rank - 1), 1])
    middle = pairs * (pairs + 1) / 4
    below = middle - np.arange(int(middle) + 1)
    sd = math.sqrt(middle * (2 * pairs + 1) / 6)
    return {
        "the exact test": np.minimum(2 * counts.cumsum()[: len(below)] / 2**pairs, 1),
        "the normal approximation": 2 * norm.sf(below / sd),
        "that approximation with a continuity correction": 2 * norm.sf(abs(below - 0.5) / sd),
    }


def _attainable(printed: str, levels: np.ndarray) -> bool:
    if printed.startswith("<"):
        return bool(levels.min() < float(printed[1:]))
    # Zeros that pad a column are not taken for digits.
    return bool(abs(levels - float(printed)).min() <= last_digit(printed.rstrip("0")) / 2)


def _p_values(paper: Paper) -> Found:
    (pairs,) = {
        round(float(line["test"]))
        for line in lines_of(paper, 1)
        if line["key"] in ("head", "chest")
    }
    printed = [v for line in lines_of(paper, 5, 6, 7) for k, v in line.items() if k.endswith("_p")]
    ways = signed_rank_levels(pairs)
    missed = {way: [p for p in printed if not _attainable(p, ways[way])] for way in ways}
    counts = ", ".join(f"{len(printed) - len(ps)} by {way}" for way, ps in missed.items())
    none = sorted(set.intersection(*map(set, missed.values())))
    found = f"Of {len(printed)} p-values, {pairs} pairs without ties can give {counts}."
    found += f" None of these ways gives {', '.join(none)}; ties would allow more." * bool(none)
    way = min(missed, key=lambda way: len(missed[way]))
    sizes = [min(apart(float(p.lstrip("<")), each) for each in ways[way]) for p in missed[way]]
    finding = (
        f"A Wilcoxon test of {pairs} patients without ties can give only "
        f"{len(printed) - len(sizes)} of the {len(printed)} printed p-values."
    )
    return concluded(found, outcome(not sizes), finding, max(sizes, default=0))


def cross_checks(paper: Paper) -> Iterator[CrossCheck]:
    scores, ablations = lines_of(paper, 2, 3, 4), lines_of(paper, 8)
    curves = repeated(lines_of(paper, 9), lines_of(paper, 10), ["epoch", "key"], ["loss"])
    yield "loss-tables", "Tables 9 and 10", "PS³T has the same losses in both tables.", *curves
    same = repeated(scores, ablations, ["scored_on", "key"], ["ssim", "psnr", "rmse"])
    yield "full-model", "Tables 2–4 and 8", "PS³T has the same scores in these tables.", *same
    yield "rmse-psnr", "Tables 2–4 and 8", RMSE_RULE, *rmse_against_psnr(scores + ablations, False)
    check = "A Wilcoxon test over the test patients can give the printed p-values."
    yield "p-values", "Tables 5–7", check, *_p_values(paper)
    splits = lines_of(paper, 1)
    totals = [sum(float(s[k]) for k in ("train", "val", "test")) for s in splits]
    sums = [total == float(s["total"]) for total, s in zip(totals, splits, strict=True)]
    check, found = "The splits add up to the totals.", f"{sum(sums)} of {len(sums)} rows do."
    size = max(map(apart, totals, (float(s["total"]) for s in splits)))
    finding = "Table 1's splits do not add up to its totals."
    yield "splits", "Table 1", check, *concluded(found, outcome(all(sums)), finding, size)
    modules = ("no-transformer", "no-state-space")
    loss = {line["key"]: float(line["loss"]) for line in lines_of(paper, 10)}  # the last epoch's
    rmse = [[float(line["rmse"]) for line in ablations if line["key"] == key] for key in modules]
    wins = sum(a < b for a, b in zip(*rmse, strict=True))
    yield (
        "modules",
        "Tables 8 and 10",
        "The two single-module variants come in one order by RMSE and by final loss.",
        *concluded(
            f"The state-space module alone ends at a loss of {loss[modules[0]]:.4f}, and attention "
            f"alone at {loss[modules[1]]:.4f}. The first has the lower RMSE in {wins} of "
            f"{len(rmse[0])} anatomies. These are different measures, so they may disagree.",
            outcome(wins == len(rmse[0]) * (loss[modules[0]] < loss[modules[1]])),
            "RMSE and final loss put the two single-module variants in opposite orders.",
            ORDER,
        ),
    )
