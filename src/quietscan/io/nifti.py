"""NIfTI volumes."""

import math
import re

import nibabel
import numpy as np

from quietscan.io.grid import Grid
from quietscan.io.hounsfield import NOT_HU
from quietscan.io.series import LeftOut, ScanFile
from quietscan.io.voxels import Voxels

NIFTI = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(file: ScanFile) -> tuple[Grid, Voxels]:
    """Where the voxels of a .nii or .nii.gz file lie, and how the file stores them."""
    with file.reading():
        image = nibabel.load(file.path)
        if not isinstance(image, nibabel.Nifti1Image):
            raise LeftOut("not a CT image")
        proxy = image.dataobj
        assert isinstance(proxy, nibabel.arrayproxy.ArrayProxy)
        if proxy.dtype.kind not in "iuf":
            raise LeftOut(NOT_HU)
        affine = np.diag([-1, -1, 1, 1]) @ image.affine
        affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
        grid = Grid(affine, (*image.shape, 1, 1)[:3])
        coding = proxy.offset, proxy.slope, proxy.inter
        voxels = Voxels(
            file, proxy.dtype, grid.shape, *coding, grid.turn, math.prod(image.shape[3:])
        )
        if doubt := voxels.doubt():
            raise LeftOut(doubt)
    return grid, voxels
