"""Score a trained run on the external test set too, with each seed of its first fold."""

import json

from quietscan.data.layout import EXTERNAL
from quietscan.data.stack import Stack
from quietscan.files import write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.external import read_external


def main(name: str) -> None:
    home = params.layout(read_external().study)
    pairs, facts = Stack(home.external.pairs("test", EXTERNAL)), {}
    if len(pairs) and name in params.read("runs", dict):
        # Only then is PyTorch waited for.
        from quietscan.pipeline.scoring import hashes_of, score_run

        own = json.loads(home.facts(name).read_bytes())
        seeds = enumerate(own["training"]["job"]["seeds"])
        weights = {seed: [home.weights(name, repeat)] for repeat, seed in seeds}
        made = {key: own["evaluation"][key] for key in ("job", "code")}
        scored = score_run(home.external, name, weights, hashes_of(weights), [pairs], made)
        facts = {"evaluation": scored | made}
    write_json(home.external.facts(name), facts)


if __name__ == "__main__":
    stage.run(main)
