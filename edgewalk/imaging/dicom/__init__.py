"""DICOM files as frames, and frames as stacks of slices."""
