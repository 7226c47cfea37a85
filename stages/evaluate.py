"""Score one trained run, with each of its seeds."""

import json

from quietscan.data.layout import Layout
from quietscan.data.opening import stacks_below
from quietscan.evaluation.evaluator import evaluate, leave_receipt
from quietscan.evaluation.networks import denoiser, describe
from quietscan.files import digest
from quietscan.models.weights import load_model
from quietscan.ops.compute import computing
from quietscan.pipeline import stage
from quietscan.pipeline.jobs import Evaluation
from quietscan.pipeline.provenance import environment


def main(study: str, run: str) -> None:
    layout = Layout.from_params(study)
    job = Evaluation.load(layout.job(run, "evaluate"))
    weights = {seed: layout.weights(run, repeat) for repeat, seed in enumerate(job.seeds)}
    with computing(job.hardware) as compute:
        models = {seed: load_model(path) for seed, path in weights.items()}
        method = describe(run, models[job.seeds[0]], set(job.run.network))
        denoisers = {seed: denoiser(model, compute.device, seed) for seed, model in models.items()}
        sets = stacks_below(layout.pairs(job.run.score), sigma=job.run.sigma)
        scored = evaluate(method, denoisers, sets, layout) | environment() | compute.facts()
    scored |= {"weights": {str(seed): digest(path) for seed, path in weights.items()}}
    trained = json.loads((layout.run(run) / "training.json").read_bytes())
    facts = {"training": trained, "evaluation": scored | {"code": job.short_code}}
    leave_receipt(layout, run, job.run.score, job.run.data, facts)
    # Only now is it certain that the weights are recorded.
    for repeat in range(len(job.seeds)):
        layout.checkpoint(run, repeat).unlink(missing_ok=True)


if __name__ == "__main__":
    stage.run(main)
