"""The units of images."""

from typing import Literal

Units = Literal["HU", "RGB"]
LOWEST_HU = -1024  # as a scanner stores it
