"""Published numbers against other published numbers, and against arithmetic."""

import csv
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import norm

from quietscan.report.claims.paper import Paper
from quietscan.report.published import FOLDER

AGREES, ROUNDING, DIFFERS = "agrees", "within rounding", "differs"
Line = dict[str, str]
Lines = Iterator[tuple[str, str, str, str, str]]  # id, where, check, found, outcome


def last_digit(printed: str) -> float:
    return 10.0 ** -len(printed.partition(".")[2])


def _table(paper: Paper, *numbers: int) -> list[Line]:
    lines: list[Line] = []
    for number in numbers:
        path = FOLDER / paper.study / f"table{number}.csv"
        with path.open(encoding="utf-8", newline="") as file:
            lines += [{"table": str(number), **line} for line in csv.DictReader(file)]
    return lines


def _outcome(agrees: bool) -> str:
    return AGREES if agrees else DIFFERS


def _span(values: Sequence[float], digits: int) -> str:
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def _repeated(
    first: list[Line], second: list[Line], on: Sequence[str], fields: Sequence[str]
) -> tuple[str, str]:
    """The cells of lines that both lists hold, by the fields `on`."""
    cells = [
        (a, b, field)
        for a in first
        for b in second
        if all(a[key] == b[key] for key in on)
        for field in fields
    ]
    unlike = [
        f"{on[0]} {a[on[0]]}, {field} {a[field]} in Table {a['table']} and {b[field]} in "
        f"Table {b['table']}"
        for a, b, field in cells
        if a[field] != b[field]
    ]
    if not unlike:
        return f"All {len(cells)} repeated cells are the same.", AGREES
    listed = "; ".join(unlike[:3] + ["and so on"] * (len(unlike) > 3)).replace("scored_on ", "")
    return f"{len(unlike)} of {len(cells)} repeated cells differ. For {listed}.", DIFFERS


def _rmse_against_psnr(lines: list[Line], percent: bool) -> tuple[str, str]:
    """A mean of RMSEs exceeds the RMSE of the mean PSNR: by 11% at a deviation of 4 dB."""
    scale = 100 if percent else 1
    ratios = [float(line["rmse"]) / scale * 10 ** (float(line["psnr"]) / 20) for line in lines]
    found = (
        f"In {len(lines)} rows, the RMSE is {_span(ratios, 2)} times the one that the PSNR gives."
    )
    return found, _outcome(all(0.8 < ratio < 1.25 for ratio in ratios))


_RMSE = "On one range, RMSE is about 10^(−PSNR/20) of it."


def denomamba(paper: Paper) -> Lines:
    lines, spread = _table(paper, *range(1, 8)), _table(paper, 1, 2, 3, 4)
    yield "rmse-psnr", "Tables 1–7", _RMSE, *_rmse_against_psnr(lines, percent=True)
    implied = [100 * math.log(10) / 20 * float(line["psnr_sd"]) for line in spread]
    printed = [100 * float(line["rmse_sd"]) / float(line["rmse"]) for line in spread]
    yield (
        "rmse-spread",
        "Tables 1–4",
        "A deviation of 1 dB in PSNR is one of about 12% in RMSE.",
        f"The PSNRs' deviations give {_span(implied, 0)}% of the mean RMSE, and the printed ones "
        f"are {_span(printed, 0)}%.",
        _outcome(all(0.5 < a / b < 2 for a, b in zip(implied, printed, strict=True))),
    )
    middle = ("denomamba", "stages-4", "width-48", "depth-2")
    first, *others = (line for line in _table(paper, 5, 6, 7) if line["key"] in middle)
    found = _repeated([first], others, ["scored_on"], ["psnr", "ssim", "rmse"])
    yield "full-model", "Tables 5–7", "The whole model has one score in all ablations.", *found
    columns = [name for name in _table(paper, 6)[0] if name in (*paper.metrics, "parameters")]
    yield (
        "parameter-counts",
        "5.3, Table 6",
        "The text says that the table lists each variant's parameter count.",
        f"Its columns are {', '.join(map(str.upper, columns))}.",
        _outcome("parameters" in columns),
    )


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


def _p_values(paper: Paper) -> tuple[str, str]:
    (pairs,) = {int(line["test"]) for line in _table(paper, 1) if line["key"] in ("head", "chest")}
    printed = [v for line in _table(paper, 5, 6, 7) for k, v in line.items() if k.endswith("_p")]
    missed = {
        way: [p for p in printed if not _attainable(p, levels)]
        for way, levels in signed_rank_levels(pairs).items()
    }
    counts = ", ".join(f"{len(printed) - len(ps)} by {way}" for way, ps in missed.items())
    none = sorted(set.intersection(*map(set, missed.values())))
    found = f"Of {len(printed)} p-values, {pairs} pairs without ties can give {counts}."
    found += f" None of these ways gives {', '.join(none)}; ties would allow more." * bool(none)
    return found, _outcome(not all(missed.values()))


def ps3t(paper: Paper) -> Lines:
    scores, ablations = _table(paper, 2, 3, 4), _table(paper, 8)
    curves = _repeated(_table(paper, 9), _table(paper, 10), ["epoch", "key"], ["loss"])
    yield "loss-tables", "Tables 9 and 10", "PS³T has the same losses in both tables.", *curves
    same = _repeated(scores, ablations, ["scored_on", "key"], ["ssim", "psnr", "rmse"])
    yield "full-model", "Tables 2–4 and 8", "PS³T has the same scores in these tables.", *same
    yield "rmse-psnr", "Tables 2–4 and 8", _RMSE, *_rmse_against_psnr(scores + ablations, False)
    check = "A Wilcoxon test over the test patients can give the printed p-values."
    yield "p-values", "Tables 5–7", check, *_p_values(paper)
    splits = _table(paper, 1)
    sums = [sum(int(s[k]) for k in ("train", "val", "test")) == int(s["total"]) for s in splits]
    check, found = "The splits add up to the totals.", f"{sum(sums)} of {len(sums)} rows do."
    yield "splits", "Table 1", check, found, _outcome(all(sums))
    modules = ("no-transformer", "no-state-space")
    loss = {line["key"]: float(line["loss"]) for line in _table(paper, 10)}  # the last epoch's
    rmse = [[float(line["rmse"]) for line in ablations if line["key"] == key] for key in modules]
    wins = sum(a < b for a, b in zip(*rmse, strict=True))
    yield (
        "modules",
        "Tables 8 and 10",
        "The two single-module variants come in one order by RMSE and by final loss.",
        f"The state-space module alone ends at a loss of {loss[modules[0]]:.4f}, and attention "
        f"alone at {loss[modules[1]]:.4f}. The first has the lower RMSE in {wins} of "
        f"{len(rmse[0])} anatomies. These are different measures, so they may disagree.",
        _outcome(wins == len(rmse[0]) * (loss[modules[0]] < loss[modules[1]])),
    )


def _kappa(paper: Paper) -> tuple[str, str]:
    """κ = (accuracy − chance) / (1 − chance), and chance moves by no more than the error rate."""
    lines = [line for line in _table(paper, 3) if float(line["kappa"]) < 100]
    errors = np.array([1 - float(line["accuracy"]) / 100 for line in lines])
    chance = 1 - errors / [1 - float(line["kappa"]) / 100 for line in lines]
    listed = ", ".join(f"{line['label']} {c:.2f}" for line, c in zip(lines, chance, strict=True))
    found = (
        f"Taken as agreement with the clean image's map, the rows give: {listed}. The paper calls "
        "its scores normalised, and ratios to another baseline need not fit."
    )
    return found, _outcome(max(chance - errors) <= min(chance + errors))


def ossmdnet(paper: Paper) -> Lines:
    on, fields = ["scored_on", "sigma", "key"], ["psnr", "ssim"]
    for first, second in ((1, 4), (1, 5), (4, 5)):
        found = _repeated(_table(paper, first), _table(paper, second), on, fields)
        check = "A network has the same scores in both tables."
        yield f"tables-{first}-{second}", f"Tables {first} and {second}", check, *found
    (claim,) = (claim for claim in paper.claims if claim.id == "headline")
    panels = paper.matching(["natural/*", "remote/*"])
    parts, fits = [], []
    for metric, stated in claim.stated.items():
        cells = [paper.cells(panel, metric) for panel in panels]
        gains = [float(each[claim.of]) - float(each[claim.over[0]]) for each in cells]
        digits, mean = paper.metrics[metric].digits, float(np.mean(gains))
        parts.append(
            f"In {metric.upper()} the abstract has {stated}; the {len(gains)} settings give "
            f"{_span(gains, digits)}, with a mean of {mean:.{digits}f}."
        )
        fits.append(abs(mean - float(stated)) <= 1.5 * last_digit(stated))
    check = "The abstract gives one gain over MambaIR for several data sets."
    yield "headline-mean", "Abstract, Tables 1 and 2", check, " ".join(parts), _outcome(all(fits))
    check = "Accuracy and kappa give each row about the same chance agreement."
    yield "kappa", "Table 3", check, *_kappa(paper)
    variants = _table(paper, 4)
    local = [line["label"] for line in variants if line["local"] != variants[0]["local"]]
    flat = [line["label"] for line in variants if not re.search("[2-9]", line["stacks"])]
    yield (
        "variant-names",
        "4.6, Table 4",
        "The text calls the variant without the local block v4, and the one without stacking v5.",
        f"In the table they are {' and '.join([*local, *flat])}.",
        _outcome([*local, *flat] == ["OSSMDNet-v4", "OSSMDNet-v5"]),
    )


CROSS_CHECKS = {"denomamba": denomamba, "ps3t": ps3t, "ossmdnet": ossmdnet}
