"""Labelled B-scans: readers, folds and training samples."""
