"""What the CT studies share."""

from quietscan.report.conventions import INPUT
from quietscan.report.study import BaseStudy, Where


class CTStudy(BaseStudy):
    def beats_input(self, run: str, where: Where) -> bool:
        """By mean soft-tissue PSNR, which decides the mark "under-trained"."""
        ours, noisy = (self.scores_at(r, where)["psnr_soft"] for r in (run, INPUT))
        return bool(ours.mean(skipna=False) > noisy.mean())
