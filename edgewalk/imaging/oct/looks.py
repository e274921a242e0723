"""What kind of picture this is, judged without a model: a page of text, perhaps a B-scan, or something else.

The thresholds were set on OCTID, OCTDL training and simulated scans, on dimmed, noisy and blurred copies of them, and
on drawn pages, fundus pictures and thickness maps. Shades run from 0 to 255.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgewalk.imaging.oct.boxes import resized

SAMPLE_WIDTH = 192
THICKER_THAN_TEXT = 5  # pixels at that width
LIGHT_ABOVE = 170
DARK_BELOW = 70
DIMMEST_FUNDUS = 45
BRIGHTEST_FUNDUS = 195
TINY = 1e-3  # keeps a blank picture from dividing by zero

STROKE_CONTRAST = 20  # shades; a stroke also stands this many times above the grain:
STROKE_OVER_GRAIN = 8
FLAT_BELOW = 0.5  # grain
FEW_STROKES = 0.003  # as a device's icon makes
MANY_STROKES = 0.01

# Structure. Scans have 1.9 or more, and less only as noise drowns them, which drowns their strokes too.
SURELY_TEXT_BELOW = 1.1
PERHAPS_TEXT_BELOW = 1.55
NOISE_BELOW = 0.2
DARK_NOISE_BELOW = 0.6

SURELY_LAYERED = 0.86  # B-scans have 0.74 or more, and pictures from the front about 0.5 unless they were stretched
PERHAPS_LAYERED = 0.7
STEEPLY_LAYERED = 0.62  # a myopic eye, or a tall detachment
TILTS = np.radians([-30, -15, 0, 15, 30])  # at which layers are sought
GROUND_WITHIN = 0.35  # most of a B-scan is vitreous, whose shade is in this lowest part of the range


@dataclass(frozen=True)
class Looks:
    ground: float  # the median shade
    ground_rank: float  # where that lies between the darkest parts, 0, and the brightest, 1
    grain: float  # how far a typical pixel is from those round it
    strokes: float  # the share of pixels in thin, sharp marks
    structure: float  # the contrast of large shapes, over that of grain and strokes
    layering: float  # the share of the large shapes' change that is across its layers

    @classmethod
    def of(cls, picture: np.ndarray) -> Self:
        height, width = picture.shape
        rows = int(np.clip(round(height * SAMPLE_WIDTH / width), 16, 4 * SAMPLE_WIDTH))
        sample = _in_shades(cv2.resize(picture.astype(np.float32), (SAMPLE_WIDTH, rows), interpolation=cv2.INTER_AREA))
        shapes = cv2.medianBlur(sample, THICKER_THAN_TEXT)
        detail = abs(sample - shapes)
        grain = float(np.median(detail))
        coarse = cv2.GaussianBlur(resized(shapes, SAMPLE_WIDTH // 2, rows // 2), (0, 0), 1)
        darkest, ground, brightest = np.percentile(coarse, [2, 50, 98]).tolist()
        return cls(
            ground=ground,
            ground_rank=(ground - darkest) / (brightest - darkest + TINY),
            grain=grain,
            strokes=float((detail > max(STROKE_CONTRAST, STROKE_OVER_GRAIN * grain)).mean()),
            structure=float(coarse.std() / (np.sqrt(np.square(detail).mean()) + TINY)),
            layering=_layering(coarse),
        )

    @property
    def is_page(self) -> bool:
        """Surely writing on a plain ground, whatever a model makes of it."""
        is_plain = self.grain < FLAT_BELOW or self.ground > LIGHT_ABOVE
        return is_plain and self.strokes > FEW_STROKES and self.structure < SURELY_TEXT_BELOW

    @property
    def has_writing(self) -> bool:
        """Mostly thin marks, though they might be those of a fundus picture's vessels."""
        return self.is_page or (self.strokes > MANY_STROKES and self.structure < PERHAPS_TEXT_BELOW)

    @property
    def may_be_fundus(self) -> bool:
        """Anything but marks on a light or a dark ground. A fundus picture is mostly mid-grey."""
        is_mid_grey = DIMMEST_FUNDUS < self.ground < BRIGHTEST_FUNDUS
        return not self.is_page and (is_mid_grey or self.strokes < FEW_STROKES)

    @property
    def has_speckled_layers(self) -> bool:
        return self.grain > FLAT_BELOW and self.layering > STEEPLY_LAYERED and not self.has_writing

    @property
    def shows_layers(self) -> bool:
        if self.has_writing:
            return False
        is_light = self.ground > LIGHT_ABOVE
        if is_light and (self.grain < FLAT_BELOW or self.structure < DARK_NOISE_BELOW):
            return False  # paper, and not a scan in black on white
        ground_rank = 1 - self.ground_rank if is_light else self.ground_rank
        if self.ground < DARK_BELOW and self.has_speckled_layers:
            return True
        return self.layering > (PERHAPS_LAYERED if ground_rank < GROUND_WITHIN else SURELY_LAYERED)

    @property
    def is_bare_noise(self) -> bool:
        """Speckle or blackness alone, as a blink leaves."""
        if self.has_writing or self.ground > LIGHT_ABOVE:
            return False
        return self.structure < (DARK_NOISE_BELOW if self.ground < DARK_BELOW else NOISE_BELOW)

    @property
    def may_be_b_scan(self) -> bool:
        return self.shows_layers or self.is_bare_noise


def _layering(coarse: np.ndarray) -> float:
    down, across = np.gradient(coarse)
    change = float(np.square(down).mean() + np.square(across).mean())
    through = max(float(np.square(down * np.cos(tilt) + across * np.sin(tilt)).mean()) for tilt in TILTS.tolist())
    return through / (change + TINY)


def _in_shades(sample: np.ndarray) -> np.ndarray:
    """Bring other ranges than that of 8 bits to it."""
    sample = sample - min(sample.min(), 0)
    brightest = float(sample.max())
    return sample if brightest == 0 or 1 < brightest < 256 else sample * (255 / brightest)
