"""IDDPM: the improved diffusion model of Nichol and Dhariwal (2021), given the low-dose image."""

from collections.abc import Sequence

from torch import Tensor

from quietscan.models.blocks.diffusion import STEPS, GuidedDiffusion, Predicts
from quietscan.models.blocks.start import see_detail
from quietscan.models.blocks.time_unet import TimeUNet


class IDDPM(GuidedDiffusion):
    """Samples a full-dose image (batch, 1, H, W) from Gaussian noise, guided by the low-dose one.

    Attention is in the middle and at the deepest `attention_levels`. Two arguments, both off by
    default, depart from the paper so that a small network and a few steps are enough:

    - `difference_scale`: diffuse (full dose - low dose) / this, in place of the image.
    - `predicts="velocity"`: predict signal · ε - noise · start. An error in ε reaches the image
      158 times larger at the noisiest time, and only a long chain undoes that.
    """

    def __init__(
        self,
        width: int = 128,
        multipliers: Sequence[int] = (1, 1, 2, 2, 4, 4),
        blocks: int = 2,
        attention_levels: int = 2,
        heads: int = 4,
        sampling_steps: int = STEPS,
        predicts: Predicts = "noise",
        difference_scale: float | None = None,
    ) -> None:
        unet = TimeUNet(2, [width * m for m in multipliers], blocks, attention_levels, heads)
        super().__init__(unet, sampling_steps, predicts, difference_scale)
        if difference_scale:
            see_detail(unet.stem, channel=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.sample(x, x)


OBJECTIVE = "iddpm"
NETWORK = IDDPM
CAPTURABLE = True
