"""Scores, their names, and comparisons between runs."""
