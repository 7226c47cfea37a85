"""What `quietscan plan` finds out. Nothing here touches the network."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from quietscan.arguments import require_known
from quietscan.data.sources.catalogue import GB
from quietscan.errors import QuietscanError
from quietscan.pipeline import params
from quietscan.pipeline.claim_targets import (
    Work,
    all_statements,
    all_work,
    chosen,
    comparison_work,
    work_for,
)
from quietscan.pipeline.plan.claims import ClaimPlan, Planner
from quietscan.pipeline.plan.costs import Cost, Costs
from quietscan.pipeline.plan.disk import Disk, disks, faults
from quietscan.report.claims.statements import Statement


@dataclass(frozen=True)
class Request:
    scale: str
    claims: Sequence[Statement]
    work: Work

    @classmethod
    def of(cls, scale: str, study: str, claims: Sequence[str], comparison: str = "") -> "Request":
        """By default, all of every study at the scale that params.yaml names."""
        scale, studies = scale or params.read("scale", str), params.read("studies", list[str])
        require_known([scale], params.read("scales", dict), "scale")
        require_known([study] if study else [], studies, "study")
        studies = [study] if study else studies
        if comparison:
            if study or claims:
                raise QuietscanError("--comparison goes with neither --study nor --claims")
            return cls(scale, [], comparison_work(comparison))
        if not claims:
            return cls(scale, all_statements(studies), all_work(studies))
        return cls(scale, named := chosen(claims, studies), work_for(named))


@dataclass(frozen=True)
class Plan:
    """With any `faults`, the run is hopeless."""

    scale: str
    cost: Cost
    disks: list[Disk]
    claims: list[ClaimPlan]
    faults: list[str]

    @property
    def hours_from(self) -> list[str]:
        timed = (each for each in self.cost.runs if each.training_hours or each.scoring_hours)
        return sorted({each.run.speed.source for each in timed if each.run.speed})

    @property
    def counts(self) -> dict[str, int]:
        testable = [claim for claim in self.claims if claim.testable]
        return {
            "claims": len(self.claims),
            "testable": len(testable),
            "reachable": sum(claim.reachable for claim in testable),
            "need_gated_data": sum(bool(claim.gated) and not claim.reachable for claim in testable),
        }

    def as_json(self) -> dict[str, Any]:
        cost = self.cost
        return {
            "scale": self.scale,
            "gpu_hours": round(cost.training_hours + cost.scoring_hours, 2),
            "training_hours": round(cost.training_hours, 2),
            "scoring_hours": round(cost.scoring_hours, 2),
            "hours_from": self.hours_from,
            "runs_without_hours": [each.run.name for each in cost.runs if not each.is_known],
            "download_gb": round(cost.download / GB, 1),
            "disk_gb": round(sum(disk.needed for disk in self.disks) / GB, 1),
            "runs": [each.run.name for each in cost.runs],
            "data_sets": [*dict.fromkeys(need.name or need.key for _, need in cost.needs)],
            "hopeless": self.faults,
            "counts": self.counts,
            "claims": [*map(asdict, self.claims)],
        }


def plan(request: Request) -> Plan:
    costs = Costs(request.scale)
    cost, planner = costs.of(request.work), Planner(costs)
    needed, claims = disks(cost.writes), [*map(planner.of, request.claims)]
    return Plan(request.scale, cost, needed, claims, faults(cost.needs, needed))
