"""Which published projections a study takes, and how they are to be rebinned."""

from quietscan.data.cohort_settings import Cohort
from quietscan.data.layout import Layout
from quietscan.data.own import given_path
from quietscan.data.projecting import Protocols, Sampling
from quietscan.data.sources.catalogue import LDCT_DOSES, OF_COHORT
from quietscan.data.sources.ldct import projection_sides
from quietscan.data.sources.parts import Lowering, Part, Rebinning, projection_parts, short_hash
from quietscan.data.sources.settings import Source
from quietscan.data.stack import Split
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params
from quietscan.pipeline.tracing import PACKAGE, Tracer

# The code that computes the kept sinograms. Its imports are not counted: most are about other
# formats, and an edit to any would cost the whole download again.
CODE = ("io/ctpd.py", "io/ctpd_header.py", "physics/helical.py", "physics/trajectory.py")
LOWERING_CODE = ("physics/photons.py", "data/sources/rebinned.py")


def _hash(names: tuple[str, ...]) -> str:
    hashes = Tracer().code(*(PACKAGE / name for name in names))
    return short_hash([hashes[f"{PACKAGE.name}/{name}"] for name in names])


def projection_set(
    layout: Layout, anatomy: str, source: Source
) -> tuple[dict[str, Split], list[Part]]:
    """Each patient's split, and the parts. None are taken if the user gave projections."""
    at, name, seed = f"scales.{layout.scale}", OF_COHORT[anatomy], params.read("seed", int)
    protocols = params.read(f"sinograms.{layout.study}.anatomies", Protocols)
    protocol = protocols[anatomy]
    if given_path("scans", f"projections/{anatomy}", protocol.projections):
        return {}, []
    geometry = params.read(f"{at}.{layout.study}.sinograms", Sampling).geometry(protocols.values())
    cohort, lowering = params.read(f"{at}.cohorts.{anatomy}", Cohort), None
    if protocol.dose != LDCT_DOSES[name]:
        scanner = params.read(f"{at}.scanners.{anatomy}", Scanner)
        lowering = Lowering(protocol.dose, scanner.electronic_variance, seed)
    code = _hash(CODE + LOWERING_CODE if lowering else CODE)
    rebinning = Rebinning(geometry, protocol.thickness_mm, lowering, code)
    sides = projection_sides(name, source, cohort, protocol.thickness_mm, seed + cohort.seed_offset)
    return sides, projection_parts(name, source, sides, rebinning)
