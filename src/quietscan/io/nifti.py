"""NIfTI volumes as series, turned the way DICOM shows them."""

import math
import re
from functools import partial

import nibabel
import numpy as np

from quietscan.io.series import PLANES, LeftOut, ScanFile, Series, corner_of
from quietscan.io.voxels import Voxels

NIFTI = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
# DICOM's patient axes point left, back and up. By plane: the axis of the slices, rows and columns.
AXES = {"axial": (2, 1, 0), "coronal": (1, 2, 0), "sagittal": (0, 2, 1)}
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(file: ScanFile, patient: str) -> tuple[Series, Voxels]:
    """The series in a .nii or .nii.gz file, and how the file stores it."""
    with file.reading():
        image = nibabel.load(file.path)
        if not isinstance(image, nibabel.Nifti1Image) or math.prod(image.shape[3:]) > 1:
            raise LeftOut("more than three dimensions")
        proxy = image.dataobj
        assert isinstance(proxy, nibabel.arrayproxy.ArrayProxy)
        if proxy.dtype.kind not in "iuf":
            raise LeftOut("values are not in HU")
        shape = (*image.shape, 1, 1)[:3]
        affine = np.diag([-1, -1, 1, 1]) @ image.affine
        affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
        mm = nibabel.affines.voxel_sizes(affine)
        along, signs = nibabel.io_orientation(affine).astype(int).T
        # A reformat shows in its square pixels and other slice spacing; all else is cut axially.
        stacked = shape[2] == 1 or (np.isclose(mm[0], mm[1]) and not np.isclose(mm[0], mm[2]))
        plane = PLANES[along[2]] if stacked else "axial"
        target = np.array([AXES[plane].index(axis) for axis in along])
        signs[(along == 2) & (target == 1)] *= -1  # upright planes have the head in the first row
        turn = np.stack([target, signs], axis=1)
        voxels = Voxels(file, proxy.dtype, shape, proxy.offset, proxy.slope, proxy.inter, turn)
        if not voxels.holds_hu():
            raise LeftOut("values are not in HU")
    slices, rows, columns = np.argsort(target)
    normal = np.cross(affine[:3, rows] / mm[rows], affine[:3, columns] / mm[columns])
    step, origin = (normal @ affine[:3, [slices, 3]]) * np.sign(normal[along[slices]])
    order = np.argsort(origin + step * np.arange(shape[slices]))
    first = np.where(signs < 0, np.array(shape) - 1, 0)  # the voxel that is turned to the corner
    start = affine[:3, [rows, columns, 3]] @ (first[rows], first[columns], 1)
    series = Series(
        patient,
        pixel_mm=(float(mm[rows]), float(mm[columns])),
        thickness_mm=float(mm[slices]),
        plane=plane,
        anatomy=None,
        files=(file.path,),
        shape=voxels.turned_shape,
        loaders=[partial(voxels.read, index) for index in range(shape[slices])],
        positions=tuple((origin + step * order).tolist()),
        corners=tuple(corner_of(start + index * affine[:3, slices], normal) for index in order),
    )
    return series, voxels
