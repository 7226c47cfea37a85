"""Score one trained run, with each of its seeds."""

import json

from quietscan.data.opening import stacks_below
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.networks import denoiser, describe
from quietscan.evaluation.pace import Pace
from quietscan.files import digest, write_json
from quietscan.models.weights import load_model
from quietscan.ops.compute import computing
from quietscan.pipeline import params, stage
from quietscan.pipeline.finished import Finished, key_of
from quietscan.pipeline.headlines import announce
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware, read_run
from quietscan.pipeline.trainings import RUN_FACTS


def main(name: str) -> None:
    run = read_run(name)
    layout = params.layout(run.study)
    job, hardware = load_job(layout, f"evaluate@{name}"), read_hardware(layout.scale)
    files = {seed: layout.weights(name, n) for n, seed in enumerate(job.params["seeds"])}
    inputs = {"weights": {str(seed): digest(f) for seed, f in files.items()}, "code": job.code}
    key = key_of(inputs | job.params | {"run": name, "images": digest(layout.pairs(run.score))})
    outputs = [layout.samples(name), layout.metrics(name), layout.records(name)]
    finished = Finished(key, outputs)
    finished.discard_if_forced()
    with finished.making() as needed, computing(hardware) as compute:
        if needed:
            models = {seed: load_model(file) for seed, file in files.items()}
            method = describe(name, models[min(models)], set(run.network))
            denoisers = {seed: denoiser(m, compute.device, seed) for seed, m in models.items()}
            sets = stacks_below(layout.pairs(run.score), sigma=run.sigma)
            machine = environment() | compute.facts()
            identity = repr([key, machine["device"], machine["packages"]])
            pace = Pace.on(compute.device.type, hardware.threads)
            scored = evaluate(method, denoisers, sets, layout, identity, pace)
            write_json(
                layout.facts(name), {"evaluation": scored | machine | compute.facts() | inputs}
            )
    facts = json.loads(layout.facts(name).read_bytes())
    facts["training"] = json.loads((layout.run(name) / RUN_FACTS).read_bytes())
    announce(layout, name, run.score, run.data, facts)


if __name__ == "__main__":
    stage.run(main)
