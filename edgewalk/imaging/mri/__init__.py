"""Cardiac MRI: NIfTI and DICOM in, stacks for the networks, masks out."""
