"""What fills and surrounds a simulated lesion, painted with the scan's own speckle.

Heights count pixels above the flat pigment epithelium. The grey levels and random ranges are judgements, made with
real lesions in view.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.simulation.lesion_shapes import Outline, Span, inwards, widened
from edgewalk.datamodules.simulation.noise import log_uniform, smooth_noise, wobble
from edgewalk.datamodules.simulation.retina import ABOVE, BELOW, EPITHELIUM
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH

# Painting is slow, so it is kept to a strip: from this far over the highest lift, to this far down into the choroid.
_HEADROOM = 85
_CHOROID_DEPTH = 60

# The rows of a flat retina that lend their speckle.
_VITREOUS_ROWS = slice(0, 40)
_TISSUE_ROWS = slice(ABOVE - 50, ABOVE - 22)


class Damage(NamedTuple):
    """The state of the outer retina in each column."""

    faded: np.ndarray  # from 0 to 1, how far its bright bands have gone
    lost: np.ndarray  # the thickness of the photoreceptors that are missing


class LesionPainter:
    """Paints, in place, an image whose retina has been lifted onto an outline. `heights` has those of its rows."""

    def __init__(self, image: np.ndarray, rng: np.random.Generator, heights: np.ndarray, outline: Outline) -> None:
        self.image = image
        self.rng = rng
        self.outline = outline
        rows_above = len(image) - BELOW
        self.rows = slice(ABOVE - _HEADROOM, rows_above + _CHOROID_DEPTH)
        self.strip = image[self.rows].astype(np.float32)
        self.heights = heights[self.rows]

    def paint(self, flat: np.ndarray, spans: list[Span], damage: Damage, severe: bool = False) -> np.ndarray:
        """Paint the lesion and its decoys. Returns the mask of its fluid, from 0 to 255."""
        vitreous = self._speckle(flat[_VITREOUS_ROWS]) + float(flat[_VITREOUS_ROWS].mean())
        tissue_grain = self._speckle(flat[_TISSUE_ROWS]) + 7 * smooth_noise(self.rng, self.strip.shape, cells=(40, 110))
        fluid = self._between(self.outline.floor, self.outline.roof)

        self._paint_outer_segments(tissue_grain, damage)
        self._paint_fluid(np.maximum(fluid, self._seam(spans)), vitreous, tissue_grain)
        self._fill_detachments(vitreous, tissue_grain)
        cyst_filling = vitreous + self.rng.uniform(0, 15)
        if self.rng.random() <= 0.25:
            self._paint_cysts(cyst_filling, centre=self.rng.uniform(0, WIDTH))
        if severe and self.rng.random() <= 0.6:
            self._paint_cysts(cyst_filling, centre=self.rng.uniform(*spans[0]) if spans else WIDTH / 2)
        if self.rng.random() <= 0.5:
            self._paint_bright_dots()
        self._cast_shadows()
        self.image[self.rows] = self.strip.clip(0, 255)

        mask = np.zeros_like(self.image)
        mask[self.rows] = fluid * 255
        return mask

    def _paint_outer_segments(self, tissue_grain: np.ndarray, damage: Damage) -> None:
        """Fade the bright outer bands to an even grey, and line the roof with the same tissue."""
        rng = self.rng
        graininess = rng.uniform(0.6, 1.1)
        grey = rng.uniform(88, 168) * np.exp(0.12 * wobble(rng, length=40))
        segments = (tissue_grain * graininess + grey).astype(np.float32)
        bands_thickness = np.maximum(rng.uniform(11, 18) - damage.lost, 0)
        bands = self._between(self.outline.floor, self.outline.lift + bands_thickness)
        dimming = rng.uniform(0, 20)
        self._blend(segments - dimming, bands * damage.faded)
        self._blend(segments, self._between(self.outline.roof, self.outline.lift))

    def _seam(self, spans: list[Span]) -> np.ndarray:
        """Map a grey line on the epithelium, which often carries on from a wedge but is not fluid."""
        rng = self.rng
        presence = np.clip(wobble(rng, length=120) - 0.7, 0, 1)
        for span in spans:
            left, right = widened(rng, span, at_most=100, chance=0.5)
            presence = np.maximum(presence, np.minimum(inwards(left, right) / 25, 1))
        thickness = rng.uniform(1.5, 4)
        darkness = (presence * rng.uniform(0, 0.45)).astype(np.float32)
        return self._between(self.outline.floor, self.outline.floor + thickness) * darkness

    def _paint_fluid(self, share: np.ndarray, vitreous: np.ndarray, tissue_grain: np.ndarray) -> None:
        """Paint fluid that is mostly as dark as the vitreous, but now and then turbid."""
        rng = self.rng
        soft_share = cv2.GaussianBlur(share, (0, 0), sigmaX=rng.uniform(0.3, 1.2), sigmaY=rng.uniform(0.4, 1.3))
        clear_fluid = vitreous + rng.uniform(-3, 2)
        turbidity = rng.random() ** 3
        self._blend(clear_fluid + (18 + tissue_grain / 4) * turbidity, soft_share)

    def _fill_detachments(self, vitreous: np.ndarray, tissue_grain: np.ndarray) -> None:
        """Fill the space under raised epithelium with fluid or with tissue."""
        rng = self.rng
        is_serous = rng.random() < 0.6
        filling = vitreous + 8 * rng.random() if is_serous else tissue_grain + rng.uniform(55, 130)
        self._blend(filling, self._between(1.5 - EPITHELIUM, self.outline.floor - EPITHELIUM))

    def _paint_cysts(self, filling: np.ndarray, centre: float) -> None:
        """Paint a cluster of fluid spaces inside the retina, which are not CSCR pockets."""
        rng = self.rng
        underside_rows = self._rows_at(self.outline.lift)
        cysts = np.zeros_like(self.strip)
        cluster = _scattered_columns(rng, centre, spread=rng.uniform(15, 100), count=int(rng.integers(1, 18)))
        for x in cluster:
            half_height = int(rng.integers(3, 22))
            clearance = rng.uniform(5, 28)
            y = int(underside_rows[x] - clearance - half_height)
            half_width = int(log_uniform(rng, 3, 26))
            _fill_ellipse(cysts, (x, y), (half_width, half_height), value=1.0)
        opacity = 0.9 + 0.1 * smooth_noise(rng, cysts.shape, cells=40).clip(-1, 1)
        self._blend(filling, cv2.blur(cysts, (3, 3)) * opacity)

    def _paint_bright_dots(self) -> None:
        """Scatter hyperreflective dots along the floor, along the roof and in the outer retina."""
        rng = self.rng
        outline = self.outline
        lines = [self._rows_at(line) for line in (outline.floor, outline.roof, outline.lift + 20)]
        dots = np.zeros_like(self.strip)
        for x in _scattered_columns(rng, centre=rng.uniform(100, 650), spread=120, count=int(rng.integers(3, 50))):
            line = lines[rng.integers(len(lines))]
            y = int(line[x] + rng.normal(-1, 2.5))
            half_width, half_height = rng.integers(1, 4, size=2).tolist()
            _fill_ellipse(dots, (x, y), (half_width, half_height), value=rng.uniform(0.4, 1))
        grey = rng.uniform(150, 220)
        self._blend(grey, cv2.blur(dots, (3, 3)))

    def _cast_shadows(self) -> None:
        """Dim or brighten the epithelium and all below it, by the light that the layers above stop or let through."""
        rng = self.rng
        floor = self.outline.floor
        broad_patches = rng.uniform(0, 0.2) * wobble(rng, length=60)
        fine_streaks = rng.uniform(0, 0.1) * wobble(rng, length=7)
        under_detachments = floor * rng.uniform(0, 0.006)
        under_fluid = np.minimum(self.outline.roof - floor, 60) * rng.uniform(-0.001, 0.005)
        change = np.exp(broad_patches + fine_streaks - under_detachments - under_fluid, dtype=np.float32) - 1
        shaded = self._between(-_CHOROID_DEPTH, floor)
        fading = np.minimum(1 + self.heights / _CHOROID_DEPTH, 1)  # to nothing, so that the strip's edge does not show
        self.strip += (self.strip - BACKGROUND) * change * shaded * fading

    def _speckle(self, sample: np.ndarray) -> np.ndarray:
        """Tile the strip with a sample's grain, without its layers. Each tile is shifted, so that no pattern shows."""
        grain = sample - cv2.blur(sample.astype(np.float32), (9, 5))
        rows = len(self.strip)
        tiles = []
        for _ in range(rows // len(grain) + 1):
            shift = int(self.rng.integers(WIDTH))
            tiles.append(np.roll(grain, shift, axis=1))
        return np.concatenate(tiles)[:rows]

    def _between(self, low: np.ndarray | float, high: np.ndarray) -> np.ndarray:
        """Give the share of each pixel that lies between two heights."""
        overlap = np.minimum(self.heights + 0.5, high) - np.maximum(self.heights - 0.5, low)
        return np.clip(overlap, 0, 1, dtype=np.float32)

    def _rows_at(self, line: np.ndarray) -> np.ndarray:
        """Convert heights to rows of the strip."""
        top_height = self.heights[0, 0]
        return top_height - line

    def _blend(self, paint: np.ndarray | float, share: np.ndarray) -> None:
        self.strip += (paint - self.strip) * share


def _scattered_columns(rng: np.random.Generator, centre: float, spread: float, count: int) -> list[int]:
    return np.clip(rng.normal(centre, spread, count), 0, WIDTH - 1).astype(int).tolist()


def _fill_ellipse(image: np.ndarray, centre: tuple[int, int], half_axes: tuple[int, int], value: float) -> None:
    cv2.ellipse(image, centre, half_axes, angle=0, startAngle=0, endAngle=360, color=value, thickness=cv2.FILLED)
