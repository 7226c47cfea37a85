"""What the CT studies share: every run is scored on the images that the input is."""

import pandas as pd

from quietscan.errors import QuietscanError
from quietscan.report.conventions import INPUT
from quietscan.report.study import BaseStudy

Where = tuple[str, str, str]  # split, set, origin


class CTStudy(BaseStudy):
    def scores_at(self, run: str, where: Where) -> pd.DataFrame:
        """The run's scores, which must be of the very images that the input's are."""
        scores = self.result(run).scores.get(where)
        if scores is None or not scores.index.equals(self.result(INPUT).scores[where].index):
            raise QuietscanError(
                f"{self.layout.records(run)} and {self.layout.records(INPUT)} hold different "
                f"{where[2]} images of {where[0]}/{where[1]}: run `make repro`"
            )
        return scores

    def beats_input(self, run: str, where: Where) -> bool:
        """By mean soft-tissue PSNR, which decides the mark "under-trained"."""
        ours, noisy = (self.scores_at(r, where)["psnr_soft"] for r in (run, INPUT))
        return bool(ours.mean(skipna=False) > noisy.mean())
