"""Where a volume's voxels lie in the patient, and its slices as DICOM shows them."""

from functools import partial

import nibabel
import numpy as np

from quietscan.io.series import PLANES, Series, corner_of
from quietscan.io.voxels import Voxels

# DICOM's patient axes point left, back and up. By plane: the axis of the slices, rows and columns.
AXES = {"axial": (2, 1, 0), "coronal": (1, 2, 0), "sagittal": (0, 2, 1)}


class Grid:
    """`affine` takes a voxel's index to DICOM's patient coordinates, in mm."""

    def __init__(self, affine: np.ndarray, shape: tuple[int, ...]) -> None:
        self.affine, self.shape = affine, shape
        self.mm = nibabel.affines.voxel_sizes(affine)
        self.along, signs = nibabel.io_orientation(affine).astype(int).T
        # A reformat shows in its square pixels and other slice spacing; all else is cut axially.
        square, cubic = np.isclose(self.mm[1:], self.mm[0], rtol=1e-3)
        stacked = shape[2] == 1 or (square and not cubic)
        self.plane = PLANES[self.along[2]] if stacked else "axial"
        target = np.array([AXES[self.plane].index(axis) for axis in self.along])
        signs[(self.along == 2) & (target == 1)] *= -1  # upright planes have the head on top
        self.turn = np.stack([target, signs], axis=1)

    def series(self, voxels: Voxels, patient: str) -> list[Series]:
        """One for each phase."""
        affine, mm, (target, signs) = self.affine, self.mm, self.turn.T
        slices, rows, columns = np.argsort(target)
        count = self.shape[slices]
        normal = np.cross(affine[:3, rows] / mm[rows], affine[:3, columns] / mm[columns])
        step, origin = (normal @ affine[:3, [slices, 3]]) * np.sign(normal[self.along[slices]])
        order = np.argsort(origin + step * np.arange(count))
        first = np.where(signs < 0, np.array(self.shape) - 1, 0)  # the voxel in the top left corner
        start = affine[:3, [rows, columns, 3]] @ (first[rows], first[columns], 1)
        corners = tuple(corner_of(start + index * affine[:3, slices], normal) for index in order)
        return [
            Series(
                patient,
                pixel_mm=(float(mm[rows]), float(mm[columns])),
                thickness_mm=float(mm[slices]),
                plane=self.plane,
                anatomy=None,
                files=(voxels.file.home,),
                shape=voxels.turned_shape,
                loaders=[partial(voxels.read, phase * count + index) for index in range(count)],
                positions=tuple((origin + step * order).tolist()),
                corners=corners,
            )
            for phase in range(voxels.phases)
        ]
