"""The left ventricle, from scan to result to report. Validation and users run the same code."""
