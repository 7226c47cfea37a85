"""Constructed results of the PS³T study, beside those of a small DenoMamba study."""

import zlib

import numpy as np
import pandas as pd

from quietscan.files import write_json
from quietscan.pipeline.studies import open_study
from tests.report.constructed import Project

HOW = " (projected from images)"
# Each anatomy's test patients as (origin, source, patients). Patient i has 1 + i % 2 slices.
SETS = {
    "abdomen": [("synthetic", "phantoms" + HOW, 7)],
    "chest": [("real", "LIDC-IDRI-0001" + HOW, 1), ("synthetic", "phantoms" + HOW, 6)],
    "head": [],
}
SCHEDULE = {"steps": 90, "epochs": None, "batch": 2, "curve_points": 4}
CURVE = {23: 40.0, 45: 30.0, 68: 25.0, 90: 20.0}


class Sinograms(Project):
    """A run scores its `gain` dB above the input, give or take."""

    def __init__(self, scale="demo", anatomies=SETS):
        super().__init__(scale)
        self.own, self.anatomies = self.layout.of("ps3t"), anatomies
        for name in anatomies:
            self._manifest(f"test/{name}", self.slices("test", name, anatomies[name]))
        for split, patients in (("train", 5), ("val", 2)):
            held = [name for name in anatomies if anatomies[name]]
            rows = [self.slices(split, a, [(*anatomies[a][-1][:2], patients)]) for a in held]
            self._manifest(f"{split}/all", pd.concat(rows))
        self.network("input", 0, "input")

    def slices(self, split, anatomy, origins):
        dose = 0.1 if anatomy == "chest" else 0.25
        rows = [
            (split, anatomy, origin, source, anatomy, f"{split}-{i}", k, dose)
            for origin, source, patients in origins
            for i in range(patients)
            for k in range(1 + i % 2)
        ]
        columns = ["split", "set", "origin", "source", "anatomy", "patient", "slice", "dose"]
        return pd.DataFrame(rows, columns=columns)

    def _manifest(self, name, rows):
        path = self.own.splits / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(path, index=False)

    def network(self, run, gain, model=None, seeds=(0,), curves=None, images=20, **schedule):
        """`gain` is a number, or a function of (anatomy, seed). `curves` has one for each seed."""
        model, trained = model or run, model != "input"
        entry = {"study": "ps3t", "model": model, "data": "all"}
        if trained:
            self.params["runs"][run] = entry | {"score": "test"}
        else:
            self.params["filters"]["input-sinograms"] = entry | {"name": run}
        self.save_params()
        random = np.random.default_rng(zlib.crc32(run.encode()))
        images_ = pd.concat(
            self.slices("test", *pair) for pair in self.anatomies.items() if pair[1]
        )
        lines = pd.concat(images_.drop(columns="dose").assign(seed=seed) for seed in seeds)
        gains = [gain(r.set, r.seed) if callable(gain) else gain for r in lines.itertuples()]
        psnr = 30 + 0.7 * lines["patient"].str[5:].astype(int) + 2 * lines["slice"] + gains
        psnr = (psnr - 8 * (lines["origin"] == "real") + random.normal(0, 0.02, len(lines))).round(
            5
        )
        error = (10 ** (-psnr / 20)).round(7)
        lines = lines.assign(psnr=psnr, ssim=1 - error, rmse=error, psnr_soft=psnr - 10)
        lines = lines.assign(psnr_bench=psnr - 5, ssim_bench=1 - 2 * error, rmse_hu=2e3 * error)
        schedule, curves = SCHEDULE | schedule, curves or [CURVE] * len(seeds)
        known = {"run": run, "model": model, "parameters": 4321, "paper_size": False, "seeds": {}}
        write_json(self.own.metrics(run), known | {"steps": max(curves[0]) * trained})
        lines.to_csv(self.own.records(run), index=False)
        points = [[{"step": s, "validation_l1_hu": v} for s, v in c.items()] for c in curves]
        training = {"images": images, "parameters": {"schedule": schedule}}
        training["seeds"] = {s: {"curve": c} for s, c in zip(seeds, points, strict=True)}
        timing = {"seconds_per_image": 0.0123, "device": "Test CPU 9"}
        write_json(self.own.facts(run), {"training": training, "evaluation": timing})
        self.show(run, self.image + random.normal(0, 20, self.image.shape))

    def show(self, run, image):
        for anatomy, origins in self.anatomies.items():
            for origin, _, _ in origins:
                stem = self.own.samples(run) / f"test.{anatomy}.{origin}"
                np.save(f"{stem}.npy", image)
                np.save(f"{stem}.reference.npy", self.image)

    def quality(self, d_primes, skipped=None):
        """`d_primes[study][run]` is d′. The noise is 10 HU, and f50 is 0.25 and 0.5 /mm."""

        def measured(d_prime):
            curve, materials = [1.0, 3.0, 2.0], ("soft", "bone")
            return {
                "variance": [90, 100, 110],
                "mean_frequency": [0.2, 0.2, 0.2],
                "f50": {"soft": [0.2, 0.25, 0.3], "bone": [0.5, 0.5, 0.5]},
                "bias_hu": {
                    name: [i, i + 1, i + 2] for i, name in enumerate(("water", *materials))
                },
                "signal": [2 * d_prime + error for error in (-0.2, 0, 0.2)],
                "signal_variance": [4, 4, 4],
                "nps": curve,
                "ttf": dict.fromkeys(materials, curve),
            }

        scans = {"pixel_mm": 1, "dose": 0.25, "views": 9, "detectors": 8, "scans": 3}
        studies = {
            study: {**scans, "frequencies": [0, 0.25, 0.5]}
            | {"runs": {run: {"0": measured(d)} for run, d in runs.items()}}
            for study, runs in d_primes.items()
        }
        write_json(self.own.task("quality"), {"studies": studies, "skipped": skipped or {}})

    def study(self):
        return open_study(self.own, "ps3t")


def usual():
    project = Sinograms()
    for run, gain in (("drl", 1), ("sadiff", 4), ("gedformer", 2), ("ps3t", 3)):
        project.network(run, gain)
    project.network("vit", 0.5, "ps3t")
    project.add("redcnn-25", -1)
    ours = {"input": 1, "drl": 0.5, "sadiff": 1.5, "gedformer": 1, "ps3t": 1.25}
    project.quality({"denomamba": {"input": 3, "redcnn-25": 2}, "ps3t": ours})
    return project
