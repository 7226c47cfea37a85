"""A project folder with constructed results, whose right answers are known."""

import copy
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.pipeline.studies import open_study

ROOT = Path(__file__).parents[2]
# Each set's (origin, source, patients); a patient has SLICES slices.
MAIN = [("real", "LIDC-IDRI-0001", 1), ("synthetic", "phantoms", 14)]
SLICES = 2
PARAMS = YAML(typ="safe").load(ROOT / "params.yaml")


class Project:
    """Writes into the current folder. A run scores its `gain` dB above the input, give or take."""

    def __init__(self, scale="demo", main=MAIN, piglet=(("synthetic", "phantoms", 2),)):
        self.layout = Layout(scale, study="denomamba")
        self.sets = {"main-25": main, "main-10": main, "piglet-10": piglet}
        self.params = copy.deepcopy(PARAMS) | {"scale": scale, "filters": {}, "runs": {}}
        self.image = np.random.default_rng(0).normal(0, 100, (24, 32)).astype(np.float32)
        shutil.copytree(ROOT / "data/published", "data/published", dirs_exist_ok=True)
        self.add("input", 0, model="input", data=None)

    def add(self, run, gain, model="redcnn", data="main-25", score="test", seeds=(0,), **facts):
        """`gain` is a number, or a function of (set, origin, seed). Without `data`, a filter."""
        if data:
            scored = "val/main-25" if score == "val" else score
            entry = PARAMS["runs"].get(run, {}) | {"model": model, "data": data, "score": scored}
            self.params["runs"][run] = entry | {"study": "denomamba"}
        else:
            tuned_on = "main-10" if run.endswith("-10") else "main-25"
            self.params["filters"][run] = {"study": "denomamba", "model": model, "data": tuned_on}
        self.save_params()
        places = [("test", name) for name in self.sets] if score == "test" else []
        places += [("val", "main-25")] if score == "val" or run == "input" else []
        random = np.random.default_rng(zlib.crc32(run.encode()))
        lines = []
        for seed in seeds:
            for split, name in places:
                for origin, source, patients in self.sets[name]:
                    mean = gain(name, origin, seed) if callable(gain) else gain
                    mean += (30 if origin == "real" else 35) - 4 * name.endswith("10")
                    for i in range(patients * SLICES):
                        psnr = round(mean + 0.3 * (i % 5) + random.normal(0, 0.05), 5)
                        where = [seed, split, name, origin, source, "chest", f"{i // SLICES:03}", i]
                        error = round(10 ** (-psnr / 20), 7)
                        paper, bench = (
                            [psnr, 1 - error, error],
                            [psnr - 5, 1 - 2 * error, 2e3 * error],
                        )
                        lines.append([*where, *paper, *bench, psnr - 10, 1 - 3 * error])
        columns = "seed split set origin source anatomy patient slice psnr ssim rmse"
        columns += " psnr_bench ssim_bench rmse_hu psnr_soft ssim_soft"
        self.layout.metrics(run).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(lines, columns=columns.split()).to_csv(self.layout.records(run), index=False)
        known = {"format": 1, "run": run, "model": model, "trained_on": data, "parameters": 1234}
        known |= {"paper_size": False, "steps": 10 if data else 0, "notes": [], "seeds": {}}
        self.layout.metrics(run).write_text(json.dumps(known | facts))
        self.layout.samples(run).mkdir(parents=True, exist_ok=True)
        timing = {"seconds_per_image": 0.0456, "device": "Test CPU 9"}
        self.layout.facts(run).write_text(json.dumps({"evaluation": timing}))
        self.samples(run, self.image + random.normal(0, 20, self.image.shape))

    def samples(self, run, image):
        folder = self.layout.samples(run)
        folder.mkdir(parents=True, exist_ok=True)
        for name, origins in self.sets.items():
            for origin, _, _ in origins:
                np.save(folder / f"test.{name}.{origin}.npy", image)
                if run == "input":
                    np.save(folder / f"test.{name}.{origin}.reference.npy", self.image)

    def save_params(self):
        Path("params.yaml").write_text(json.dumps(self.params))

    def study(self):
        return open_study(self.layout, "denomamba")
