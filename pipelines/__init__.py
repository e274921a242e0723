"""A scan in, contours or key points out. Validation and users run the same code."""
