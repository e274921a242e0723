"""Scans in and out, coordinates and contours. Imports no torch."""
