"""What it costs to look for shared scans among many patients, and whom the search joins.

Each patient is a phantom of 120 slices of 512², held in memory. Patient `copy` has other slices of
patient 0.
"""

# Measured: of 200 chest phantoms only the planted copy was joined, after reading 4,603 slices and a
# further 21 s of CPU time. The same holds for heads, with 6,964 slices and 19 s. Of 51 real
# patients, none was joined to another.

import argparse
import time
from functools import partial

import numpy as np

from quietscan.data.copies import same_people
from quietscan.io.series import Series
from quietscan.physics.phantoms.patient import Phantom, phantom

SLICES, DRAWN, ZOOM, STEP_MM = 120, 4, 4, 2.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=200)
    parser.add_argument("--anatomy", default="chest")
    options = parser.parse_args()
    rng, reading = np.random.default_rng(0), []

    def read(body: Phantom, index: int) -> np.ndarray:
        start = time.process_time()
        hu = body.hu[index * DRAWN // SLICES].repeat(ZOOM, 0).repeat(ZOOM, 1)
        hu += 15 * rng.standard_normal(hu.shape, np.float32)
        reading.append(time.process_time() - start)
        return hu

    def scan(seed: int, first: int = 0) -> list[Series]:
        body, indices = phantom(options.anatomy, seed, DRAWN, 128), range(first, SLICES)
        series = Series(
            "",
            pixel_mm=(body.pixel_mm / ZOOM,) * 2,
            thickness_mm=STEP_MM,
            plane="axial",
            anatomy=None,
            files=(),
            shape=(len(indices), 512, 512),
            loaders=[partial(read, body, index) for index in indices],
            positions=tuple(STEP_MM * index for index in indices),
            corners=((),) * len(indices),
        )
        return [series]

    patients = {str(n): scan(n) for n in range(options.patients)} | {"copy": scan(0, 70)}
    start = time.process_time()
    joined = [group for group in same_people(patients) if len(group) > 1]
    seconds = time.process_time() - start - sum(reading)
    print(f"joined {joined}; read {len(reading)} slices; {seconds:.0f} s of CPU besides reading")


if __name__ == "__main__":
    main()
