"""CSCR lesions, from scan to result to report. Validation and users run the same code."""
