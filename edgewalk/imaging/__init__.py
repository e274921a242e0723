"""Geometry, and readers for scans. Imports no torch."""
