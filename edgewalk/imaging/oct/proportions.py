"""One shape for every B-scan. Devices save the same 2 mm of depth in anything from a third to five times the width."""

import numpy as np

from edgewalk.imaging.oct.bscans import WIDTH, BScan, resized, with_height
from edgewalk.imaging.oct.scale import retina_thickness

USUAL_HEIGHT = 500  # of OCTID's scans, which show a device's whole depth
# The rows of bright tissue in a scan of that height: 62 to 105 in OCTID. Far more means that the picture was cropped
# or shows a thick choroid, and far fewer that it is unusually deep.
THINNEST_TISSUE = 60
THICKEST_TISSUE = 120
MOST_STRETCH = 2  # of the usual height; a picture with next to no tissue must not fill the memory


def at_standard_height(scan: BScan, picture: np.ndarray) -> BScan:
    """Give a scan the usual height, or the nearest at which its retina is of a usual thickness.

    Nothing here depends on the picture's own proportions, so all of them give the same scan.
    """
    thickness = max(retina_thickness(resized(scan.image, WIDTH, USUAL_HEIGHT)), 1)
    stretch = min(np.clip(thickness, THINNEST_TISSUE, THICKEST_TISSUE) / thickness, MOST_STRETCH)
    return with_height(scan, picture, round(USUAL_HEIGHT * stretch))
