"""Values at a floor's surveyed places as images, for `ssp info` and `ssp view` alike."""

import io
import math

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter

from ssp_localization.core.arrays import Floats
from ssp_localization.core.colours import GROUND, WALLS, Scale, rgb

BLUR = 0.7  # of the spacing between places
PIXELS_PER_SPACING = 12
DOT = 0.17  # of that spacing: the radius of a place's dot
SHADES = 62  # of a scale
EDGE = 0.4  # of a single place's weight at its middle: where the surveyed ground ends


class Raster:
    """A grid of square pixels over some places, with north at the top."""

    def __init__(self, positions: Floats, spacing: float, most_pixels: int) -> None:
        """`spacing` is the usual distance between places, and `most_pixels` the longer side."""
        margin = 2 * spacing + 0.03 * np.ptp(positions, axis=0).max()
        self.low = positions.min(axis=0) - margin  # (x, y) of the bottom left corner, m
        self.high = positions.max(axis=0) + margin
        size = self.high - self.low
        width = max(spacing / PIXELS_PER_SPACING, size.max() / most_pixels)
        columns, rows = (max(math.ceil(side / width), 1) for side in size)
        column, row = ((positions - self.low) / size * (columns, rows)).astype(int).T
        self._shape, self._pixels = (rows, columns), (rows - 1 - row) * columns + column
        self._dot = DOT * spacing / width  # pixels, like the blur
        self._blur = max(BLUR * spacing / width, 0.6)
        self._density = self._spread(np.ones(len(positions)))
        self._surveyed = self._density > EDGE / (math.tau * self._blur**2)

    def ground(self) -> Image.Image:
        """Grey where the floor was surveyed, with a dot at each place."""
        is_empty = np.ones(self._shape, bool)
        is_empty.flat[self._pixels] = False
        is_dot = distance_transform_edt(is_empty) < self._dot if self._dot > 1 else False
        return self._paletted(np.where(is_dot, 2, self._surveyed), np.array([rgb(WALLS)]))

    def heat_map(self, values: Floats, scale: Scale) -> Image.Image:
        """Coloured by a value for each place. Ground where most are NaN stays grey."""
        known = ~np.isnan(values)
        weights = self._spread(known)
        means = self._spread(np.where(known, values, 0)) / weights.clip(1e-12)
        shades = 2 + np.rint(scale.shares(means) * (SHADES - 1))
        colours = np.where(weights >= self._density / 2, shades, 1)
        return self._paletted(colours * self._surveyed, scale.ramp(np.linspace(0, 1, SHADES)))

    def _spread(self, amounts: Floats) -> Floats:
        sums = np.bincount(self._pixels, amounts, math.prod(self._shape)).reshape(self._shape)
        return gaussian_filter(sums, self._blur, mode="constant")

    @staticmethod
    def _paletted(indices: Floats, shades: Floats) -> Image.Image:
        """Index 0 is transparent, 1 is bare ground, and the shades follow."""
        image = Image.fromarray(indices.astype(np.uint8))
        palette = np.vstack([rgb(GROUND), rgb(GROUND), shades])
        image.putpalette(np.rint(255 * palette).astype(np.uint8).tobytes())
        image.info["transparency"] = 0
        return image


def as_png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()
