"""Data sets, splits by patient, the prepared cache, augmentation and simulators."""

import os

os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # it would otherwise ask PyPI on import
