"""One noise level of the OSSMDNet study as a section of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from quietscan.data.photo_sets import TITLES
from quietscan.report.blocks import per_unit
from quietscan.report.claims.comparability import caveat
from quietscan.report.published import beside, published_column, read_published
from quietscan.report.results import is_uneven, per_patient
from quietscan.report.table import Block, Cell, Column, Row, Section, with_best
from quietscan.studies.ossmdnet.runs import LABELS, Runs, ScoredSet, missing_images

CONVENTION = "8-bit RGB, range 255"
METRICS = [
    Column("psnr", "PSNR", "dB", 1, convention=CONVENTION),
    Column("ssim", "SSIM", "", 1, digits=4, convention=CONVENTION),
]
Published = Mapping[str, Mapping[str, Cell]]


def _of_set(metric: Column, name: str, title: str, role: str) -> Column:
    key, heading = f"{metric.key}_{name}", f"{title} {metric.name}"
    return replace(metric, key=key, name=heading, metric=metric.key, images=title, set=role)


def _cell(study: Runs, run: str, scored: ScoredSet, metric: Column) -> Cell:
    mean = study.scores(run, scored)[metric.key].mean(skipna=False)
    records = study.result(run).records
    records = records[(records["split"] == "test") & (records["set"] == scored.name)]
    seeds = records.groupby("seed")[metric.key].mean()
    return Cell(metric.number(mean), metric.number(seeds.std()) if len(seeds) > 1 else "")


def _ours(study: Runs, caption: str, runs: Sequence[str], sets: Sequence[ScoredSet]) -> Block:
    places = {_of_set(m, s.name, s.title, s.replaces): (s, m) for s in sets for m in METRICS}
    rows = [
        replace(
            study.row(run, sets),
            cells={column.key: _cell(study, run, *place) for column, place in places.items()},
        )
        for run in runs
    ]
    return Block(caption, [*places], with_best([*places], rows, second=True))


def _over_scenes(study: Runs, runs: Sequence[str], scored: ScoredSet) -> Block:
    """The means that the claims are judged on, where they are not those over images."""
    heads = [
        per_unit(_of_set(metric, scored.name, scored.title, scored.replaces), "scene")
        for metric in METRICS
    ]
    rows = []
    for run in runs:
        means = per_patient(study.scores(run, scored)).mean(skipna=False)
        cells = {head.key: Cell(head.number(means[head.metric])) for head in heads}
        rows.append(replace(study.row(run, [scored]), cells=cells))
    caption = f"{scored.title}, over scenes and not images, as in the verdicts."
    return Block(caption, heads, with_best(heads, rows, second=True))


def _published(number: int, sigma: float, names: Sequence[str]) -> tuple[list[Column], Published]:
    heads, lines = [], dict[str, dict[str, Cell]]()
    plain = [published_column(metric, "as published") for metric in METRICS]
    for name in names:
        found = read_published("ossmdnet", number, plain, scored_on=name, sigma=f"{sigma:g}")
        for metric, field in zip(METRICS, plain, strict=True) if found else ():
            head = published_column(_of_set(metric, name, TITLES[name], name), "as published")
            heads.append(head)
            for key, cells in found.items():
                lines.setdefault(key, {})[head.key] = cells[field.key]
    return heads, lines


def section(
    study: Runs, number: int, domain: str, sigma: float, runs: Sequence[str], roles: Sequence[str]
) -> Section:
    """The paper's numbers stand beside ours only where the images are the paper's set."""
    sets = [each for each in study.sets(domain) if each.replaces in roles]
    same = [each for each in sets if each.kind == "published"]
    blocks = []
    for each in same:
        heads, published = _published(number, sigma, [each.name])
        ours = _ours(study, f"{each.title}.", runs, [each])
        # Table 4 is one set of Table 5.
        text = caveat(study, 5 if number == 4 else number, scored_on=each.name, sigma=f"{sigma:g}")
        blocks.append(beside(ours, heads, published, text, lambda row: study.key(row.run)))
    if others := [each for each in sets if each not in same]:
        blocks.append(_ours(study, "Ours, on the images that the columns name.", runs, others))
    uneven = [each for each in sets if runs and is_uneven(study.scores(runs[0], each))]
    blocks += [_over_scenes(study, runs, each) for each in uneven]
    apart = [name for name in roles if name in TITLES and name not in [s.name for s in same]]
    heads, published = _published(number, sigma, apart)
    if published:
        caption = "Published numbers, as the paper prints them. They are of its own sets, and not "
        rows = [Row(key, LABELS[key], cells) for key, cells in published.items()]
        blocks.append(Block(caption + "comparable with ours.", heads, rows))
    absent = [name for name in apart if name not in [each.replaces for each in sets]]
    return Section(
        f"σ = {sigma:g}",
        " ".join([study.data(domain, sets), *map(missing_images, absent)]),
        blocks,
        {
            "trained_on": domain,
            "sigma": f"{sigma:g}",
            "data": "; ".join(dict.fromkeys(f"{each.origin} {each.kind}" for each in sets)),
        },
        [f"train/{domain}", *(f"test/{domain}/{each.name}" for each in sets)],
    )
