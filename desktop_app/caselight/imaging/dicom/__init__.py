"""From the bytes of DICOM files to series and their voxels."""
