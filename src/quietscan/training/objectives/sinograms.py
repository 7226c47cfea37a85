"""What objectives in the projection domain share."""

from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.physics.projections import Projections
from quietscan.training.objective import Batch


def sinogram_pair(batch: Batch, model: str) -> tuple[Projections, Tensor]:
    """The low-dose projections and the full dose's sinograms."""
    if batch.context.projections is None or batch.clean_sinograms is None:
        raise QuietscanError(
            f"{model} trains on whole sinograms: give its run a study that has `sinograms`, "
            "and a schedule with neither patch nor augment, in params.yaml"
        )
    return batch.context.projections, batch.clean_sinograms
