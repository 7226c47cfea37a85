"""Score a method that needs no training: the noisy input itself, or tuned NL-means."""

from quietscan.data.opening import open_stack, stacks_below
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.filters import Filter, build_filter
from quietscan.pipeline import params, stage
from quietscan.pipeline.headlines import announce
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.provenance import environment


def main(key: str) -> None:
    listed = params.read(f"filters.{key}", dict)
    layout, name, entry = params.layout(listed.pop("study")), listed.pop("name"), Filter(**listed)
    threads = params.read(f"scales.{layout.scale}.threads", int)
    validation = open_stack(layout.pairs("val", entry.data), entry.sigma)
    method, denoise = build_filter(name, entry, validation, threads)
    sets = stacks_below(layout.pairs("test"), sigma=entry.sigma)
    sets += [validation] if entry.model == "input" else []
    machine, job = environment(), load_job(layout, f"filter@{key}")
    identity = repr([job, method, machine["device"], machine["packages"]])
    scored = evaluate(method, {params.read("seed", int): denoise}, sets, layout, identity)
    announce(layout, name, "test", entry.data, {"evaluation": scored | machine})


if __name__ == "__main__":
    stage.run(main)
