"""What `denoise` says of scans that are unlike those that a network was trained on."""

from pathlib import Path

from quietscan.cli.converting import counted
from quietscan.evaluation.user_scans import FARTHEST, NEAR, pixels_differ
from quietscan.io.scan import Place
from quietscan.models.outside.denoiser import OutsideDenoiser
from quietscan.models.weights import Denoiser

WORTH_SAYING = 0.95  # of the correction


def pixel_remark(place: Place, trained_mm: float | None, resample: bool) -> str | None:
    if trained_mm is None:
        return None
    trained = f"the weights' {trained_mm:.2g} mm"
    if place.pixel_mm is None:
        return f"pixels in .npy files are taken to be {trained}; see --pixel-mm"
    if not pixels_differ(place.pixel_mm, trained_mm, NEAR):
        return None
    own = " x ".join(dict.fromkeys(f"{mm:.2g}" for mm in place.pixel_mm))
    if resample and not pixels_differ(place.pixel_mm, trained_mm, FARTHEST):
        return f"pixels of {own} mm are far from {trained}, so the noise is found at that size"
    return (
        f"pixels of {own} mm are far from {trained}; expect a poor result, or train on such scans"
    )


def noise_remark(model: Denoiser, weights: Path, shares: list[float]) -> str | None:
    """`shares` are those of the correction that each slice got."""
    if model.card.units != "HU" or getattr(model.network, "adapts_to_noise", False):
        return None
    if model.card.noise_hu is None and not isinstance(model, OutsideDenoiser):
        return (
            f"{weights} does not record the noise that it was trained on, so it was applied as it "
            "is, which may blur a cleaner scan: train it again, or lower --strength"
        )
    if not (lowered := [share for share in shares if share < WORTH_SAYING]):
        return None
    span = " to ".join(dict.fromkeys(f"{end(lowered):.0%}" for end in (min, max)))
    return (
        f"{counted(len(lowered), 'slice')}: cleaner than the scans that the weights were trained "
        f"on, so the correction is scaled down to {span}"
    )
