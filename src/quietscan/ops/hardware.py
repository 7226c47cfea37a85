"""What a scale says about the machine. Free of PyTorch, so that light stages can read it."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from quietscan.arguments import Settings

Device = Literal["auto", "cpu", "cuda"]
Backend = Literal["auto", "numba", "triton", "mamba-ssm", "reference"]
BACKEND_DEVICES = {"numba": "cpu", "triton": "cuda", "mamba-ssm": "cuda"}


class Hardware(Settings):
    threads: PositiveInt
    device: Device
    backend: Backend

    @model_validator(mode="after")
    def _backend_suits_device(self) -> Self:
        if self.device not in ("auto", BACKEND_DEVICES.get(self.backend, self.device)):
            raise ValueError(f"backend {self.backend!r} cannot run on device {self.device!r}")
        return self
