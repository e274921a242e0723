"""The names of what edgewalk writes at the top of an output folder. The search for scans must know them too."""

WORK = ".edgewalk"  # locks, failed inputs, and caches
REPLACED = "replaced"  # corrected results that were redone
INDEX = "index.html"
RESERVED_NAMES = (INDEX, "summary.csv", "measurements.csv", "examinations.csv", REPLACED)
