"""Labelled cardiac scans: readers, splits and training samples."""
