"""`make bench`. It is not installed with the package."""
