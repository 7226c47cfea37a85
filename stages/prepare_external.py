"""Make the external test set, without anyone who is in the training cohort, and score its input."""

import logging
import shutil

from quietscan.data.external import external_pairs, with_low_dose
from quietscan.data.layout import EXTERNAL
from quietscan.data.leaks import also_in
from quietscan.data.pairs import Size
from quietscan.data.stack import MANIFEST, Stack
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method
from quietscan.files import write_json
from quietscan.pipeline import params, stage
from quietscan.pipeline.external import read_external

log = logging.getLogger(__name__)


def main() -> None:
    settings = read_external()
    home = params.layout(settings.study)
    layout, dose = home.external, params.read(f"sets.{settings.beside}.dose", float, 1.0)
    cohort, trained_on = (Stack(home.cohort(c)) for c in (settings.cohort, settings.apart_from))
    patients = with_low_dose(cohort, dose).keys()
    shared = also_in(cohort, trained_on) & patients if patients else set()
    if shared:
        log.warning("Left out %d patients whose scans are in %s", len(shared), settings.apart_from)
    size = params.read(f"scales.{layout.scale}.resize", Size | None)
    folder, facts = layout.pairs("test", EXTERNAL), {}
    Stack.write(
        folder, ["low", "full"], external_pairs(cohort, dose, settings.slices, size, shared)
    )
    if len(pairs := Stack(folder)):
        denoisers = {params.read("seed", int): lambda lows, *_: lows}
        scored = evaluate(Method(run="input", model="input"), denoisers, [pairs], layout)
        facts = {"evaluation": scored | {"patients_left_out": len(shared)}}
        (layout.splits / "test").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / MANIFEST, layout.splits / "test" / f"{EXTERNAL}.csv")
    write_json(layout.facts("input"), facts)


if __name__ == "__main__":
    stage.run(main)
