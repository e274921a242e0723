"""B-scans as users save them."""

import cv2
import numpy as np
from PIL import Image

from support import oct_writers


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def export(scan, side):
    """A clinic's page: the fundus picture on one side and a strip of text below."""
    page = np.pad(np.hstack([oct_writers.fundus(300), scan][::side]), ((0, 70), (0, 0)))
    return cv2.putText(
        page, "Jane Doe, 01.02.2020, OD   IR 30 + OCT 30 (8.9 mm) ART (9) Q: 31", (8, 340), 0, 0.8, 255, 2
    )
