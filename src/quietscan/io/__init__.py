"""Reading and writing DICOM, volumes, projections and rasters."""
