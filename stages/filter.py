"""Score a method that needs no training: the noisy input itself, or tuned NL-means."""

from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack, stacks_below
from quietscan.evaluation.evaluator import evaluate, leave_receipt
from quietscan.evaluation.filters import Filter, build_filter
from quietscan.pipeline import params, stage, studies
from quietscan.pipeline.provenance import environment


def main(study: str, run: str) -> None:
    layout = Layout.from_params(study)
    entry = params.read(studies.key(study, f"filters.{run}"), Filter)
    threads = params.read(f"scales.{layout.scale}.threads", int)
    validation = open_stack(layout.pairs("val", entry.data), entry.sigma)
    method, denoise = build_filter(run, entry, validation, threads)
    sets = stacks_below(layout.pairs("test"), sigma=entry.sigma)
    sets += [validation] if entry.model == "input" else []
    scored = evaluate(method, {params.read("seed", int): denoise}, sets, layout)
    leave_receipt(layout, run, "test", entry.data, {"evaluation": scored | environment()})


if __name__ == "__main__":
    stage.run(main)
