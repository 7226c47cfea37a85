"""Score a method that needs no training: the noisy input itself, NL-means or BM3D."""

import shutil

from quietscan.data.opening import stacks_below
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.filters import Filter, build_filter
from quietscan.pipeline import params, stage
from quietscan.pipeline.headlines import announce
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.provenance import environment


def main(key: str) -> None:
    listed = params.read(f"filters.{key}", dict)
    listed.pop("comparison", None)
    layout, name, entry = params.layout(listed.pop("study")), listed.pop("name"), Filter(**listed)
    threads = params.read(f"scales.{layout.scale}.threads", int)
    validation = stacks_below(layout.pairs("val", entry.data), sigma=entry.sigma)
    method, denoise = build_filter(name, entry, validation, threads)
    sets = stacks_below(layout.pairs(entry.score), sigma=entry.sigma)
    sets += validation if entry.model == "input" else []
    machine, job = environment(), load_job(layout, f"filter@{key}")
    identity = repr([job, method, machine["device"], machine["packages"]])
    denoisers = {params.read("seed", int): denoise}
    scored = evaluate(method, denoisers, sets, layout, lambda *_: identity)
    shutil.rmtree(layout.saved_scores(name))
    facts = scored | machine | {"job": job.params, "code": job.code}
    announce(layout, key, name, entry.data, f"{entry.score}/{entry.data}", {"evaluation": facts})


if __name__ == "__main__":
    stage.run(main)
