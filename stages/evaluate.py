"""Score one trained run, with each of its seeds and folds."""

import json

from quietscan.data.folds import folds_of
from quietscan.data.opening import stacks_below
from quietscan.files import digest, write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.finished import Finished, key_of
from quietscan.pipeline.headlines import announce
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.recipes import read_run
from quietscan.pipeline.scoring import earlier_looks, hashes_of, score_run
from quietscan.pipeline.trainings import RUN_FACTS


def main(name: str) -> None:
    run = read_run(name)
    layout = params.layout(run.study)
    job, folds = load_job(layout, f"evaluate@{name}"), folds_of(layout.run(name))
    seeds = enumerate(job.params["seeds"])
    weights = {seed: [layout.weights(name, n, fold) for fold in folds] for n, seed in seeds}
    hashes, images = hashes_of(weights), layout.pairs(run.score)
    key = key_of(vars(job) | {"run": name, "weights": hashes, "images": digest(images)})
    finished = Finished(key, [layout.samples(name), layout.metrics(name), layout.records(name)])
    finished.discard_if_forced()
    with finished.making() as needed:
        if needed:
            made = {"job": job.without_seeds, "code": job.code}
            sets = stacks_below(images, sigma=run.sigma)
            scored = score_run(layout, name, weights, hashes, sets, made)
            write_json(layout.facts(name), {"evaluation": scored | made})
    facts = json.loads(layout.facts(name).read_bytes())
    facts["evaluation"] |= earlier_looks(layout, name, hashes)
    facts["training"] = json.loads((layout.run(name) / RUN_FACTS).read_bytes())
    announce(layout, name, name, run.data, f"{run.score}/{run.data}", facts)


if __name__ == "__main__":
    stage.run(main)
