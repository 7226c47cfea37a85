"""Score a method that was made elsewhere."""

import shutil

from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.exchange import Outputs
from quietscan.evaluation.networks import denoiser
from quietscan.evaluation.pace import Pace
from quietscan.ops.compute import computing
from quietscan.pipeline import outside, params, stage
from quietscan.pipeline.comparisons import read_outside
from quietscan.pipeline.headlines import announce
from quietscan.pipeline.jobs import load_job
from quietscan.pipeline.provenance import environment
from quietscan.pipeline.recipes import read_hardware


def main(name: str) -> None:
    entry, seed = read_outside(name), params.read("seed", int)
    layout = params.layout(entry.study)
    job, hardware = load_job(layout, f"outside@{name}"), read_hardware(layout.scale)
    opened = outside.open_method(layout, name)
    method, hashes = outside.describe(name, opened)
    with computing(hardware) as compute:
        machine, device = environment() | compute.facts(), compute.device
        identity = repr([job, hashes, machine["device"], machine["packages"]])
        denoise = opened.denoise if isinstance(opened, Outputs) else denoiser(opened, device, seed)
        sets, pace = outside.sets_of(layout, name), Pace.on(device.type, hardware.threads)
        scored = evaluate(method, {seed: denoise}, sets, layout, lambda *_: identity, pace)
    shutil.rmtree(layout.saved_scores(name))
    if isinstance(opened, Outputs):
        scored["seconds_per_image"] = None  # which would be the time to read a file
    facts = scored | machine | {"outside": hashes, "job": job.params, "code": job.code}
    announce(layout, name, name, entry.data, "outside", {"evaluation": facts})


if __name__ == "__main__":
    stage.run(main)
