"""An image's values as whole levels, for the filters that count or compress them."""

from typing import NamedTuple

import numpy as np


class Span(NamedTuple):
    """The values of black and of white."""

    low: float
    high: float

    @staticmethod
    def of(image: np.ndarray, white: float | None) -> "Span":
        """Without a known white, the image's own darkest and brightest."""
        if white is not None:
            return Span(0.0, white)
        finite = image[np.isfinite(image)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        return Span(low, high if high > low else low + 1)

    def levels(self, image: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
        """The nearest of a type's levels. NaN becomes 0."""
        top = np.iinfo(dtype).max
        if image.dtype == dtype and self == (0, top):
            return np.ascontiguousarray(image)
        scaled = (image.astype(np.float32) - self.low) * (top / (self.high - self.low))
        return np.rint(np.fmin(np.fmax(scaled, 0), top)).astype(dtype, order="C")

    def values(self, levels: np.ndarray, top: int) -> np.ndarray:
        if self == (0, top):
            return levels
        return levels * np.float32((self.high - self.low) / top) + np.float32(self.low)
