"""A run: one procedure for both tasks, its stages, and studies of many runs."""
